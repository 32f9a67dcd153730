package dotenv

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

const (
	// maxValue stops lines that each double the one before. Linux passes no longer variable to a program.
	maxValue = 128 << 10
	maxDepth = 32
)

// Expand replaces $V, ${V}, ${V:-default}, ${V:+other} and ${V:?message}, the
// last three also without the colon, as a shell does. \$ is a plain dollar sign.
func Expand(text string, lookup Lookup) (string, error) {
	return expander{lookup: lookup, unset: func() {}}.expand(text, 0)
}

type expander struct {
	lookup Lookup
	// escapes turns on \n and its like, as inside double quotes.
	escapes bool
	// unset is told of each bare $V that finds nothing, which is often part of a password.
	unset func()
}

func (e expander) expand(text string, depth int) (string, error) {
	if depth > maxDepth {
		return "", errors.New("${...} is nested too deeply")
	}
	var out strings.Builder
	for text != "" {
		piece, size := text[:1], 1
		switch {
		case strings.HasPrefix(text, `\$`):
			piece, size = "$", 2
		case text[0] == '\\' && e.escapes && len(text) > 1:
			if i := strings.IndexByte(`nrt"\`, text[1]); i >= 0 {
				piece, size = "\n\r\t\"\\"[i:i+1], 2
			}
		case strings.HasPrefix(text, "${"):
			end := closingBrace(text)
			if end < 0 {
				return "", errors.New(`${ is never closed; write \$ for a plain dollar sign`)
			}
			var err error
			if piece, err = e.braced(text[2:end], depth); err != nil {
				return "", err
			}
			size = end + 1
		case text[0] == '$' && nameLength(text[1:]) > 0:
			var set bool
			size += nameLength(text[1:])
			if piece, set = e.lookup(text[1:size]); !set {
				e.unset()
			}
		}
		if out.WriteString(piece); out.Len() > maxValue {
			return "", fmt.Errorf("the value is longer than %d KiB; keep it in a file of its own", maxValue>>10)
		}
		text = text[size:]
	}
	return out.String(), nil
}

// braced gives the value of what stands between "${" and "}".
func (e expander) braced(inner string, depth int) (string, error) {
	name := inner[:nameLength(inner)]
	operator, colon := strings.CutPrefix(inner[len(name):], ":")
	value, set := e.lookup(name)
	if name != "" && name == inner {
		return value, nil
	}
	if name == "" || operator == "" || !strings.Contains("-+?", operator[:1]) {
		// Templates of other tools, such as ${{ secrets.KEY }}, are theirs to read.
		return "${" + inner + "}", nil
	}
	set = set && (!colon || value != "")
	switch word := operator[1:]; {
	case operator[0] == '-' && !set, operator[0] == '+' && set:
		return e.expand(word, depth+1)
	case operator[0] == '?' && !set:
		return "", fmt.Errorf("needs %.80s: %.200s", name, cmp.Or(word, "set it first"))
	default:
		return value, nil
	}
}

func closingBrace(text string) int {
	open := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

// nameLength returns the length of the shell variable's name that text begins with.
func nameLength(text string) int {
	for i := range len(text) {
		c := text[i]
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}
