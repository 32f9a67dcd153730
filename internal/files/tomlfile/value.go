package tomlfile

import (
	"fmt"
	"strconv"
)

// Scalar returns a decoded string, number or flag as text, so that 30 and "30" can be read alike.
func Scalar(value any) (string, error) {
	switch v := value.(type) {
	case string, int64, bool:
		return fmt.Sprint(v), nil
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	default:
		return "", fmt.Errorf("expected a string or a number, not %s", Describe(value))
	}
}

// List is [Scalar] for a list, or for a single value that stands for a list of one.
func List(value any) ([]string, error) {
	values, isList := value.([]any)
	if !isList {
		values = []any{value}
	}
	texts := make([]string, len(values))
	for i, value := range values {
		var err error
		if texts[i], err = Scalar(value); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// Describe names the type of a decoded value, for an error message.
func Describe(value any) string {
	switch value.(type) {
	case string:
		return "a string in quotes"
	case bool:
		return "true or false"
	case int64, float64:
		return "a number"
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	default:
		return "a date"
	}
}
