package digest

import "github.com/tend/tend/internal/text/match"

// Line is one cleaned and masked line, without its ending.
type Line struct {
	Text       string
	Start, End int64 // the cursors of its first byte and of the next line
	Partial    bool  // it has no ending yet, and was not consumed
}

// Query selects lines.
type Query struct {
	Pattern *match.Pattern // nil selects every line
	Exclude bool           // select the lines that Pattern doesn't match
	Partial bool           // also try a last line that has no ending yet, such as a prompt
}

func (q Query) passes(text []byte) bool {
	return q.Pattern == nil || q.Pattern.Match(text) != q.Exclude
}

// words returns words of which every selected line holds one, or nil.
func (q Query) words() *match.Set {
	if q.Pattern == nil || q.Exclude {
		return nil
	}
	return q.Pattern.Required()
}

// Scan calls fn with each selected line from the cursor on, until fn returns
// false. It returns the cursor after the last line it consumed, and how many
// bytes before that had been dropped by rotation. An unterminated last line is
// consumed only if the log is final.
func (l Log) Scan(from int64, q Query, fn func(Line) bool) (next, lost int64, err error) {
	next = l.clamp(from)
	c := cleaner{secrets: l.Secrets}
	err = l.blocks(next, q, func(b block) bool {
		lost += b.lost
		if b.partial {
			if q.Partial {
				if text := c.peek(b); len(text) > 0 && q.passes(text) {
					fn(Line{Text: string(text), Start: b.at, End: b.end(), Partial: true})
				}
			}
			return false
		}
		next = b.end()
		return c.selected(b, q, func(text []byte, start, end int64) bool {
			if fn(Line{Text: string(text), Start: start, End: end}) {
				return true
			}
			next = end
			return false
		})
	})
	return next, lost, err
}

// selected calls fn with the lines of b that pass q, and reports whether fn
// wants more.
func (c *cleaner) selected(b block, q Query, fn func(text []byte, start, end int64) bool) bool {
	return candidates(b.data, q.words(), func(lo, hi int) bool {
		text := c.line(b.data[lo:hi])
		return !q.passes(text) || fn(text, b.at+int64(lo), b.at+int64(hi))
	})
}
