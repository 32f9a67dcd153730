package jsonfile

import (
	"strings"
	"testing"
)

func TestErrorsNameTheLineAndQuoteNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"key\": sk-secret\n}":         "f.json:2: not valid JSON: what begins in column 8",
		"{\n\"key\": [\n\n":                "f.json:2: not valid JSON: the file ends",
		"\n" + strings.Repeat("[", 10<<20): "f.json:2: values are nested more than 1000 deep",
	} {
		if _, err := Parse("f.json", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzATreePacksBackToItsText(f *testing.F) {
	f.Add("{\"a\": [1, 2,], /* b */ } // no line feed")
	f.Add("1")
	f.Add("[]\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		if tree, err := Parse("f.json", []byte(text)); err == nil && tree.String() != text {
			t.Errorf("%q came back as %q", text, tree.String())
		}
	})
}
