package mcpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
)

// A tool's arguments are a struct, from which both its schema and its decoding
// follow. The tags of a field are:
//
//	arg   its name, then any of "required", "signed" (it may be negative) and "unlisted" (not in the schema)
//	doc   its description
//	enum  its values, between spaces
type parameter struct {
	reflect.StructField
	name                       string
	required, signed, unlisted bool
	enum                       []string
}

func parametersOf(arguments reflect.Type) []parameter {
	var all []parameter
	for _, field := range reflect.VisibleFields(arguments) {
		if tag, ok := field.Tag.Lookup("arg"); ok {
			words := strings.Split(tag, ",")
			all = append(all, parameter{
				StructField: field,
				name:        words[0],
				required:    slices.Contains(words[1:], "required"),
				signed:      slices.Contains(words[1:], "signed"),
				unlisted:    slices.Contains(words[1:], "unlisted"),
				enum:        strings.Fields(field.Tag.Get("enum")),
			})
		}
	}
	return all
}

// scalar is text for which a number or a boolean will do, as in {"PORT": 3000}.
type scalar string

// decodeArguments fills the struct that target points to. Models and hosts bend
// types, so it takes whatever has one plain meaning: "5" for 5, null for nothing,
// one string for a list, an object written as a string. It passes over unknown keys.
func decodeArguments(raw json.RawMessage, target any) error {
	if isNull(raw) {
		raw = json.RawMessage("{}")
	}
	return decodeStruct(raw, reflect.ValueOf(target).Elem(), "arguments", "")
}

// ignoredArguments returns the keys that were given a value and that no parameter has.
func ignoredArguments(raw json.RawMessage, arguments reflect.Type) (ignored []string) {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(unquoted(raw), &given) // decodeArguments reports what is no object
	for _, p := range parametersOf(arguments) {
		kind := p.Type
		if kind.Kind() == reflect.Pointer {
			kind = kind.Elem()
		}
		if kind.Kind() == reflect.Struct {
			for _, name := range ignoredArguments(given[p.name], kind) {
				ignored = append(ignored, p.name+"."+name)
			}
		}
		delete(given, p.name)
	}
	for name, value := range given {
		if !isNull(value) {
			ignored = append(ignored, name)
		}
	}
	slices.Sort(ignored)
	return ignored
}

func decodeStruct(raw json.RawMessage, target reflect.Value, name, prefix string) error {
	var given map[string]json.RawMessage
	if json.Unmarshal(unquoted(raw), &given) != nil {
		return mismatch(name, "an object", raw)
	}
	for _, p := range parametersOf(target.Type()) {
		raw, field := given[p.name], target.FieldByIndex(p.Index)
		p.name = prefix + p.name
		if !isNull(raw) {
			if err := p.decode(raw, field); err != nil {
				return err
			}
		}
		if p.required && field.String() == "" {
			return fmt.Errorf("%s is missing; pass it as a string", p.name)
		}
	}
	return nil
}

func (p parameter) decode(raw json.RawMessage, target reflect.Value) error {
	kind := target.Type()
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	// Some hosts fill what the model left out with "".
	if kind.Kind() != reflect.String && string(raw) == `""` {
		return nil
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(kind))
		target = target.Elem()
	}
	if kind.Kind() == reflect.Struct {
		return decodeStruct(raw, target, p.name, p.name+".")
	}
	if want := p.convert(raw, target.Addr().Interface()); want != nil {
		return mismatch(p.name, want.Error(), raw)
	}
	return nil
}

// convert stores raw in what target points to. Its error says what raw should have been.
func (p parameter) convert(raw json.RawMessage, target any) (want error) {
	text := strings.TrimSpace(string(unquoted(raw)))
	switch target := target.(type) {
	case *string:
		if json.Unmarshal(raw, target) != nil {
			return errors.New("a string")
		}
		if len(p.enum) > 0 && *target != "" && !slices.Contains(p.enum, *target) {
			return errors.New("one of " + strings.Join(p.enum, ", "))
		}
	case *scalar:
		if target.UnmarshalJSON(raw) != nil {
			return errors.New("a string")
		}
	case *bool:
		if *target, want = strconv.ParseBool(text); want != nil {
			return errors.New("true or false")
		}
	case *int:
		*target, want = wholeNumber[int](text, p.signed)
	case *int64:
		*target, want = wholeNumber[int64](text, p.signed)
	case *api.Duration:
		magnitude, negative := strings.CutPrefix(text, "-")
		if *target, want = api.ParseDuration(magnitude); want != nil || negative && !p.signed {
			return errors.New("a number of seconds, 0 or more")
		}
		if negative {
			*target = -*target
		}
	case *[]string:
		var list []scalar
		if json.Unmarshal([]byte(text), &list) != nil || list == nil {
			if list = make([]scalar, 1); raw[0] != '"' || json.Unmarshal(raw, &list[0]) != nil {
				return errors.New("a list of strings")
			}
		}
		*target = make([]string, len(list))
		for i, item := range list {
			(*target)[i] = string(item)
		}
	case *map[string]string:
		var entries map[string]scalar
		if json.Unmarshal([]byte(text), &entries) != nil {
			return errors.New("an object of strings")
		}
		*target = make(map[string]string, len(entries))
		for key, value := range entries {
			(*target)[key] = string(value)
		}
	case *json.RawMessage:
		if *target = json.RawMessage(text); !json.Valid(*target) || text[0] != '{' && text[0] != '[' {
			return errors.New("an object or a list")
		}
	default:
		panic(fmt.Sprintf("argument %s has the type %T, which cannot be decoded", p.name, target))
	}
	return want
}

// UnmarshalJSON reads a string, or a number or boolean as it was written.
func (s *scalar) UnmarshalJSON(raw []byte) error {
	if isNull(raw) || raw[0] == '{' || raw[0] == '[' {
		return errors.New("not a string, number or boolean")
	}
	*s = scalar(unquoted(raw))
	return nil
}

func wholeNumber[N int | int64](text string, signed bool) (N, error) {
	// Past 2^53 a float no longer holds every whole number.
	n, err := strconv.ParseFloat(text, 64)
	switch whole := err == nil && math.Abs(n) <= 1<<53 && float64(N(n)) == n; {
	case whole && (signed || n >= 0):
		return N(n), nil
	case signed:
		return 0, errors.New("a whole number")
	default:
		return 0, errors.New("a whole number, 0 or more")
	}
}

func isNull(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// unquoted returns the text of a JSON string, and any other value as it is.
func unquoted(raw json.RawMessage) []byte {
	var text string
	if bytes.HasPrefix(raw, []byte(`"`)) && json.Unmarshal(raw, &text) == nil {
		return []byte(text)
	}
	return raw
}

func mismatch(name, want string, raw json.RawMessage) error {
	return fmt.Errorf("%s cannot be %s; pass %s", name, shorten(string(raw), 60), want)
}
