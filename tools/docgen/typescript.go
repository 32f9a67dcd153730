package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon"
)

// declarations describes the JSON of Go types in TypeScript.
type declarations struct {
	source
	byName map[string]string
}

// typeScript declares every type that the routes reach, for tsc to check the dashboard against.
func typeScript(s source, routes []daemon.Route) string {
	d := declarations{s, map[string]string{}}
	var calls, streams strings.Builder
	for _, r := range routes {
		if r.Stream {
			fmt.Fprintf(&streams, "  %q: { request: %s; item: %s };\n", r.Path, d.refer(r.Request), d.refer(r.Result))
		} else {
			fmt.Fprintf(&calls, "  %q: { request: %s; result: %s };\n", r.Path, d.refer(r.Request), d.refer(r.Result))
		}
	}
	var b strings.Builder
	b.WriteString("// Generated from package api by `go run ./tools/docgen`. Change the code, not this file.\n")
	fmt.Fprintf(&b, "\n/** The routes that answer with one value. */\nexport interface Calls {\n%s}\n", &calls)
	fmt.Fprintf(&b, "\n/** The routes that answer with one Frame a line. */\nexport interface Streams {\n%s}\n", &streams)
	fmt.Fprintf(&b, "\n%sexport interface Frame<Item = unknown> {\n  item?: Item;\n  error?: %s;\n  end?: boolean;\n}\n",
		d.comment("", "Frame"), d.refer(reflect.TypeFor[api.Error]()))
	for _, name := range slices.Sorted(maps.Keys(d.byName)) {
		b.WriteString("\n" + d.comment("", name) + d.byName[name] + "\n")
	}
	return b.String()
}

func (d declarations) comment(indent, key string) string {
	if d.docs[key] == "" {
		return ""
	}
	return indent + "/** " + strings.ReplaceAll(d.docs[key], "*/", `*\/`) + " */\n"
}

// refer returns how t is written, and declares it if it has a name.
func (d declarations) refer(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return "unknown"
	case reflect.TypeFor[time.Time](), reflect.TypeFor[[]byte](), reflect.TypeFor[api.Environ]():
		return "string"
	}
	if t.PkgPath() == "" {
		return d.structure(t)
	}
	if _, seen := d.byName[t.Name()]; !seen {
		d.byName[t.Name()] = "" // a type may hold itself
		d.byName[t.Name()] = d.declare(t)
	}
	return t.Name()
}

func (d declarations) declare(t reflect.Type) string {
	text := d.structure(t)
	switch values := d.values[t.Name()]; {
	case t.Kind() == reflect.Struct:
		return fmt.Sprintf("export interface %s %s", t.Name(), text)
	case t == reflect.TypeFor[api.Waiting]():
		text = `boolean | "maybe"`
	case len(values) > 0:
		// The known values are for an editor to offer. A later daemon may send others.
		text = ""
		for _, value := range values {
			text += strconv.Quote(value) + " | "
		}
		text += "(string & {})"
	}
	return fmt.Sprintf("export type %s = %s;", t.Name(), text)
}

func (d declarations) structure(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return d.refer(t.Elem())
	case reflect.Interface:
		return "unknown"
	case reflect.Bool:
		return "boolean"
	case reflect.String:
		return "string"
	case reflect.Slice:
		return d.refer(t.Elem()) + "[]"
	case reflect.Map:
		return "Record<string, " + d.refer(t.Elem()) + ">"
	case reflect.Struct:
		text := "{\n"
		for _, field := range jsonFields(t) {
			name, kind := field.name, d.refer(field.Type)
			if field.optional {
				name += "?"
			} else if field.nullable() {
				kind += " | null"
			}
			text += fmt.Sprintf("%s  %s: %s;\n", d.comment("  ", field.docKey), name, kind)
		}
		return text + "}"
	default:
		return "number"
	}
}
