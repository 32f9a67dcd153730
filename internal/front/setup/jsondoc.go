package setup

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/tend/tend/internal/files/jsonfile"
	"github.com/tend/tend/internal/files/textfile"
)

// object is a JSON object to be written, with its members in order.
type object []member

type member struct {
	name  string
	value any
}

// MarshalJSON keeps the members' order.
func (o object) MarshalJSON() ([]byte, error) {
	parts := make([]string, len(o))
	for i, m := range o {
		parts[i] = encode(m.name, "", "") + ":" + encode(m.value, "", "")
	}
	return []byte("{" + strings.Join(parts, ",") + "}"), nil
}

func encode(value any, prefix, unit string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, unit)
	_ = encoder.Encode(value) // only strings, numbers and lists of them come here
	return strings.TrimSuffix(b.String(), "\n")
}

// jsonDoc is a JSON file with comments. An edit changes no byte outside what it adds or removes.
type jsonDoc struct {
	path string
	text []byte
	root hujson.Value
	// unit is one step of the file's indentation, or empty if it is all on one line.
	unit string
}

// node is a value of a document.
type node struct {
	doc *jsonDoc
	*hujson.Value
	depth int
}

func parseJSON(path string, text []byte) (*jsonDoc, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	root, err := jsonfile.Parse(path, text)
	if err != nil {
		// What fails only for want of a value is nothing but comments.
		if padded, again := jsonfile.Parse(path, append(slices.Clone(text), "\n{}\n"...)); again == nil {
			root, err = padded, nil
		}
	}
	if err != nil {
		return nil, err
	}
	doc := &jsonDoc{path: path, text: text, root: root, unit: "  "}
	top, ok := root.Value.(*hujson.Object)
	if !ok {
		return nil, doc.top().errorf("expected an object in braces")
	}
	if len(top.Members) > 0 {
		doc.unit, _ = indentOf(top.Members[0].Name.BeforeExtra)
	}
	return doc, nil
}

// indentOf returns the space that follows the last line break, if there is one.
func indentOf(extra hujson.Extra) (string, bool) {
	i := bytes.LastIndexByte(extra, '\n')
	if i < 0 {
		return "", false
	}
	line := string(extra[i+1:])
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))], true
}

func (d *jsonDoc) top() node { return node{d, &d.root, 0} }

func (n node) errorf(format string, args ...any) error {
	return textfile.Errorf(n.doc.path, textfile.LineAt(n.doc.text, n.StartOffset), format, args...)
}

// item is a member or element: first is where it begins, which is its name if it has one.
type item struct{ first, value *hujson.Value }

// items returns what a container holds, and the space before its closing bracket.
func (n node) items() (items []item, tail *hujson.Extra) {
	if n.Value == nil {
		return nil, nil
	}
	switch v := n.Value.Value.(type) {
	case *hujson.Object:
		for i := range v.Members {
			items = append(items, item{&v.Members[i].Name, &v.Members[i].Value})
		}
		return items, &v.AfterExtra
	case *hujson.Array:
		for i := range v.Elements {
			items = append(items, item{&v.Elements[i], &v.Elements[i]})
		}
		return items, &v.AfterExtra
	}
	return nil, nil
}

func (n node) children() []node {
	items, _ := n.items()
	children := make([]node, len(items))
	for i, item := range items {
		children[i] = node{n.doc, item.value, n.depth + 1}
	}
	return children
}

func (n node) is(kind hujson.Kind) bool { return n.Value != nil && n.Value.Value.Kind() == kind }

// get returns a member, the last of that name as JSON.parse has it. A missing one has no Value.
func (n node) get(name string) node {
	items, _ := n.items()
	for _, item := range slices.Backward(items) {
		if n.is('{') && item.first.Value.(hujson.Literal).String() == name {
			return node{n.doc, item.value, n.depth + 1}
		}
	}
	return node{doc: n.doc}
}

// strings returns a string, or the strings of a list.
func (n node) strings() []string {
	if n.is('"') {
		return []string{n.Value.Value.(hujson.Literal).String()}
	}
	var all []string
	for _, child := range n.children() {
		all = append(all, child.strings()...)
	}
	return all
}

