package setup_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/front/setup"
	"github.com/tend/tend/internal/sys/home"
)

func TestBashIsChosenUnlessThePersonHasChosen(t *testing.T) {
	onUnix(t)
	bash := filepath.Join(t.TempDir(), "my programs", "bash")
	if err := textfile.Write(bash, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, path, before, after string
		fails                     bool
	}{
		{name: "an empty file", path: filepath.Dir(bash), after: "shell = \"BASH\"\n"},
		{name: "a table, a BOM and CRLF", path: filepath.Dir(bash),
			before: "\ufeff[limits] # mine\r\nended = 5", after: "\ufeffshell = \"BASH\"\r\n[limits] # mine\r\nended = 5"},
		{name: "another shell", path: filepath.Dir(bash), before: "shell = 'zsh'\n", after: "shell = 'zsh'\n"},
		{name: "the default, spelled out", path: filepath.Dir(bash), before: "shell = ''\n", after: "shell = ''\n"},
		{name: "no bash", path: t.TempDir()},
		{name: "a fault", path: filepath.Dir(bash), before: "shel = 'zsh'\n", after: "shel = 'zsh'\n", fails: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("PATH", c.path)
			dir := home.Dir(filepath.Join(t.TempDir(), "state"))
			if err := textfile.Write(dir.Config(), []byte(c.before), 0o600); err != nil {
				t.Fatal(err)
			}
			chosen, err := setup.ChooseBash(dir)
			if (err != nil) != c.fails || (chosen == bash) != (c.before != c.after) {
				t.Errorf("chose %q, %v", chosen, err)
			}
			if again, _ := setup.ChooseBash(dir); again != "" {
				t.Errorf("a second run chose %q", again)
			}
			if text, _ := os.ReadFile(dir.Config()); string(text) != strings.ReplaceAll(c.after, "BASH", bash) {
				t.Errorf("the file has %q", text)
			}
			if settings, _ := config.Load(dir.Config()); chosen != "" && settings.Shell != bash {
				t.Errorf("the daemon would read %q", settings.Shell)
			}
		})
	}
}
