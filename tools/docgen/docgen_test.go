package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

const root = "../.."

func committed(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestGeneratedPagesAreCurrent(t *testing.T) {
	files, err := pages(root)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if committed(t, name) != text {
			t.Errorf("%s is out of date; run: go run ./tools/docgen", name)
		}
	}
}

// TestOpenAPIHoldsAgainstTheRoutes checks the committed file against encoding/json, not against its generator.
func TestOpenAPIHoldsAgainstTheRoutes(t *testing.T) {
	var document object
	if err := json.Unmarshal([]byte(committed(t, "docs/openapi.json")), &document); err != nil {
		t.Fatal(err)
	}
	routes, err := mountedRoutes()
	if paths := at(document, "paths"); err != nil || len(routes) != len(paths) {
		t.Fatalf("%d routes are mounted, and %d documented: %v", len(routes), len(paths), err)
	}
	c := checker{t, document}
	for _, route := range routes {
		post := at(document, "paths", route.Path, "post")
		result := at(post, "responses", "200", "content", "application/json", "schema")
		if route.Stream {
			result = at(post, "responses", "200", "content", "application/x-ndjson", "schema", "properties", "item")
		}
		c.holds(route.Path+" request", route.Request, at(post, "requestBody", "content", "application/json", "schema"))
		c.holds(route.Path+" result", route.Result, result)
	}

	caller := reflect.New(reflect.TypeFor[api.Caller]())
	fill(caller.Elem(), 0)
	var sent []string
	for pair := range strings.SplitSeq(caller.Interface().(*api.Caller).Query(), "&") {
		sent = append(sent, strings.Split(pair, "=")[0])
	}
	if documented := slices.Sorted(maps.Keys(at(document, "components", "parameters"))); !slices.Equal(sent, documented) {
		t.Errorf("a caller sends %v, and the file has %v", sent, documented)
	}
}

func at(value object, path ...string) object {
	for _, key := range path {
		value, _ = value[key].(object)
	}
	return value
}

type checker struct {
	*testing.T
	document object
}

// holds checks the JSON of a type's zero value, and of one with every field set.
func (c checker) holds(where string, t reflect.Type, schema object) {
	for _, full := range []bool{false, true} {
		value := reflect.New(t)
		if full {
			fill(value.Elem(), 0)
		}
		var decoded any
		encoded, err := json.Marshal(value.Interface())
		if err != nil || json.Unmarshal(encoded, &decoded) != nil {
			c.Fatalf("%s: %v", where, err)
		}
		c.match(where, decoded, schema, full)
	}
}

func (c checker) match(where string, value any, schema object, full bool) {
	if choices, ok := schema["anyOf"].([]any); ok {
		if schema = choices[0].(object); value == nil {
			schema = choices[1].(object)
		}
	}
	if ref, ok := schema["$ref"].(string); ok {
		schema = at(c.document, strings.Split(ref, "/")[1:]...)
	}
	if schema == nil {
		c.Errorf("%s is not documented", where)
		return
	}
	if schema["type"] == nil {
		return
	}
	kinds, _ := schema["type"].([]any)
	allows := func(kind string) bool { return schema["type"] == kind || slices.Contains(kinds, any(kind)) }
	kind := "null"
	switch value := value.(type) {
	case bool:
		kind = "boolean"
	case string:
		kind = "string"
	case float64:
		if kind = "number"; value == float64(int64(value)) && !allows(kind) {
			kind = "integer"
		}
	case []any:
		kind = "array"
		for _, item := range value {
			c.match(where+"[]", item, at(schema, "items"), full)
		}
	case object:
		kind = "object"
		properties := at(schema, "properties")
		if full && properties != nil && len(properties) != len(value) {
			c.Errorf("%s has %d fields, and %d are documented", where, len(value), len(properties))
		}
		for name, field := range value {
			if properties == nil {
				c.match(where+"."+name, field, at(schema, "additionalProperties"), full)
			} else {
				c.match(where+"."+name, field, at(properties, name), full)
			}
		}
	}
	if !allows(kind) {
		c.Errorf("%s is %s, and is documented as %v", where, kind, schema["type"])
	}
}

// fill sets everything in v to something that is not empty.
func fill(v reflect.Value, depth int) {
	switch t := v.Type(); {
	case !v.CanSet() || depth > 20:
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte("1"))
	case t == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case t.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), depth+1)
		}
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		fill(v.Elem(), depth+1)
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
		fill(v.Index(0), depth+1)
	case t.Kind() == reflect.Map:
		item := reflect.New(t.Elem()).Elem()
		fill(item, depth+1)
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(reflect.Zero(t.Key()), item)
	case t.Kind() == reflect.String, t.Kind() == reflect.Interface:
		v.Set(reflect.ValueOf("x").Convert(t))
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1_000_001).Convert(t))
	}
}

func TestEveryCommandHasAManPage(t *testing.T) {
	dir := t.TempDir()
	if err := writeShare(dir); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"man/tend.1":             ".BR tend-start (1)",
		"man/tend-start.1":       `\-\-ready\-port PORT`,
		"man/tend-daemon-stop.1": `\-\-yes`,
		"completions/_tend":      "#compdef tend",
	} {
		if text, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s: %v", name, want, err)
		}
	}
}
