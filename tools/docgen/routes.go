package main

import (
	"os"

	"github.com/tend/tend/internal/daemon"
	"github.com/tend/tend/internal/front/cli"
	"github.com/tend/tend/internal/sys/home"
)

// mountedRoutes returns the routes of the daemon that the binary runs.
func mountedRoutes() ([]daemon.Route, error) {
	dir, err := os.MkdirTemp("", "docgen")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	return daemon.AllRoutes(home.Dir(dir), cli.Extensions()...)
}