// container returns the member that is an object ('{') or a list ('['), and adds it if need be.
func (n node) container(name string, kind hujson.Kind) (node, error) {
	var empty any = object{}
	if kind == '[' {
		empty = []any{}
	}
	if child := n.get(name); child.Value == nil || child.is('n') {
		n.set(name, empty)
	} else if !child.is(kind) {
		return child, child.errorf("%q should be like %s; mend it, then try again", name, encode(empty, "", ""))
	}
	return n.get(name), nil
}

// set gives a member its value, and leaves alone one that already has it.
func (n node) set(name string, value any) {
	child := n.get(name)
	if child.Value == nil {
		n.add(name, value)
		return
	}
	old := hujson.Value{Value: child.Value.Value}.Clone()
	if old.Minimize(); old.String() != encode(value, "", "") {
		child.Value.Value = n.format(value, strings.Repeat(n.doc.unit, child.depth), n.doc.unit).Value
	}
}

func (n node) format(value any, indent, unit string) hujson.Value {
	if _, words := value.([]string); words || unit == "" {
		indent, unit = "", ""
	}
	parsed, _ := hujson.Parse([]byte(encode(value, indent, unit)))
	return parsed
}

// add appends a member, or to a list an element, laid out like its neighbours.
func (n node) add(name string, value any) {
	items, tail := n.items()
	unit := n.doc.unit
	indent, ownLine := strings.Repeat(unit, n.depth+1), unit != ""
	var after hujson.Extra
	if len(items) > 0 {
		last := items[len(items)-1]
		if indent, ownLine = indentOf(last.first.BeforeExtra); last.value.AfterExtra != nil {
			after = hujson.Extra{} // the file has trailing commas
		}
	}
	// Comments before the closing bracket stay with what they follow.
	var before hujson.Extra
	if ownLine {
		comments := bytes.TrimRight(*tail, " \t\n")
		before = slices.Concat(comments, []byte("\n"+indent))
		if *tail = (*tail)[len(comments):]; len(items) == 0 && !bytes.Contains(*tail, []byte("\n")) {
			*tail = hujson.Extra("\n" + strings.Repeat(unit, n.depth))
		}
	} else {
		unit = ""
	}
	added := n.format(value, indent, unit)
	added.AfterExtra = after
	switch v := n.Value.Value.(type) {
	case *hujson.Object:
		if n.doc.unit != "" {
			added.BeforeExtra = hujson.Extra(" ")
		}
		v.Members = append(v.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(name)}, Value: added})
	case *hujson.Array:
		added.BeforeExtra = before
		v.Elements = append(v.Elements, added)
	}
}

// remove takes a child out, and keeps the comments around it.
func (n node) remove(child node) {
	items, tail := n.items()
	i := slices.IndexFunc(items, func(it item) bool { return it.value == child.Value })
	if i < 0 {
		return
	}
	next := tail
	if i+1 < len(items) {
		next = &items[i+1].first.BeforeExtra
	}
	*next = joinExtra(slices.Concat(items[i].first.BeforeExtra, child.AfterExtra), *next)
	if i > 0 && next == tail {
		// The new last item has a trailing comma, which is a non-nil AfterExtra, if the old one did.
		previous := items[i-1].value
		*tail, previous.AfterExtra = slices.Concat(previous.AfterExtra, *tail), child.AfterExtra[:0]
	}
	if len(items) == 1 && len(bytes.TrimSpace(*tail)) == 0 {
		*tail = nil
	}
	switch v := n.Value.Value.(type) {
	case *hujson.Object:
		v.Members = slices.Delete(v.Members, i, i+1)
	case *hujson.Array:
		v.Elements = slices.Delete(v.Elements, i, i+1)
	}
}

// joinExtra closes the gap between two stretches of space. A // comment in the first must still end in a line break.
func joinExtra(a, b []byte) hujson.Extra {
	if rest := bytes.TrimLeft(b, " \t"); !bytes.HasPrefix(rest, []byte("\n")) {
		return slices.Concat(a, rest)
	}
	return slices.Concat(bytes.TrimRight(a, " \t\n"), b)
}

// prune removes a member that holds nothing, not even a comment.
func (n node) prune(name string) {
	if items, tail := n.get(name).items(); tail != nil && len(items) == 0 && len(*tail) == 0 {
		n.remove(n.get(name))
	}
}
