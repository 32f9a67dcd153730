package tend

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/caller"
)

// LocalOrigin returns what a child of this process would inherit.
func LocalOrigin() (*api.Origin, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot find the working directory: %v; change to one that exists", err)
	}
	return originIn(dir), nil
}

// sandbox is read once: a running Go program can't change its namespaces.
var sandbox = sync.OnceValue(caller.Sandbox)

func originIn(dir string) *api.Origin {
	origin := &api.Origin{Dir: dir, Environ: api.NewEnviron(os.Environ()), Umask: new(caller.Umask()), Limits: caller.Limits(), Nice: new(caller.Nice()), Sandbox: sandbox(), PID: os.Getpid()}
	if !utf8.ValidString(dir) {
		origin.RawDir = []byte(dir)
	}
	return origin
}

// deletedDir names a working directory that has been deleted. Only a call that needs it to exist fails.
func deletedDir() string {
	if link, err := os.Readlink("/proc/self/cwd"); err == nil {
		return strings.TrimSuffix(link, " (deleted)")
	}
	// A PWD that exists may be stale, and a command must not run in the wrong place.
	if dir := os.Getenv("PWD"); filepath.IsAbs(dir) && !exists(dir) {
		return dir
	}
	return "/a deleted directory"
}

// origin returns given, or if that is nil, what this client's commands inherit.
func (c *Client) origin(given *api.Origin) *api.Origin {
	switch {
	case given != nil:
		return given
	case c.options.Origin != nil || c.options.Dial != nil:
		return c.options.Origin
	}
	// A directory that was deleted under us may be back, or a command may name another.
	dir, _ := os.Getwd()
	return originIn(cmp.Or(dir, c.firstDir))
}
