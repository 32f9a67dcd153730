// Package startfields checks that every way to start a process either offers
// each field of a start request, or leaves it out for a stated reason.
package startfields

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

// All returns the paths of the fields of a request, such as "Ready.Port".
func All() []string { return paths(reflect.TypeFor[api.StartRequest](), "") }

// OfSpec returns those that are fields of its Spec.
func OfSpec() []string { return paths(reflect.TypeFor[api.Spec](), "") }

func paths(t reflect.Type, prefix string) (all []string) {
	for field := range t.Fields() {
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case field.Anonymous:
			all = append(all, paths(inner, prefix)...)
		case inner.Kind() == reflect.Struct && inner.PkgPath() == t.PkgPath() && inner != reflect.TypeFor[api.Origin]():
			all = append(all, paths(inner, prefix+field.Name+".")...)
		default:
			all = append(all, prefix+field.Name)
		}
	}
	return all
}

// Has reports whether a field of the request is set.
func Has(request api.StartRequest, path string) bool {
	v := reflect.ValueOf(request)
	for name := range strings.SplitSeq(path, ".") {
		if v = reflect.Indirect(v).FieldByName(name); v.IsZero() {
			return false
		}
	}
	return v.Kind() != reflect.Map && v.Kind() != reflect.Slice || v.Len() > 0
}

// With returns a request in which one field is set.
func With(path string) (request api.StartRequest) {
	v := reflect.ValueOf(&request).Elem()
	for name := range strings.SplitSeq(path, ".") {
		if v = reflect.Indirect(v).FieldByName(name); v.Kind() == reflect.Pointer {
			v.Set(reflect.New(v.Type().Elem()))
		}
	}
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(reflect.Zero(t.Key()), reflect.Zero(t.Elem()))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString("x")
	default:
		v.Set(reflect.ValueOf(1).Convert(t))
	}
	return request
}

// Examples returns texts to try as the value of an option.
func Examples() []string { return slices.Clone(examples) }

// An Option is a flag, argument or key, with the values to try for it.
type Option struct {
	Name   string
	Values []any
}

// Explore returns the requests that a way makes when it is given each option in
// turn. try gives it some options, and reports whether it took them.
//
// An option that is refused alone is tried beside each one that has the same
// first word, as health_interval needs health_command.
func Explore(options []Option, try func(given map[string]any) (api.StartRequest, bool)) (made []api.StartRequest) {
	attempt := func(option Option, beside map[string]any) map[string]any {
		for _, value := range option.Values {
			given := map[string]any{option.Name: value}
			maps.Copy(given, beside)
			if request, ok := try(given); ok {
				made = append(made, request)
				return given
			}
		}
		return nil
	}
	taken := map[string]map[string]any{}
	for _, option := range options {
		taken[option.Name] = attempt(option, nil)
	}
	for _, option := range options {
		for _, other := range options {
			if taken[option.Name] == nil && taken[other.Name] != nil && firstWord(option.Name) == firstWord(other.Name) {
				taken[option.Name] = attempt(option, taken[other.Name])
			}
		}
	}
	return made
}

func firstWord(name string) string {
	return name[:strings.IndexAny(name+"_", "-_.")]
}

// SetIn returns a function that reports whether any of the requests has a field set.
func SetIn(requests []api.StartRequest) func(path string) bool {
	return func(path string) bool {
		return slices.ContainsFunc(requests, func(request api.StartRequest) bool { return Has(request, path) })
	}
}

// Check fails the test unless each of the fields is either offered or left out, and not both.
func Check(t testing.TB, way Way, fields []string, offered func(path string) bool) {
	t.Helper()
	for _, fault := range faults(way, leftOut[way], fields, offered) {
		t.Error(fault)
	}
}

func faults(way Way, reasons map[string]string, fields []string, offered func(path string) bool) (all []string) {
	const table = "internal/testenv/startfields/leftout.go"
	unused := maps.Clone(reasons)
	for _, path := range fields {
		entry := path
		for reasons[entry] == "" && strings.Contains(entry, ".") {
			entry = entry[:strings.LastIndex(entry, ".")]
		}
		delete(unused, entry)
		switch is, excused := offered(path), reasons[entry] != ""; {
		case !is && !excused:
			all = append(all, fmt.Sprintf("%s does not offer %s; offer it, or say why not in %s", way, path, table))
		case is && excused:
			all = append(all, fmt.Sprintf("%s offers %s; take %s out of %s", way, path, entry, table))
		}
	}
	for entry := range unused {
		all = append(all, fmt.Sprintf("%s leaves out %s, which is no field; take it out of %s", way, entry, table))
	}
	return all
}
