// Package tomlfile decodes TOML and keeps the place of every key, so that an
// error can name its line and an edit can leave the rest of the text alone.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tend/tend/internal/files/textfile"
)

// A document takes many times its size in memory.
const (
	maxSize = 8 << 20
	maxKeys = 100_000
	// maxDepth bounds a path, of which every key under it has a copy.
	maxDepth = 32
)

// File is a decoded document.
type File struct {
	Values map[string]any
	// Keys are in the order of the text.
	Keys []Key

	root place
}

// place is where a path first appears, and what lies under it.
type place struct {
	line  int
	names []string // in the order of the text
	under map[string]*place
}

func (p *place) record(path []string, line int) {
	for _, name := range path {
		if p.under == nil {
			p.under = map[string]*place{}
		}
		if p.under[name] == nil {
			p.names, p.under[name] = append(p.names, name), &place{line: line}
		}
		p = p.under[name]
	}
}

func (p *place) find(path []string) *place {
	for _, name := range path {
		if p = p.under[name]; p == nil {
			return &place{}
		}
	}
	return p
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
	if len(text) > maxSize {
		return nil, textfile.Errorf(path, 0, "larger than %d MiB; check that this is the right file", maxSize>>20)
	}
	document := newTable(header)
	file := &File{Values: document.values}
	var parser unstable.Parser
	var section []string
	current := document
	for parser.Reset(text); parser.NextExpression(); {
		node, first := parser.Expression(), len(file.Keys)
		var err error
		if node.Kind == unstable.KeyValue {
			if _, err = file.add(node, section, false); err == nil {
				err = current.assign(node)
			}
		} else if section, err = file.add(node, nil, false); err == nil {
			current, err = document.begin(node)
		}
		if err != nil {
			return nil, syntaxError(path, text, file.Keys[first].Start, err)
		}
		if len(file.Keys) > maxKeys {
			return nil, textfile.Errorf(path, 0, "more than %d keys; check that this is the right file", maxKeys)
		}
	}
	if err := parser.Error(); err != nil {
		offset := len(text)
		if e, ok := errors.AsType[*unstable.ParserError](err); ok {
			offset = cap(text) - cap(e.Highlight) // which is a slice of text
		}
		return nil, syntaxError(path, text, offset, err)
	}
	line, from := 1, 0
	for i, key := range file.Keys {
		line += bytes.Count(text[from:key.Start], []byte("\n"))
		file.Keys[i].Line, from = line, key.Start
		file.root.record(key.Path, line)
	}
	return file, nil
}

func syntaxError(path string, text []byte, offset int, err error) error {
	line, cause := textfile.LineAt(text, offset), strings.TrimPrefix(err.Error(), "toml: ")
	// Text from a web page has characters that look right, and that the parser names by their first byte.
	if bytes.ContainsAny(bytes.Split(text, []byte("\n"))[line-1], "\u00a0“”‘’") {
		cause += "; the line has a no-break space or a curly quote, so retype it"
	}
	return textfile.Errorf(path, line, "not valid TOML: %s", cause)
}

// add records a header or an assignment, and returns its path.
func (f *File) add(node *unstable.Node, parent []string, inline bool) ([]string, error) {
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
	if f.Keys = append(f.Keys, key); len(key.Path) > maxDepth {
		return nil, fmt.Errorf("tables are nested more than %d deep", maxDepth)
	}
	if !key.Header && node.Value().Kind == unstable.InlineTable {
		for members := node.Value().Children(); members.Next(); {
			if _, err := f.add(members.Node(), key.Path, true); err != nil {
				return nil, err
			}
		}
	}
	return key.Path, nil
}

// Line returns the line on which path first appears, or 0.
func (f *File) Line(path ...string) int { return f.root.find(path).line }

// Names returns the keys of the table at path, in the order of the text.
func (f *File) Names(path ...string) []string { return slices.Clone(f.root.find(path).names) }
