package main

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// jsonField is a field as encoding/json sees it.
type jsonField struct {
	reflect.StructField
	name     string
	docKey   string
	optional bool
}

func (f jsonField) nullable() bool {
	return !f.optional && slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, f.Type.Kind())
}

// jsonFields follows encoding/json: an embedded struct's fields count as the outer one's, unless it has their names.
func jsonFields(t reflect.Type) []jsonField {
	var own, embedded []jsonField
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "-" || !field.IsExported():
		case name == "" && field.Anonymous:
			embedded = append(embedded, jsonFields(field.Type)...)
		default:
			own = append(own, jsonField{field, cmp.Or(name, field.Name), t.Name() + "." + field.Name, strings.Contains(options, "omit")})
		}
	}
	embedded = slices.DeleteFunc(embedded, func(inner jsonField) bool {
		return slices.ContainsFunc(own, func(outer jsonField) bool { return outer.name == inner.name })
	})
	return append(embedded, own...)
}
