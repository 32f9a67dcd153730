package tomlfile

import (
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A table gathers the values of parsed expressions. The library can do that too, but it
// compares each key with all before it, which takes seconds for a large generated file.
type table struct {
	values map[string]any
	// open has the tables that later expressions may reach: not inline ones, and of a list only the last.
	open   map[string]*table
	madeBy origin
}

type origin int

const (
	longerHeader origin = iota // as [a.b] makes a
	header
	listHeader
	dottedKey
)

func newTable(madeBy origin) *table {
	return &table{values: map[string]any{}, open: map[string]*table{}, madeBy: madeBy}
}

// child returns the table of that name, which it makes if the name is free.
func (t *table) child(name string, madeBy origin) (*table, error) {
	if _, taken := t.values[name]; !taken {
		t.open[name] = newTable(madeBy)
		t.values[name] = t.open[name].values
	}
	if t.open[name] == nil {
		return nil, alreadyDefined(name)
	}
	return t.open[name], nil
}

func alreadyDefined(name string) error {
	return fmt.Errorf("%.80q is already defined; rename or remove one", name)
}

// parent follows all but the last part of an expression's key, and returns that part.
func (t *table) parent(node *unstable.Node, madeBy origin) (_ *table, name string, err error) {
	for parts := node.Key(); parts.Next(); {
		if name = string(parts.Node().Data); parts.IsLast() {
			break
		}
		if t, err = t.child(name, madeBy); err != nil {
			return nil, "", err
		}
		if madeBy == dottedKey && t.madeBy != dottedKey {
			return nil, "", alreadyDefined(name)
		}
	}
	return t, name, nil
}

// begin returns the table that a header opens.
func (t *table) begin(node *unstable.Node) (*table, error) {
	t, name, err := t.parent(node, longerHeader)
	if err != nil {
		return nil, err
	}
	if node.Kind == unstable.Table {
		named, err := t.child(name, longerHeader)
		if err != nil || named.madeBy != longerHeader {
			return nil, alreadyDefined(name)
		}
		named.madeBy = header
		return named, nil
	}
	earlier, taken := t.values[name]
	if last := t.open[name]; taken && (last == nil || last.madeBy != listHeader) {
		return nil, alreadyDefined(name)
	}
	list, _ := earlier.([]any)
	t.open[name] = newTable(listHeader)
	t.values[name] = append(list, t.open[name].values)
	return t.open[name], nil
}

func (t *table) assign(node *unstable.Node) error {
	t, name, err := t.parent(node, dottedKey)
	if err != nil {
		return err
	}
	if _, taken := t.values[name]; taken {
		return alreadyDefined(name)
	}
	t.values[name], err = valueOf(node.Value())
	return err
}

func valueOf(node *unstable.Node) (any, error) {
	switch node.Kind {
	case unstable.String:
		return string(node.Data), nil
	case unstable.InlineTable:
		inline := newTable(header)
		for members := node.Children(); members.Next(); {
			if err := inline.assign(members.Node()); err != nil {
				return nil, err
			}
		}
		return inline.values, nil
	case unstable.Array:
		list := []any{}
		for items := node.Children(); items.Next(); {
			item, err := valueOf(items.Node())
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	default:
		var document struct{ V any }
		if err := toml.Unmarshal(append([]byte("V="), node.Data...), &document); err != nil {
			return nil, errors.New(err.Error()) // its position is not in the file
		}
		return document.V, nil
	}
}
