// Package adopt lists what the shells of agents' hosts leave running, and stops it when the host has gone.
//
// The host is given a mark, which everything that it spawns inherits. Nothing is polled: a
// survey looks for those marks when someone lists or stops processes, and when a host or a
// row's first process ends. Each long-lived subtree that it finds becomes a row of kind
// adopted, and is given that row's mark, which it then keeps however it detaches.
//
// A wrong kill is worse than a leak. Whatever may be the person's, or another session's, is listed and left.
package adopt

import (
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/tree"
)

const storeScope = "adopted_host"

// Adopter is the back end and the policy of adopted rows.
type Adopter struct {
	r         *registry.Registry
	machine   Machine
	speakerOf SpeakerOf

	// hosts is guarded by the registry's mutex.
	hosts map[tree.Mark]*host

	surveyDue atomic.Bool
	// mu lets one survey or attachment read and change marks at a time. It is taken before the registry's mutex.
	mu      sync.Mutex
	watched map[identity]bool
	alarm   *time.Timer // for the next end of a grace time
}

// SpeakerOf returns the agent that a lease speaks for, or the zero value.
type SpeakerOf func(v *registry.View, lease string) api.Speaker

// row is what is known of an adopted process. The exported fields are stored.
type row struct {
	Host    tree.Mark `json:"host"`
	Session string    `json:"session,omitempty"`
	// First is the process that it was found by.
	First identity `json:"first"`

	summary summary
}

const rows registry.Slot[row] = "adopted"

// Load adds adoption to a registry that has yet to recover.
func Load(r *registry.Registry, machine Machine, speakerOf SpeakerOf) (*Adopter, error) {
	a := &Adopter{r: r, machine: machine, speakerOf: speakerOf, hosts: map[tree.Mark]*host{}, watched: map[identity]bool{}}
	if !machine.HasMarks() {
		a.machine = newLineage(machine, a.markOfSession)
	}
	r.AddKind(api.KindAdopted, registry.Kind{Backend: trees{a}, Discover: a.Survey, Sweeps: a.sweeps})
	r.AddObserver(registry.Observer{Describe: a.describe, Exiting: noteUnknownExit, Ended: forgetExited, Recovered: a.recovered})
	return a, r.Store.Each(storeScope, func(_ string, value json.RawMessage) error {
		h := new(host)
		err := json.Unmarshal(value, h)
		if err == nil {
			a.hosts[h.Mark] = h
		}
		return err
	})
}

func (a *Adopter) recovered(tx *registry.Tx) {
	if l, unmarked := a.machine.(*lineage); unmarked {
		for _, h := range a.hosts {
			l.remember(h.Process, h.Mark)
		}
		for _, p := range tx.Where(isActiveRow) {
			l.remember(rows.Of(tx.View, p).First, p.Current.Mark)
		}
	}
	tx.Later(a.SurveySoon)
}

func isActiveRow(p *registry.Process) bool { return p.Kind == api.KindAdopted && p.Active() }

func (a *Adopter) describe(v *registry.View, p *registry.Process, lease string, out *api.Process) {
	if p.Kind != api.KindAdopted {
		return
	}
	r := rows.Of(v, p)
	if r.summary.pid != 0 {
		out.PID, out.Command = r.summary.pid, p.Secrets.Mask(r.summary.command)
	}
	if !p.Active() {
		return
	}
	out.Mine = a.belongsTo(v, r, lease)
	if len(r.summary.sandboxPorts) > 0 {
		out.Ports = slices.Compact(slices.Sorted(slices.Values(slices.Concat(out.Ports, r.summary.sandboxPorts))))
		out.Description += "; its ports are inside a sandbox"
	}
	if r.summary.spared != notSpared {
		out.Lifetime = api.LifetimeKeep
		out.Description += "; it is stopped only by name, since " + string(r.summary.spared)
	} else if ends := a.endOf(a.hosts[r.Host], r.Session); !ends.IsZero() && !p.Keep {
		out.EndsAt = new(ends.UTC())
	}
}

// belongsTo reports whether a lease is that of the main agent whose host spawned a row.
// No host says which subagent ran a command.
func (a *Adopter) belongsTo(v *registry.View, r *row, lease string) bool {
	h, who := a.hosts[r.Host], a.speakerOf(v, lease)
	if h == nil || who.Host != h.Process.PID || who.Boot != h.Boot || who.Agent != "" {
		return false
	}
	return !h.kind().shared || who.Session == r.Session
}

func (a *Adopter) sweeps(v *registry.View, p *registry.Process, agent string) bool {
	r := rows.Of(v, p)
	return r.summary.spared == notSpared && (agent == "" || a.belongsTo(v, r, agent) && !p.Keep)
}

// noteUnknownExit says what is true: only its parent learns how a process ended.
func noteUnknownExit(run *registry.Run, exited *lifecycle.Exited) {
	if run.Process.Kind == api.KindAdopted && registry.Get(run.Registry, run.Running) {
		exited.Exit.Error = "an unknown status"
	}
}

// forgetExited removes a row that has ended by itself, since it has neither a status nor a log to come back for.
func forgetExited(tx *registry.Tx, p *registry.Process) {
	if p.Kind == api.KindAdopted && p.Life.Phase == api.Exited {
		tx.Remove(p)
	}
}
