package digest

import (
	"fmt"
	"strings"
)

// draft is the text of a digest.
type draft struct{ strings.Builder }

// note adds a line of our own.
func (d *draft) note(s string) {
	if text := d.String(); text != "" && !strings.HasSuffix(text, "\n") {
		d.WriteByte('\n')
	}
	d.WriteString(s)
}

func (d *draft) write(e entry) {
	if e.note {
		d.note(e.text)
	} else {
		d.WriteString(e.text)
	}
}

// digest renders the collected output in at most budget bytes, and reports
// whether all of it is there.
func (c *collector) digest(budget int) (text string, whole bool) {
	if !c.pruned {
		var out draft
		for _, e := range c.entries {
			out.write(e)
		}
		if out.Len() <= budget {
			return out.String(), true
		}
	}

	// The choice counts each gap as the longest note, so what a first one leaves over can buy more.
	text, ok := c.show(c.choose(budget-1, !c.Failed), budget)
	if spare := budget - len(text); ok && c.Failed && spare > usualLine && spare < budget/4 {
		if fuller, ok := c.show(c.choose(budget-1+spare*3/4, false), budget); ok {
			return fuller, false
		}
	}
	return text, false
}

// show renders a choice. If that does not fit or lacks its vital entry, it returns a scrap and false.
func (c *collector) show(ch *choice, budget int) (string, bool) {
	var out draft
	shown, cursor, gap := tally{}, c.from, false
	for i, e := range c.entries {
		if gap = gap || !e.joined || !ch.keep[i]; !ch.keep[i] {
			continue
		}
		if gap {
			out.note(c.gapNote(e.before.minus(shown), cursor))
		}
		out.write(e)
		shown, cursor, gap = e.after, e.end, false
	}
	if gap {
		out.note(c.gapNote(c.total.minus(shown), cursor))
	}
	if out.Len() > budget || !ch.keep[ch.vital] {
		return c.scrap(c.entries[ch.vital].text, budget), false
	}
	return out.String(), true
}

// scrap is the digest for a budget too small for one line and its gap notes.
func (c *collector) scrap(line string, budget int) string {
	text := strings.TrimSuffix(line, "\n")
	note := fmt.Sprintf("\n[... more at cursor: %d]", c.printed(c.from))
	if budget < len(note)+min(len(text), 16) {
		return Clip(text, budget)
	}
	return Clip(text, budget-len(note)) + note
}

func (c *collector) gapNote(missing tally, cursor int64) string {
	cursor = c.printed(cursor)
	noun, failures := "line", ""
	if c.Filter != nil {
		noun = "matching line"
	}
	if missing.failures > 0 {
		failures = ", " + commas(missing.failures) + " with errors"
	}
	if missing.lines == 0 {
		return fmt.Sprintf("[... %s left out; read on with cursor: %d ...]\n", byteSize(missing.bytes), cursor)
	}
	return fmt.Sprintf("[... %s (%s) left out%s; read them with cursor: %d ...]\n",
		plural(missing.lines, noun), byteSize(missing.bytes), failures, cursor)
}
