package observe

import (
	"slices"
	"testing"
)

func TestHiddenLinesAreFoundAsTheProgramReadsThem(t *testing.T) {
	for keys, want := range map[string][]string{
		"huntxé\x7f\ber22\r":     {"hunter22"},
		"\x7fwrong\x15right\r":   {"right"},
		"one wrong \x17two\r":    {"one two"},
		"first\rsecond\r\nthird": {"first", "second"},
	} {
		var all []string
		var line []byte
		for _, part := range []string{keys[:3], keys[3:]} {
			var finished []string
			finished, line = typeHidden(line, []byte(part))
			all = append(all, finished...)
		}
		for _, secret := range want {
			if !slices.Contains(all, secret) {
				t.Errorf("%q: got %q, want %q among them", keys, all, secret)
			}
		}
	}
}
