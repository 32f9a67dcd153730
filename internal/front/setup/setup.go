package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/files/tomlfile"
)

const serverName = "tend"

var errForeign = errors.New(`there is already a server named "tend" that no command starts; rename it, or run setup with --remove first`)

// Request says what to change.
type Request struct {
	Scope Scope
	// Dir is the project's folder.
	Dir    string
	Server Server
	// Hooks adds the hooks too; with Remove, it removes them alone.
	Hooks, Remove bool
	// Blank takes every file as empty, so that a change shows only tend's part.
	Blank bool
	Adopt Adoption
}

// Adoption says whether the entry is to adopt its host.
type Adoption int

// The choices.
const (
	IfNew Adoption = iota
	Always
	Never
)

// Change is the new text of one file.
type Change struct {
	Path string
	Text []byte

	raw, old []byte
	perm     fs.FileMode
}

// Needed reports whether the file would be any different.
func (c Change) Needed() bool { return !bytes.Equal(c.Text, c.old) }

// Apply writes the file, with the line endings that it had.
func (c Change) Apply() error {
	if !c.Needed() {
		return nil
	}
	if len(c.Text) == 0 && filepath.Ext(c.Path) == ".js" {
		return os.Remove(c.Path)
	}
	return textfile.Write(c.Path, textfile.Restyle(c.Text, c.raw), c.perm)
}

// An edit returns the new text of a file.
type edit func(path string, text []byte) ([]byte, error)

// Plan returns the changes that a request takes. It writes nothing, so that a
// fault in the second file leaves the first as it was.
func (h Host) Plan(req Request) ([]Change, error) {
	var old entry
	var path string
	var err error
	if !req.Blank && !req.Remove {
		if path, old, err = h.entry(req.Scope, req.Dir); err != nil {
			return nil, err
		}
	}
	if req.Scope == Project && !old.filtered {
		_, user, _ := h.entry(User, req.Dir) // a file that can't be read filters nothing
		old.filtered = user.filtered
	}
	if req.Server, err = req.Server.over(old); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	req.Server.args = h.suit(req, old)
	server := onJSON(func(top node) error { return h.addJSONServer(top, req.Server) })
	hooks := onJSON(func(top node) error { return h.addHooks(top, req.Server) })
	switch {
	case req.Remove && h.isTOML():
		server, hooks = h.removeTOMLServer, onJSON(h.removeHooks)
	case req.Remove:
		server, hooks = onJSON(h.removeJSONServer), onJSON(h.removeHooks)
	case h.isTOML():
		server = h.addTOMLServer(req.Server)
	}
	switch {
	case h.plugin && req.Remove:
		hooks = writePlugin(nil)
	case h.plugin:
		hooks = writePlugin(&req.Server)
	}
	var changes []Change
	if !req.Remove || !req.Hooks {
		changes, err = h.plan(changes, req, h.config, server)
	}
	if err == nil && (req.Hooks || req.Remove) {
		changes, err = h.plan(changes, req, h.hookFile, hooks)
	}
	return changes, err
}

func (h Host) isTOML() bool { return filepath.Ext(h.config.project) == ".toml" }

// plan adds one edit to changes.
func (h Host) plan(changes []Change, req Request, f file, edit edit) ([]Change, error) {
	path, err := h.path(f, req.Scope, req.Dir)
	if err != nil {
		return nil, err
	}
	if len(changes) == 0 || changes[0].Path != path {
		// A user's file goes on to hold their tokens.
		change := Change{Path: path, perm: map[Scope]fs.FileMode{User: 0o600, Project: 0o644}[req.Scope]}
		if !req.Blank {
			if change.raw, change.old, err = textfile.ReadBoth(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		change.Text = change.old
		changes = append(changes, change)
	}
	change := &changes[len(changes)-1]
	change.Text, err = edit(path, change.Text)
	return changes, err
}

// Command returns the path of a scope's configuration, and the command line
// with which it runs tend: nil if it does not.
func (h Host) Command(scope Scope, dir string) (path string, command []string, err error) {
	path, found, err := h.entry(scope, dir)
	return path, found.command, err
}

func (h Host) entry(scope Scope, dir string) (path string, found entry, err error) {
	if path, err = h.path(h.config, scope, dir); err != nil {
		return "", found, err
	}
	text, err := textfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return path, found, err
	}
	if h.isTOML() {
		file, err := tomlfile.Parse(path, text)
		if err != nil {
			return path, found, err
		}
		return path, entry{h.tomlCommand(file), h.tomlHome(file), file.Values["shell_environment_policy"] != nil}, nil
	}
	doc, err := parseJSON(path, text)
	if err != nil {
		return path, found, err
	}
	filtered := doc.top().get("security").get("environmentVariableRedaction").Value != nil
	return path, entry{h.jsonCommand(doc.top()), h.jsonHome(doc.top()), filtered}, nil
}
