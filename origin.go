package tend

import (
	"cmp"
	"os"
	"sync"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/caller"
)

// LocalOrigin returns what a child of this process would inherit.
func LocalOrigin() (*api.Origin, error) {
	dir, err := workingDir()
	if err != nil {
		return nil, err
	}
	return originIn(dir), nil
}

// sandbox is read once: a running Go program can't change its namespaces.
var sandbox = sync.OnceValue(caller.Sandbox)

func originIn(dir string) *api.Origin {
	return &api.Origin{Dir: dir, Environ: api.NewEnviron(os.Environ()), Umask: new(caller.Umask()), Limits: caller.Limits(), Nice: new(caller.Nice()), Sandbox: sandbox()}
}

func workingDir() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", api.Errorf(api.Invalid, "cannot find the working directory: %v; change to one that exists", err)
	}
	return dir, nil
}

// origin returns given, or if that is nil, what this client's commands inherit.
func (c *Client) origin(given *api.Origin) (*api.Origin, error) {
	switch {
	case given != nil:
		return given, nil
	case c.options.Origin != nil || c.options.Dial != nil:
		return c.options.Origin, nil
	}
	dir, err := workingDir()
	if err != nil && c.firstDir == "" {
		return nil, err
	}
	// A directory that was deleted under us may be back, or a command may name another.
	return originIn(cmp.Or(dir, c.firstDir)), nil
}
