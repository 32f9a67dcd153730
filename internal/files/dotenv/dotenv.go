// Package dotenv reads .env files. It never runs anything: $(command) and
// backquotes are plain text.
package dotenv

import (
	"errors"
	"strings"
	"unicode"

	"github.com/tend/tend/internal/files/textfile"
)

// Lookup finds a variable, as os.LookupEnv does.
type Lookup = func(name string) (string, bool)

// Var is one assignment.
type Var struct {
	Name, Value string
	Line        int
}

// File holds a file's assignments in order, and a warning for each line that was
// skipped or may not mean what its author thinks. No warning or error quotes a
// value, since it may be a secret.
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
			file.Warnings = append(file.Warnings, textfile.Errorf(path, number, "%s", message).Error())
		}
		if name, at, ok := assignment(line); ok {
			value, after, err := readValue(text[at:], find, warn)
			if err != nil {
				return File{}, textfile.Errorf(path, number, "%s: %w", name, err)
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

// assignment finds the name in "[export] NAME = value", and where the value begins.
func assignment(line string) (name string, at int, ok bool) {
	before, _, found := strings.Cut(line, "=")
	words := strings.Fields(before)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !found || len(words) != 1 || strings.ContainsFunc(words[0], func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-", r)
	}) {
		return "", 0, false
	}
	return words[0], len(before) + 1, true
}

// readValue reads the value that text begins with, and returns the lines after it.
func readValue(text string, lookup Lookup, warn func(string)) (value, rest string, err error) {
	start := strings.TrimLeftFunc(text, func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
	var quote byte
	if start != "" && (start[0] == '"' || start[0] == '\'') {
		quote = start[0]
		end := closingQuote(start)
		if end < 0 {
			return "", "", errors.New("the opening quote is never closed")
		}
		var tail string
		value = start[1:end]
		tail, rest, _ = strings.Cut(start[end+1:], "\n")
		if !isBlank(strings.TrimPrefix(tail, ";")) {
			if strings.Contains(value, "\n") {
				return "", "", errors.New("the opening quote is not closed on its line, and text follows the next quote")
			}
			return "", "", errors.New("text follows the closing quote; put the whole value in the other kind of quotes")
		}
	} else {
		value, rest, _ = strings.Cut(text, "\n")
		value = strings.TrimSpace(cutComment(value))
		if strings.HasPrefix(value, "“") || strings.HasPrefix(value, "‘") {
			warn("curly quotes are part of the value; use straight ones to quote it")
		}
	}
	if quote == '\'' {
		return value, rest, nil
	}
	if strings.Contains(strings.ReplaceAll(value, `\$`, ""), "$(") {
		warn("$(...) is kept as text, and is never run")
	}
	e := expander{lookup: lookup, escapes: quote == '"', unset: func() {
		warn("a $ refers to a variable that is not set, and reads as empty; single quotes keep a $ as it is")
	}}
	value, err = e.expand(value, 0)
	return value, rest, err
}

// closingQuote returns the index of the quote that matches text's first byte, or -1.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i
		}
		if text[i] == '\\' && text[0] == '"' {
			i++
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
