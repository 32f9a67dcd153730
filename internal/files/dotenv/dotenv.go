// Package dotenv reads .env files. It never runs anything: $(command) is plain
// text, and backticks are quotes.
package dotenv

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/tend/tend/internal/files/textfile"
)

const (
	// maxSize is what Linux passes to a program by default, and more than other systems do.
	maxSize     = 2 << 20
	maxWarnings = 20
)

// A Tally adds up assignments, since references let a small file stand for gigabytes.
type Tally int

// Add counts one assignment, and fails once they are more than a program could be given.
func (t *Tally) Add(name, value string) error {
	if *t += Tally(len(name) + len("=") + len(value)); *t > maxSize {
		return fmt.Errorf("the variables come to more than %d MiB in all; keep long values in files of their own", maxSize>>20)
	}
	return nil
}

// Lookup finds a variable, as os.LookupEnv does.
type Lookup = func(name string) (string, bool)

// Var is one assignment.
type Var struct {
	Name, Value string
	Line        int
}

// File holds a file's assignments in order, and warnings about the first lines that
// were skipped or may not mean what their author thinks. No warning or error quotes
// a value, since it may be a secret.
type File struct {
	Vars     []Var
	Warnings []string
}

// Map returns the variables by name. The last assignment wins.
func (f File) Map() map[string]string {
	values := make(map[string]string, len(f.Vars))
	for _, v := range f.Vars {
		values[v.Name] = v.Value
	}
	return values
}

// Read parses the file at path. A reference means an earlier variable of the
// file, else what lookup finds; lookup may be nil. Errors are [textfile.Error].
func Read(path string, lookup Lookup) (File, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return File{}, err
	}
	return Parse(path, string(text), lookup)
}

// Parse is [Read] for text that is already decoded.
func Parse(path, text string, lookup Lookup) (File, error) {
	return ParseWith(path, text, nil, lookup)
}

// ParseWith is [Parse] for a caller that overrules some of the file's
// variables: a reference to one of fixed means that value.
func ParseWith(path, text string, fixed map[string]string, lookup Lookup) (File, error) {
	var file File
	var size Tally
	values := map[string]string{}
	find := func(name string) (string, bool) {
		if value, ok := fixed[name]; ok {
			return value, true
		}
		if value, ok := values[name]; ok || lookup == nil {
			return value, ok
		}
		return lookup(name)
	}
	for number := 1; text != ""; {
		line, rest, _ := strings.Cut(text, "\n")
		warn := func(message string) {
			if len(file.Warnings) > maxWarnings {
				return
			} else if len(file.Warnings) == maxWarnings {
				message = "there are more warnings from this line on; check that this is the right file"
			}
			file.Warnings = append(file.Warnings, textfile.Errorf(path, number, "%s", message).Error())
		}
		if name, at, ok := assignment(line); ok {
			value, after, err := readValue(text[at:], find, warn)
			if err == nil {
				err = size.Add(name, value)
			}
			if err != nil {
				return File{}, textfile.Errorf(path, number, "%.80s: %w", name, err)
			}
			values[name], rest = value, after
			file.Vars = append(file.Vars, Var{Name: name, Value: value, Line: number})
		} else if !isBlank(line) {
			warn("skipped: not NAME=value; begin a comment with #")
		}
		number += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return file, nil
}

// isBlank reports whether a line holds nothing but space or a comment.
func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// assignment finds the name in "[export] NAME = value" or "NAME: value", and where the value begins.
func assignment(line string) (name string, at int, ok bool) {
	at = strings.IndexAny(line, "=:") + 1
	if at == 0 || line[at-1] == ':' && !strings.HasPrefix(line[at:], " ") && !strings.HasPrefix(line[at:], "\t") {
		return "", 0, false
	}
	name = strings.TrimSpace(line[:at-1])
	if rest, ok := strings.CutPrefix(name, "export"); ok && rest != strings.TrimSpace(rest) {
		name = strings.TrimSpace(rest)
	}
	return name, at, name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-", r)
	})
}

// readValue reads the value that text begins with, and returns the lines after it.
func readValue(text string, lookup Lookup, warn func(string)) (value, rest string, err error) {
	start := strings.TrimLeftFunc(text, func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
	var quote byte
	if start != "" && strings.Contains("\"'`", start[:1]) {
		quote = start[0]
		if value, rest, err = readQuoted(start, warn); err != nil || quote != '"' {
			return value, rest, err
		}
	} else {
		value, rest, _ = strings.Cut(text, "\n")
		value = strings.TrimSpace(cutComment(value))
		if strings.HasPrefix(value, "“") || strings.HasPrefix(value, "‘") {
			warn("curly quotes are part of the value; use straight ones to quote it")
		}
	}
	if strings.Contains(strings.ReplaceAll(value, `\$`, ""), "$(") {
		warn("$(...) is kept as text, and is never run")
	}
	unset := false
	e := expander{lookup: lookup, escapes: quote == '"', unset: func() { unset = true }}
	if value, err = e.expand(value, 0); unset {
		warn("a $ refers to a variable that is not set, and reads as empty; single quotes keep a $ as it is")
	}
	return value, rest, err
}

// readQuoted returns what stands between the quote that text begins with and its match, and the lines after that.
func readQuoted(text string, warn func(string)) (value, rest string, err error) {
	end := closingQuote(text)
	if end >= 0 {
		if tail, rest, _ := strings.Cut(text[end+1:], "\n"); endsValue(tail) {
			return text[1:end], rest, nil
		}
	}
	// As in npm's dotenv, quotes around a whole line may hold more of their kind: "{"a": 1}", 'it's', "C:\".
	line, rest, _ := strings.Cut(text, "\n")
	line = strings.TrimSpace(cutComment(line))
	switch last := strings.LastIndexByte(line, text[0]); {
	case last > 0 && endsValue(line[last+1:]):
		return line[1:last], rest, nil
	case last > 0:
		warn("text follows the closing quote, so the quotes are part of the value")
		return line, rest, nil
	case end < 0:
		return "", "", errors.New("the opening quote is never closed")
	default:
		return "", "", errors.New("the opening quote is not closed on its line, and text follows the next quote")
	}
}

// endsValue reports whether the rest of a line may follow a closing quote.
func endsValue(tail string) bool { return isBlank(strings.TrimPrefix(tail, ";")) }

// closingQuote returns the index of the quote that matches text's first byte, or -1.
// Only between double quotes is a backslash an escape; elsewhere it is kept, and
// hides a quote only if more text follows that.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && text[0] == '"':
			i++
		case text[i] != text[0]:
		case text[0] == '"' || text[i-1] != '\\':
			return i
		default:
			after := strings.TrimLeft(strings.TrimPrefix(text[i+1:], ";"), " \t")
			if after == "" || after[0] == '\n' || after[0] == '#' {
				return i
			}
		}
	}
	return -1
}

// cutComment drops a comment, which needs a space before it: a # is common in URLs, colours and passwords.
func cutComment(value string) string {
	spaced := false
	for i, r := range value {
		if r == '#' && spaced {
			return value[:i]
		}
		spaced = unicode.IsSpace(r)
	}
	return value
}
