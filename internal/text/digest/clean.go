package digest

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// cleaner cleans lines one at a time, each without regard to its neighbours, so
// that a line reads the same wherever a scan began. Its zero value is ready.
type cleaner struct {
	secrets *Secrets
	canvas  *canvas
	out     []byte
}

// line returns the text of one raw line. It is valid until the next call.
func (c *cleaner) line(raw []byte) []byte {
	text := trimEnding(raw)
	if plain(text) {
		return text
	}
	if c.out = appendUnstyled(c.out[:0], text); !plain(c.out) {
		if c.canvas == nil {
			c.canvas = &canvas{emit: func(p passage) {
				if len(c.out) > 0 && len(p.text) > 0 {
					c.out = append(c.out, ' ')
				}
				c.out = append(c.out, p.text...)
			}}
		}
		c.out = c.out[:0]
		c.canvas.write(raw, 0)
		c.canvas.flush()
	}
	c.secrets.mask(c.out)
	return c.out
}

// peek returns the text of a partial line, for a look that consumes nothing.
func (c *cleaner) peek(b block) []byte { return c.line(b.peeked()) }

func trimEnding(raw []byte) []byte {
	n := len(raw)
	if n > 0 && raw[n-1] == '\n' {
		n--
	}
	for n > 0 && raw[n-1] == '\r' {
		n--
	}
	return raw[:n]
}

// plain reports whether cleaning would leave text as it is.
func plain(text []byte) bool {
	if indexControl(text) < len(text) || !utf8.Valid(text) {
		return false
	}
	for {
		// U+0080 to U+009F are controls too, and some terminals obey them.
		i := bytes.IndexByte(text, 0xc2)
		if i < 0 {
			return true
		}
		if text[i+1] < 0xa0 {
			return false
		}
		text = text[i+2:]
	}
}

// appendUnstyled appends text to dst without its colour codes.
func appendUnstyled(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, esc)
		if i < 0 {
			return append(dst, text...)
		}
		n := styleLen(text[i:])
		if n == 0 || i+n < len(text) && !utf8.RuneStart(text[i+n]) {
			// Not a colour, or one that parts the bytes of a character.
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i]...), text[i+n:]
	}
}

// Clean makes untrusted text safe to show as one line: valid UTF-8, with no
// escape sequences or control characters but tabs. Line breaks become spaces.
func Clean(s string) string {
	var c cleaner
	var lines []string
	for line := range strings.Lines(s) {
		lines = append(lines, string(c.line([]byte(line))))
	}
	return strings.Join(lines, " ")
}

const ellipsis = "…"

// Clip shortens s to at most limit bytes, between characters. It ends what it
// shortened with an ellipsis, if there is room.
func Clip(s string, limit int) string {
	switch {
	case len(s) <= limit:
		return s
	case limit <= len(ellipsis):
		return s[:runeFloor(s, max(limit, 0))]
	}
	return s[:runeFloor(s, limit-len(ellipsis))] + ellipsis
}

// runeFloor returns the start of the character that holds s[i], or len(s).
func runeFloor[T string | []byte](s T, i int) int {
	if i >= len(s) {
		return len(s)
	}
	for i > 0 && !utf8.RuneStart(s[i]) {
		i--
	}
	return i
}

// excerpt returns at most limit bytes of text, from shortly before text[at].
func excerpt(text []byte, at, limit int) string {
	lo := runeFloor(text, max(min(at-limit/4, len(text)-limit+len(ellipsis)), 0))
	if len(text) <= limit || lo == 0 || limit < 4*len(ellipsis) {
		return Clip(string(text), limit)
	}
	return Clip(ellipsis+string(text[lo:]), limit)
}
