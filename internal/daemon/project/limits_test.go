package project_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/internal/daemon/project"
)

func TestReferencesCannotFillMemory(t *testing.T) {
	for want, c := range map[string]struct{ copies, processes int }{"more than 2 MiB": {15_000, 1}, "more than 32 MiB": {15, 30}} {
		text := fmt.Appendf(nil, "env.A = %q\n", strings.Repeat("x", 100_000))
		for i := range c.copies {
			text = fmt.Appendf(text, "env.A%d = '$A'\n", i)
		}
		for i := range c.processes {
			text = fmt.Appendf(text, "processes.p%d.command = 'true'\n", i)
		}
		p, err := project.Parse(filepath.Join(t.TempDir(), "tend.toml"), text)
		if err != nil {
			t.Fatal(err)
		}
		plan, err := p.Plan(project.Options{})
		if err == nil {
			_, err = plan.Specs(project.DefaultPort)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", c, err, want)
		}
	}
}
