// Package install puts an agent's files into its folder, and takes them out.
//
// A new version is fetched, checked and unpacked beside the folder. Only renames
// then touch the folder, under a plan that is written first; so a failure or a
// crash at any point can be undone, and the agent's own data is never moved.
package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/textfile"
)

const (
	receiptName = ".tend-install.json"
	// workPrefix begins no agent's id.
	workPrefix = ".install-"
)

// Folder is the one that holds a folder for each agent. Ids given to it must be valid.
type Folder string

// Release is one version of an agent.
type Release struct {
	ID      string
	Version string
	// Source is a URL or an absolute path, of the program or of an archive that holds it.
	Source string
	SHA256 string
	// Binary is the program's path inside the agent's folder.
	Binary string
	// Stall is how long a download may deliver nothing.
	Stall time.Duration
}

// Receipt says what tend installed.
type Receipt struct {
	Version string   `json:"version"`
	SHA256  string   `json:"sha256"`
	Files   []string `json:"files"`
}

// Receipt returns an agent's receipt. It is empty if tend did not install the agent.
func (f Folder) Receipt(id string) Receipt {
	var r Receipt
	if text, err := os.ReadFile(filepath.Join(string(f), id, receiptName)); err != nil || json.Unmarshal(text, &r) != nil {
		return Receipt{}
	}
	r.Files = slices.DeleteFunc(r.Files, func(name string) bool { return !filepath.IsLocal(name) })
	return r
}

// Update is a version that is ready to go in. End it with Commit or Rollback.
type Update struct {
	dest, work string
	plan       plan
}

// plan lists paths inside the agent's folder.
type plan struct {
	New []string `json:"new"`
	Old []string `json:"old"`
}

func (f Folder) update(id string) *Update {
	return &Update{dest: filepath.Join(string(f), id), work: filepath.Join(string(f), workPrefix+id)}
}

func (u *Update) at(parts ...string) string {
	return filepath.Join(append([]string{u.work}, parts...)...)
}

// Prepare fetches, checks and unpacks a release, and changes nothing that is installed.
func (f Folder) Prepare(ctx context.Context, r Release, progress func(api.InstallProgress)) (_ *Update, err error) {
	u := f.update(r.ID)
	if err := u.Rollback(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(u.work)
			_ = os.Remove(string(f)) // only if this left it empty
		}
	}()
	if err := os.MkdirAll(u.work, 0o700); err != nil {
		return nil, err
	}
	sum, err := fetch(ctx, r, u.at("download"), progress)
	if err != nil {
		return nil, err
	}
	files, err := unpack(u.at("download"), u.at("new"), filepath.Clean(r.Binary))
	if err != nil {
		return nil, err
	}
	if err := writeJSON(u.at("new", receiptName), Receipt{Version: r.Version, SHA256: sum, Files: files}); err != nil {
		return nil, err
	}
	u.plan = plan{New: slices.Concat(files, []string{receiptName}), Old: f.Receipt(r.ID).Files}
	return u, nil
}

func writeJSON(path string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return textfile.Write(path, append(text, '\n'), 0o600)
}

// Apply sets the installed files aside and moves the new ones in.
func (u *Update) Apply() error {
	if err := writeJSON(u.at("plan.json"), u.plan); err != nil {
		return err
	}
	for _, name := range slices.Concat(u.plan.Old, u.plan.New) {
		// A folder may hold the agent's data, so it is never set aside.
		if info, err := os.Lstat(filepath.Join(u.dest, name)); err == nil && !info.IsDir() {
			if err := move(u.dest, u.at("old"), name); err != nil {
				return err
			}
		}
	}
	prune(u.dest, u.plan.Old)
	for _, name := range u.plan.New {
		if err := move(u.at("new"), u.dest, name); err != nil {
			return err
		}
	}
	return nil
}

// Commit makes an applied update final.
func (u *Update) Commit() error {
	if err := os.Remove(u.at("plan.json")); err != nil {
		return err
	}
	return os.RemoveAll(u.work)
}

// Rollback puts back what was installed, however far the update came. It can be cut short and repeated.
func (u *Update) Rollback() error {
	var p plan
	text, err := os.ReadFile(u.at("plan.json"))
	if err != nil {
		return os.RemoveAll(u.work)
	}
	if err := json.Unmarshal(text, &p); err != nil {
		return fmt.Errorf("cannot undo the last update: %s: %w", u.at("plan.json"), err)
	}
	for _, name := range p.New {
		if !exists(u.at("new", name)) && exists(filepath.Join(u.dest, name)) {
			if err := move(u.dest, u.at("new"), name); err != nil {
				return err
			}
		}
	}
	prune(u.dest, p.New)
	for _, name := range slices.Concat(p.Old, p.New) {
		if info, err := os.Lstat(u.at("old", name)); err == nil && !info.IsDir() {
			if err := move(u.at("old"), u.dest, name); err != nil {
				return err
			}
		}
	}
	return u.Commit()
}

// Recover undoes the updates that a crash left unfinished.
func (f Folder) Recover() (err error) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry.Name(), workPrefix); ok {
			err = errors.Join(err, f.update(id).Rollback())
		}
	}
	return err
}

// Remove deletes what tend installed for an agent, and its binary, whoever
// installed that. Other files in its folder stay.
func (f Folder) Remove(id, binary string) error {
	dest := filepath.Join(string(f), id)
	root, err := os.OpenRoot(dest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	files := append(f.Receipt(id).Files, binary, receiptName)
	for _, name := range files {
		if info, statErr := root.Lstat(name); statErr == nil && !info.IsDir() && err == nil {
			err = root.Remove(name)
		}
	}
	_ = root.Close()
	prune(dest, files)
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func move(from, to, name string) error {
	if err := os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o755); err != nil {
		return err
	}
	return os.Rename(filepath.Join(from, name), filepath.Join(to, name))
}

// prune removes the folders of the named files, up to and including top, that are empty.
func prune(top string, names []string) {
	for _, name := range names {
		for name != "." {
			name = filepath.Dir(name)
			if info, err := os.Lstat(filepath.Join(top, name)); err == nil && info.IsDir() {
				_ = os.Remove(filepath.Join(top, name))
			}
		}
	}
}
