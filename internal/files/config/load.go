package config

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/files/tomlfile"
)

// Load reads the file at path over the defaults. A missing file is an empty one.
func Load(path string) (Settings, error) {
	settings := Default()
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return settings, nil
	} else if err != nil {
		return settings, err
	}
	file, err := tomlfile.Parse(path, text)
	if err != nil {
		return settings, err
	}
	if key, err := fill(reflect.ValueOf(&settings).Elem(), file, nil, file.Values); err != nil {
		return settings, textfile.Errorf(path, file.Line(key...), "%w", err)
	}
	return settings, nil
}

// fill sets the fields of a struct from the table at a path. With an error, it returns the key at fault.
func fill(into reflect.Value, file *tomlfile.File, table []string, values map[string]any) ([]string, error) {
	fields := map[string]reflect.Value{}
	for field, value := range into.Fields() {
		fields[field.Tag.Get("toml")] = value
	}
	for _, name := range file.Names(table...) {
		key := append(slices.Clone(table), name)
		setting := strings.Join(key, ".")
		inner, isTable := values[name].(map[string]any)
		switch field, known := fields[name]; {
		case !known:
			return key, fmt.Errorf("there is no setting %q; correct or remove it", setting)
		case field.Type() == reflect.TypeFor[Queues]():
			if key, err := field.Addr().Interface().(*Queues).fill(file, key, values[name]); err != nil {
				return key, err
			}
		case field.Kind() == reflect.Struct && !isTable:
			return key, fmt.Errorf("%s is a table; write its settings under [%[1]s]", setting)
		case field.Kind() == reflect.Struct:
			if key, err := fill(field, file, key, inner); err != nil {
				return key, err
			}
		default:
			if err := set(field.Addr().Interface(), values[name]); err != nil {
				return key, err
			}
			if key[0] == "limits" && field.Int() == 0 {
				return key, fmt.Errorf("%s must be above 0; raise or remove it", setting)
			}
		}
	}
	return nil, nil
}

// set stores a decoded value in what target points to.
func set(target, value any) (err error) {
	if list, ok := target.(*[]string); ok {
		*list, err = tomlfile.List(value)
		return err
	}
	text, err := tomlfile.Scalar(value)
	if err != nil {
		return err
	}
	switch target := target.(type) {
	case *string:
		*target = text
	case *api.Duration:
		*target, err = api.ParseDuration(text)
	case *Size:
		*(*int64)(target), err = api.ParseSize(text)
	case *bool:
		if *target = text == "true"; !*target && text != "false" {
			return fmt.Errorf("%q is neither true nor false; write one of them", text)
		}
	case *float64:
		*target, err = parseCPUs(text)
	case *Port:
		port, err := strconv.ParseUint(text, 10, 16)
		if *target = Port(port); err != nil {
			return fmt.Errorf("%q is not a port; write a number up to 65535", text)
		}
	case *int:
		if *target, err = strconv.Atoi(text); err != nil || *target < 0 {
			return fmt.Errorf("%q is not a count; write a whole number, 0 or more", text)
		}
	}
	return err
}
