package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"runtime"

	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/files/tomlfile"
	"github.com/tend/tend/internal/sys/home"
)

// ChooseBash makes bash the shell in tend's own settings, and returns its path.
// It returns "" if there is no bash, or if the settings already name a shell.
func ChooseBash(dir home.Dir) (string, error) {
	// The whole path is written, since the daemon's PATH is that of whoever started it.
	bash, missing := exec.LookPath("bash")
	if missing != nil || runtime.GOOS == "windows" {
		return "", nil //nolint:nilerr // having no bash is no failure
	}
	if err := dir.Prepare(); err != nil {
		return "", err
	}
	change := Change{Path: dir.Config(), perm: 0o600}
	if _, err := config.Load(change.Path); err != nil {
		return "", err
	}
	var err error
	if change.raw, change.old, err = textfile.ReadBoth(change.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if file, err := tomlfile.Parse(change.Path, change.old); err != nil || file.Values["shell"] != nil {
		return "", err
	}
	// Further down it might fall under a table's heading.
	change.Text = fmt.Appendf(nil, "shell = %s\n%s", encode(bash, "", ""), change.old)
	return bash, change.Apply()
}
