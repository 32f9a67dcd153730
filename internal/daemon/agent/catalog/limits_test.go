package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

func TestReferencesCannotFillMemory(t *testing.T) {
	entry := Entry{Command: "sh", Args: slices.Repeat([]string{"${A}"}, 15_000)}
	_, err := Files{Dir: t.TempDir()}.Program(entry, Starter{Env: map[string]string{"A": strings.Repeat("x", 100_000)}})
	if api.KindOf(err) != api.Limit {
		t.Errorf("got %v", err)
	}
}
