// Package tomlfile decodes TOML and keeps the place of every key, so that an
// error can name its line and an edit can leave the rest of the text alone.
package tomlfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tend/tend/internal/files/textfile"
)

// File is a decoded document.
type File struct {
	Values map[string]any
	// Keys are in the order of the text.
	Keys []Key
}

// Key is a table's header or an assignment.
type Key struct {
	// Path leads from the document's root.
	Path []string
	Line int
	// Start and End are the offsets of an assignment, or of a header's name.
	Start, End int
	// Header is set for a table's header, and Inline for an assignment inside braces.
	Header, Inline bool
}

// Under reports whether the key is path itself or lies inside it.
func (k Key) Under(path ...string) bool {
	return len(k.Path) >= len(path) && slices.Equal(k.Path[:len(path)], path)
}

// Parse decodes text. Its error is a [textfile.Error] for path.
func Parse(path string, text []byte) (*File, error) {
	file := &File{Values: map[string]any{}}
	if err := toml.Unmarshal(text, &file.Values); err != nil {
		return nil, syntaxError(path, text, err)
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			file.add(node, table, false)
		} else {
			table = file.add(node, nil, false)
		}
	}
	line, from := 1, 0
	for i, key := range file.Keys {
		line += bytes.Count(text[from:key.Start], []byte("\n"))
		file.Keys[i].Line, from = line, key.Start
	}
	return file, nil
}

func syntaxError(path string, text []byte, err error) error {
	line, cause := 0, strings.TrimPrefix(err.Error(), "toml: ")
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = e.Position()
	}
	// Text from a web page has characters that look right, and that the parser names by their first byte.
	if lines := bytes.Split(text, []byte("\n")); line > 0 && line <= len(lines) && bytes.ContainsAny(lines[line-1], "\u00a0“”‘’") {
		cause += "; the line has a no-break space or a curly quote, so retype it"
	}
	return textfile.Errorf(path, line, "not valid TOML: %s", cause)
}

// add records a header or an assignment, and returns its path.
func (f *File) add(node *unstable.Node, parent []string, inline bool) []string {
	key := Key{Path: slices.Clone(parent), Header: node.Kind != unstable.KeyValue, Inline: inline}
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		if len(key.Path) == len(parent) {
			key.Start = int(part.Raw.Offset)
		}
		key.Path, key.End = append(key.Path, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	if !key.Header {
		key.End = int(node.Raw.Offset + node.Raw.Length)
	}
	f.Keys = append(f.Keys, key)
	if !key.Header && node.Value().Kind == unstable.InlineTable {
		for members := node.Value().Children(); members.Next(); {
			f.add(members.Node(), key.Path, true)
		}
	}
	return key.Path
}

// Line returns the line on which path first appears, or 0.
func (f *File) Line(path ...string) int {
	for _, key := range f.Keys {
		if key.Under(path...) {
			return key.Line
		}
	}
	return 0
}

// Names returns the keys of the table at path, in the order of the text.
func (f *File) Names(path ...string) []string {
	var names []string
	seen := map[string]bool{}
	for _, key := range f.Keys {
		if len(key.Path) > len(path) && key.Under(path...) && !seen[key.Path[len(path)]] {
			names = append(names, key.Path[len(path)])
			seen[key.Path[len(path)]] = true
		}
	}
	return names
}
