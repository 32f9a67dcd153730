package tend

import (
	"os"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/caller"
)

// LocalOrigin returns what a child of this process would inherit.
func LocalOrigin() (*api.Origin, error) {
	dir, err := workingDir()
	if err != nil {
		return nil, err
	}
	var environ []byte
	for _, entry := range os.Environ() {
		environ = append(append(environ, entry...), 0)
	}
	return &api.Origin{Dir: dir, Environ: environ, Umask: new(caller.Umask()), Limits: caller.Limits(), Sandbox: caller.Sandbox()}, nil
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
	default:
		return LocalOrigin()
	}
}
