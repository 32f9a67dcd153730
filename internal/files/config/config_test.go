package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

func load(t *testing.T, text string) (Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestNoFileGivesTheDefaults(t *testing.T) {
	if got, err := Load(filepath.Join(t.TempDir(), "config.toml")); err != nil || !reflect.DeepEqual(got, Default()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSettingsReplaceOnlyThemselves(t *testing.T) {
	const text = "spare = [\"mysqld\"]\nstop_grace = 10\n\n[limits]\nlog = \"10M\"\nname = 64\nended_age = \"1d\"\n\n[restart]\ndelay = 0.25\n"
	want := Default()
	want.Spare, want.StopGrace = []string{"mysqld"}, api.Duration(10*time.Second)
	want.Limits.Log, want.Limits.Name, want.Limits.EndedAge = 10<<20, 64, api.Duration(24*time.Hour)
	want.Restart.Delay = api.Duration(250 * time.Millisecond)
	for name, text := range map[string]string{"clean": text, "from Notepad": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestErrorsNameThePlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"\n[limits]\nlogs = 5\n":      `config.toml:3: there is no setting "limits.logs"`,
		"[limits]\nlog = \"lots\"\n":  `config.toml:2: "lots" is not a size`,
		"stop_grace = \"a while\"\n":  `config.toml:1: "a while" is not a duration`,
		"spare = [\n\"tmux\"\nname\n": `config.toml:3: `,
		"[limits]\nprocesses = 0\n":   `config.toml:2: limits.processes must be above 0`,
		"[restart]\n\nlimit = -1\n":   `config.toml:3: "-1" is not a count`,
		"[queues]\n\ngpu = 0\n":       `config.toml:3: the queue "gpu" needs a width`,
		"[budget]\ncpus = \"all\"\n":  `config.toml:2: "all" is not a number of cores`,
		"[budget]\nenabled = 1\n":     `config.toml:2: "1" is neither true nor false`,
		"limits = 5\n":                `config.toml:1: limits is a table`,
		"stop_grace = [1]\n":          `config.toml:1: expected a string or a number, not a list`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestManualGivesTheDefaults(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```toml\n")
	example, _, _ = strings.Cut(example, "```")
	if got, err := load(t, example); err != nil || !strings.Contains(example, "[limits]") || !reflect.DeepEqual(got, Default()) {
		t.Errorf("got %+v, %v", got, err)
	}
}
