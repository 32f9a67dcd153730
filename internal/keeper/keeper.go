// Package keeper is the parent of every command and of the daemon. It owns
// pipes and terminals, writes logs, reaps, records exits and restarts a dead
// daemon. It holds no policy, and never blocks on the daemon.
//
// Run is the keeper itself, and Client is how the daemon talks to it.
package keeper

import (
	"errors"

	"github.com/tend/tend/internal/home"
)

// Options configure Run.
type Options struct {
	Home     home.Dir
	Version  string // of this build, for Hello
	Detached bool   // started by home.Dir.Launch, as `tend serve --detached`
}

// Run is the keeper's main function. It returns after a shutdown, or with an
// error if another keeper runs or the daemon can't be started.
func Run(Options) error { return errors.ErrUnsupported }

// SavedExits returns the unreleased exits that a keeper left on disk. A daemon
// whose keeper has died reads them before it calls any run lost.
func SavedExits(home.Dir) []RunInfo { return nil }
