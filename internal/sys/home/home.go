// Package home is the folder that holds tend's state, and what is reached
// through it: the API socket, the locks, and starting a keeper on demand.
package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// Variable names the environment variable that overrides the default folder.
const Variable = "TEND_HOME"

// Dir is the absolute path of a state folder.
type Dir string

// Find returns TEND_HOME, else ~/.local/state/tend. It ignores XDG_STATE_HOME:
// agent hosts strip that variable, and their tend must be the person's too.
func Find() (Dir, error) {
	path := os.Getenv(Variable)
	if path == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find the state folder: %w; set %s", err, Variable)
		}
		path = filepath.Join(user, ".local", "state", "tend")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("cannot find the state folder: %w; set %s to an absolute path", err, Variable)
	}
	return Dir(path), nil
}

// Prepare creates the folder and its logs folder, for this user alone. It
// refuses a folder that another user owns.
func (d Dir) Prepare() error {
	if !utf8.ValidString(string(d)) {
		// The paths of logs travel as JSON, which would change them.
		return fmt.Errorf("cannot use the state folder %q: its path is not valid UTF-8; set %s to one that is", d, Variable)
	}
	err := os.MkdirAll(string(d), 0o700)
	if err == nil {
		err = d.makePrivate()
	}
	if err == nil {
		err = os.MkdirAll(d.Logs(), 0o700)
	}
	if err != nil {
		return d.unusable(err)
	}
	return nil
}

func (d Dir) unusable(cause error) error {
	return fmt.Errorf("cannot use the state folder %s: %w; set %s to a folder of your own", d, cause, Variable)
}

// Path returns the path of a file in the folder.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Store returns the path of the database.
func (d Dir) Store() string { return d.Path("tend.db") }

// Logs returns the folder of the processes' logs.
func (d Dir) Logs() string { return d.Path("logs") }

// Config returns the path of the settings.
func (d Dir) Config() string { return d.Path("config.toml") }

// DaemonLog returns the path of the daemon's and the keeper's own messages.
func (d Dir) DaemonLog() string { return d.Path("daemon.log") }

// Exits returns the path of the exits that the daemon has yet to store.
func (d Dir) Exits() string { return d.Path("exits") }

// Failure returns the error left by a keeper that gave up starting the daemon,
// or nil. The next Launch, or a daemon that does start, clears it.
func (d Dir) Failure() error {
	if text := d.readNote("failure"); text != "" {
		return errors.New(text)
	}
	return nil
}

// SetFailure leaves an error for Failure; nil clears it.
func (d Dir) SetFailure(failure error) error {
	if failure == nil {
		return d.writeNote("failure", "")
	}
	return d.writeNote("failure", failure.Error())
}

// Binary returns the path given to SetBinary, or "".
func (d Dir) Binary() string { return d.readNote("binary") }

// SetBinary names the program from which the running keeper starts its next
// daemon. A new keeper starts from its own program again.
func (d Dir) SetBinary(path string) error { return d.writeNote("binary", path) }

func (d Dir) readNote(name string) string {
	text, _ := os.ReadFile(d.Path(name))
	return strings.TrimSuffix(string(text), "\n")
}

// writeNote replaces a small file in one step, or removes it if text is empty.
func (d Dir) writeNote(name, text string) error {
	if text == "" {
		if err := os.Remove(d.Path(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	draft, err := os.CreateTemp(string(d), name+".*")
	if err != nil {
		return err
	}
	_, err = draft.WriteString(text + "\n")
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), d.Path(name))
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}
