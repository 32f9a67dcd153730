package digest

import (
	"fmt"
	"strings"
)

// digest renders the collected output in at most budget bytes, and reports
// whether all of it is there.
func (c *collector) digest(budget int) (text string, whole bool) {
	var out strings.Builder
	note := func(s string) {
		if text := out.String(); text != "" && !strings.HasSuffix(text, "\n") {
			out.WriteByte('\n')
		}
		out.WriteString(s)
	}
	write := func(e entry) {
		if e.note {
			note(e.text)
		} else {
			out.WriteString(e.text)
		}
	}
	if !c.pruned {
		for _, e := range c.entries {
			write(e)
		}
		if out.Len() <= budget {
			return out.String(), true
		}
		out.Reset()
	}

	ch := c.choose(budget-1, !c.Failed)
	shown, cursor, gap := tally{}, c.from, false
	for i, e := range c.entries {
		if gap = gap || !e.joined || !ch.keep[i]; !ch.keep[i] {
			continue
		}
		if gap {
			note(c.gapNote(e.before.minus(shown), cursor))
		}
		write(e)
		shown, cursor, gap = e.after, e.end, false
	}
	if gap {
		note(c.gapNote(c.total.minus(shown), cursor))
	}
	if out.Len() > budget || !ch.keep[ch.vital] {
		return c.scrap(c.entries[ch.vital].text, budget), false
	}
	return out.String(), false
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
