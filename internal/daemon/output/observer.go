package output

import (
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
)

// Observe gives a registry's runs their terminals, and keeps what rests on their logs right.
func Observe(r *registry.Registry) {
	r.AddObserver(registry.Observer{Spawning: rewind, Attach: attachTerminal, Exiting: blame})
	observeHolds(r)
	observeDrops(r)
}

// rewind resets the cursors into an empty log. If it was deleted after a run,
// the next one counts from 0 again, and they would skip its output.
func rewind(run *registry.Run, _ *proto.Spec) {
	if run.Number() == 1 {
		return
	}
	p := run.Process
	s := Open(run.Registry, p, "")
	s.Close()
	if s.Log.End > 0 || s.Err != nil {
		return
	}
	run.Registry.Update(func(tx *registry.Tx) {
		for _, reader := range p.Readers {
			reader.Cursor, reader.Shown = 0, nil
		}
		for _, m := range p.Monitors {
			m.Cursor = 0
		}
		p.OutputEnd, p.Current.LogStart = 0, 0
		tx.Save(p)
	})
}

// blame finds what a crash loop would be blamed on: a run's first error, else its last words.
func blame(run *registry.Run, exited *lifecycle.Exited) {
	p := run.Process
	restarts := func(v *registry.View) bool { return run.Running(v) && p.Policy.Restarts(exited.Exit) }
	if exited.Exit.Clean() || !registry.Get(run.Registry, restarts) {
		return
	}
	s := Open(run.Registry, p, "")
	defer s.Close()
	s.Log.Final = true
	if exited.Error, _ = s.Log.FirstError(s.RunStart); exited.Error == "" { // an unreadable log blames nothing
		exited.Error = s.Log.LastWords(s.RunStart, events.MaxLineBytes)
	}
}
