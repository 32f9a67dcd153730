// Package catalog reads and writes the files that describe agents: the manifest,
// tray-config.json and crash-log.json, and the MCP configs of hosts. A file that
// cannot be read is an error with its line, and is never written over.
package catalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/tend/tend/internal/files/jsonfile"
	"github.com/tend/tend/internal/files/textfile"
)

// document is a JSON file, which may have comments and trailing commas. Writing
// it back keeps those, the order of keys, and whatever tend doesn't know.
type document struct {
	path      string
	raw, text []byte
	tree      hujson.Value
	// fault is the first value that was not of the type asked for, since the last takeFault.
	fault *textfile.Error
}

func readDocument(path string) (*document, error) {
	raw, text, err := textfile.ReadBoth(path)
	if err != nil {
		return nil, err
	}
	d, err := parseDocument(path, text)
	if err == nil {
		d.raw = raw
	}
	return d, err
}

func parseDocument(path string, text []byte) (*document, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, textfile.Errorf(path, 1, "the file is empty; restore or delete it")
	}
	tree, err := jsonfile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	return &document{path: path, text: text, tree: tree}, nil
}

func (d *document) root() node { return node{doc: d, value: &d.tree, name: "the file"} }

func (d *document) takeFault() error {
	fault := d.fault
	if d.fault = nil; fault == nil {
		return nil
	}
	return fault
}

func (d *document) write() error {
	var text bytes.Buffer
	if d.tree.IsStandard() {
		if err := json.Indent(&text, bytes.TrimSpace(d.tree.Pack()), "", "  "); err != nil {
			return err
		}
		text.WriteByte('\n')
	} else {
		d.tree.AfterExtra = append(d.tree.AfterExtra, '\n') // it ends a last line that is a comment
		d.tree.Format()
		text.Write(d.tree.Pack())
	}
	return textfile.Write(d.path, textfile.Restyle(text.Bytes(), d.raw), 0o600)
}

// node is a value of a document, or its absence. Asking for the wrong type gives
// a zero and notes a fault, so a reader can take every field and check once.
type node struct {
	doc   *document
	value *hujson.Value
	name  string
}

func (n node) kind() hujson.Kind {
	if n.value == nil {
		return 'n'
	}
	return n.value.Value.Kind()
}

func (n node) absent() bool { return n.kind() == 'n' }

func (n node) line() int {
	if n.value == nil {
		return 1
	}
	return textfile.LineAt(n.doc.text, n.value.StartOffset)
}

func (n node) faultf(format string, args ...any) {
	if n.doc.fault == nil {
		n.doc.fault = textfile.Errorf(n.doc.path, n.line(), format, args...)
	}
}

func (n node) mustBe(what string) {
	if !n.absent() {
		n.faultf("%s must be %s", n.name, what)
	}
}

func (n node) members() iter.Seq2[string, node] {
	return func(yield func(string, node) bool) {
		if n.kind() != '{' {
			n.mustBe("an object")
			return
		}
		members := n.value.Value.(*hujson.Object).Members
		for i := range members {
			key := members[i].Name.Value.(hujson.Literal).String()
			if !yield(key, node{n.doc, &members[i].Value, fmt.Sprintf("%q", key)}) {
				return
			}
		}
	}
}

func (n node) elements() []node {
	if n.kind() != '[' {
		n.mustBe("a list")
		return nil
	}
	values := n.value.Value.(*hujson.Array).Elements
	nodes := make([]node, len(values))
	for i := range values {
		nodes[i] = node{n.doc, &values[i], "each of " + n.name}
	}
	return nodes
}

// field finds a member whether its key is in snake_case or camelCase.
func (n node) field(key string) node {
	plain := func(s string) string { return strings.ReplaceAll(strings.TrimSpace(s), "_", "") }
	return n.find(key, func(k string) bool { return strings.EqualFold(plain(k), plain(key)) })
}

// member finds a member by its exact key.
func (n node) member(key string) node { return n.find(key, func(k string) bool { return k == key }) }

// find returns the last match, which is the one that JSON readers keep.
func (n node) find(key string, match func(string) bool) node {
	found := node{doc: n.doc, name: fmt.Sprintf("%q", key)}
	for k, member := range n.members() {
		if match(k) {
			found = member
		}
	}
	return found
}

// text also reads a number or a flag, as in "version": 2 or "PORT": 80.
func (n node) text() string {
	switch n.kind() {
	case '"', '0', 't', 'f':
		return n.value.Value.(hujson.Literal).String()
	}
	n.mustBe("a string")
	return ""
}

// word is text in which spaces at either end mean nothing.
func (n node) word() string { return strings.TrimSpace(n.text()) }

func (n node) flag() bool {
	if k := n.kind(); k != '{' && k != '[' {
		switch text := strings.ToLower(n.word()); text {
		case "true", "false":
			return text == "true"
		}
	}
	n.mustBe("true or false")
	return false
}

func (n node) number() int64 {
	if k := n.kind(); k == '0' || k == '"' {
		if f, err := json.Number(n.text()).Float64(); err == nil {
			return int64(f)
		}
	}
	n.mustBe("a number")
	return 0
}

func (n node) texts() (list []string) {
	for _, element := range n.elements() {
		list = append(list, element.text())
	}
	return list
}

func (n node) textMap() (m map[string]string) {
	for key, member := range n.members() {
		if m == nil {
			m = map[string]string{}
		}
		if !member.absent() {
			m[key] = member.text()
		}
	}
	return m
}

// put gives a value to member, which was looked up under key in the object n, and returns it.
func (n node) put(member node, key string, value any) node {
	if member.value == nil {
		object := n.value.Value.(*hujson.Object)
		object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: []byte("\n"), Value: hujson.String(key)}})
		member.value = &object.Members[len(object.Members)-1].Value
	}
	member.value.Value = encode(value).Value
	return member
}

// push adds a value to the list n.
func (n node) push(value any) {
	list := n.value.Value.(*hujson.Array)
	element := encode(value)
	element.BeforeExtra, element.AfterExtra = []byte("\n"), nil
	list.Elements = append(list.Elements, element)
}

// encode is for tend's own values, which always have a JSON form.
func encode(value any) hujson.Value {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	_ = enc.Encode(value)
	tree, _ := hujson.Parse(text.Bytes())
	return tree
}
