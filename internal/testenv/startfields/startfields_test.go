package startfields

import (
	"strings"
	"testing"
)

func TestEachFieldIsSetAlone(t *testing.T) {
	for _, set := range All() {
		for _, path := range All() {
			if got := Has(With(set), path); got != (path == set) {
				t.Errorf("with %s set, %s is set: %v", set, path, got)
			}
		}
	}
}

func TestForgottenFieldsAndStaleReasonsFail(t *testing.T) {
	fields := []string{"Name", "Health.URL"}
	onlyName := func(path string) bool { return path == "Name" }
	for want, reasons := range map[string]map[string]string{
		"":                          {"Health": "why"},
		"does not offer Health.URL": {"Health.URL": ""},
		"offers Name":               {"Health": "why", "Name": "why"},
		"Gone, which is no field":   {"Health": "why", "Gone": "why"},
	} {
		if got := strings.Join(faults(CLI, reasons, fields, onlyName), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
