package observe

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

const (
	// servingPeriod is how stale the knowledge of a server's port may be while anyone asks.
	servingPeriod = 250 * time.Millisecond
	// crashDelay gives a program that has printed its last words the time to exit.
	crashDelay = time.Second
)

// serving is what a run listened on when it became ready.
type serving struct {
	Ports []int `json:"ports,omitempty"`
	// Closed is set from when those closed until it is ready again.
	Closed bool `json:"closed,omitempty"`
	// checkDue says that its output has scheduled a look at its ports.
	checkDue bool
}

const servings registry.RunSlot[serving] = "serving"

// markReady marks a run ready, for as long as the ports that it now serves stay open.
func (o *Readiness) markReady(run *registry.Run) {
	p := run.Process
	ports := readinessPorts(p.Ready)
	if len(ports) == 0 {
		ports, _ = o.serverPorts(run)
	} else {
		o.ports.Refresh() // either way, whoever is woken finds its ports listed
	}
	o.r.Update(func(tx *registry.Tx) {
		if run.Running(tx.View) && !p.Current.Ready && len(ports) > 0 {
			s := servings.Of(tx.View, p)
			s.Ports, s.Closed, o.servers[run] = ports, false, true
			o.startPolling(tx)
		}
		tx.SetReady(run)
	})
}

// dropClosed takes readiness from each server whose ports have closed, and waits for them to return.
func (o *Readiness) dropClosed(tx *registry.Tx, listeners Listeners) {
	o.checked = time.Now()
	maps.DeleteFunc(o.servers, func(run *registry.Run, _ bool) bool { return !run.Running(tx.View) })
	for run := range o.servers {
		p := run.Process
		s := servings.Of(tx.View, p)
		closed := slices.DeleteFunc(slices.Clone(s.Ports), func(port int) bool { return listeners.serve(tx.View, p, port) })
		// A port that its readiness names must stay open. Of those that it merely had, one is enough.
		named := len(readinessPorts(p.Ready)) > 0
		if len(closed) == 0 || !named && len(closed) < len(s.Ports) {
			continue
		}
		delete(o.servers, run)
		s.Closed, p.Current.Ready = true, false
		tx.Touch(p)
		tx.PublishAbout(p, api.Event{Type: api.EventUnready, Message: fmt.Sprintf("is no longer ready: port %d has closed, though it is still running", closed[0])}, p.Concerned())
		o.awaitReturn(tx, run)
	}
}

func describeServing(v *registry.View, p *registry.Process, _ string, out *api.Process) {
	out.PortClosed = out.State == api.Running && !out.Ready && servings.Of(v, p).Closed
}

// awaitReturn waits for a run's port. Its pattern has matched once, and need not again.
func (o *Readiness) awaitReturn(tx *registry.Tx, run *registry.Run) {
	ready := run.Process.Ready
	if ready.Pattern = ""; len(readinessPorts(ready)) == 0 {
		ready.Port = new(0)
	}
	tx.Go(func() { _ = o.Await(run.Context(), run, ready) }) // it fails only if the run ends first
}

// Check makes sure that no server is called ready whose port closed more than a moment ago.
func (o *Readiness) Check() {
	if registry.Get(o.r, func(*registry.View) bool { return len(o.servers) > 0 && time.Since(o.checked) >= servingPeriod }) {
		o.ports.Refresh()
	}
}

// AddListener has the servers' ports checked at intervals until done is called. The system
// announces no closed port, and with nobody to tell, polling would only cost wake-ups.
func (o *Readiness) AddListener() (done func()) {
	o.r.Update(func(tx *registry.Tx) {
		o.listeners++
		o.startPolling(tx)
	})
	return func() { o.r.View(func(*registry.View) { o.listeners-- }) }
}

func (o *Readiness) startPolling(*registry.Tx) {
	if o.polling || o.listeners == 0 || len(o.servers) == 0 {
		return
	}
	o.polling = true
	o.r.After(servingPeriod, func(tx *registry.Tx) {
		o.polling = false
		tx.Go(o.Check)
		o.startPolling(tx)
	})
}

// checkAfterOutput looks at a server's ports once it has printed, as a crashing one does.
func (o *Readiness) checkAfterOutput(tx *registry.Tx, p *registry.Process, grew bool) {
	if !grew || !o.servers[p.Run] {
		return
	}
	if s := servings.Of(tx.View, p); !s.checkDue {
		s.checkDue = true
		o.r.After(crashDelay, func(tx *registry.Tx) {
			s.checkDue = false
			tx.Go(o.Check)
		})
	}
}
