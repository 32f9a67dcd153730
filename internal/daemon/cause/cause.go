// Package cause works out why a run failed: its most telling line, and how its
// failures differ from those of the last run of the same command.
package cause

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/failures"
	"github.com/tend/tend/internal/text/rank"
)

// Finding is what is known of a run that ended by itself.
type Finding struct {
	Failed       bool   `json:"failed,omitempty"`
	Cause        string `json:"cause,omitempty"`
	OnStderr     bool   `json:"on_stderr,omitempty"`
	SinceLastRun string `json:"since_last_run,omitempty"`

	// passed is not stored with each process: a digest can do without it.
	passed rank.Fingerprint
	// remember waits for the commit of the process's end, so that it costs none of its own.
	remember func(*registry.Tx)
}

const findings registry.RunSlot[Finding] = "cause"

// quickBytes is how much output can be fingerprinted in about a millisecond.
const quickBytes = 8 << 10

// Observe has every run of a registry examined as it exits.
func Observe(r *registry.Registry) {
	h := &history{store: r.Store, busy: map[string]chan struct{}{}}
	r.AddObserver(registry.Observer{Exiting: h.examine, Ended: rememberRun, Describe: describe})
}

// Of returns the finding on the run of a snapshot. It is zero unless that run has failed.
func Of(r *registry.Registry, s *output.Snapshot) Finding {
	return registry.Get(r, func(v *registry.View) Finding {
		if s.Exit == nil || s.Run != s.Of.Run {
			return Finding{}
		}
		return *findings.Of(v, s.Of)
	})
}

// Shape returns o with what a digest should know of the run.
func (f Finding) Shape(o digest.Options) digest.Options {
	o.Failed, o.Passed = f.Failed, f.passed
	return o
}

// examine leaves out a run that tend stops: the reason for the stop is its cause, and its output is cut short.
func (h *history) examine(run *registry.Run, exited *lifecycle.Exited) {
	r, p := run.Registry, run.Process
	if p.Log == "" || !registry.Get(r, run.Running) {
		return
	}
	s := output.Open(r, p, "")
	s.Log.Final = true
	key := keyOf(&p.Definition)
	if exited.Exit.Clean() && s.Log.End-s.RunStart > quickBytes {
		// Only the command's next run needs the fingerprint, so this one's end does not wait for it.
		h.inBackground(key, func(last memory) {
			defer s.Close()
			last.addPassed(s)
			r.Update(func(tx *registry.Tx) { h.remember(&tx.Batch, key, last) })
		})
		return
	}
	defer s.Close()

	var f Finding
	last := h.recall(key)
	if exited.Exit.Clean() {
		last.addPassed(s)
	} else {
		f = explain(s, exited.Exit, last.Passed)
		now, err := failures.Find(s.Log, s.RunStart, last.Passed)
		now.Partial = now.Partial || err != nil || exited.Exit.Code == nil // a signal cuts it short
		f.SinceLastRun = last.compare(p.Workspace, now)
		last.add(p.Workspace, now)
	}
	f.remember = func(tx *registry.Tx) { h.remember(&tx.Batch, key, last) }
	r.Update(func(tx *registry.Tx) {
		if run.Current(tx.View) {
			*findings.Of(tx.View, p) = f
		}
	})
}

func (m *memory) addPassed(s *output.Snapshot) {
	m.Passed, _ = s.Log.Fingerprint(s.RunStart) // an unreadable log has no lines
	m.add(s.Workspace, failures.List{})
}

func explain(s *output.Snapshot, exit api.Exit, passed rank.Fingerprint) Finding {
	log := s.Log
	if s.Of.Streams == proto.Split {
		log.IsStderr = func(offset int64) bool {
			return s.Reader.ToStream(logfile.Stderr, offset+1) > s.Reader.ToStream(logfile.Stderr, offset)
		}
	}
	line, _ := log.CauseWith(s.RunStart, digest.Options{Passed: passed}) // an unreadable log shows no cause
	// A program that returns an error has usually said why. One that a signal ended may have had no chance to.
	if severity, _ := rank.Judge([]byte(line.Text)); exit.Code == nil && severity == rank.Ordinary {
		return Finding{}
	}
	return Finding{Failed: true, Cause: line.Text, OnStderr: line.Stderr, passed: passed}
}

func rememberRun(tx *registry.Tx, p *registry.Process) {
	if f := findings.Of(tx.View, p); f.remember != nil {
		f.remember(tx)
		f.remember = nil
	}
}

func describe(v *registry.View, p *registry.Process, _ string, out *api.Process) {
	if out.Exit != nil && out.Status != api.StatusStopped {
		f := findings.Of(v, p)
		out.Cause, out.SinceLastRun = f.Cause, f.SinceLastRun
	}
}
