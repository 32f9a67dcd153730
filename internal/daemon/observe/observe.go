// Package observe finds out what running processes are doing: their ports, CPU and
// memory, prompts, readiness, health, and the lines that monitors look for.
//
// Each observer takes up only the runs whose spec asks for it, or samples only while
// a wait, a limit or a viewer needs it. An idle command costs no timer or goroutine.
package observe

import (
	"github.com/tend/tend/internal/daemon/registry"
)

// Observers are those that calls can ask for a fresh look.
type Observers struct {
	Ports     *Ports
	Prompts   *Prompts
	Usage     *Usage
	Readiness *Readiness
	Monitors  *Monitors
}

// Attach adds every observer to a registry that has yet to recover.
func Attach(r *registry.Registry) Observers {
	ports := &Ports{r: r}
	prompts := newPrompts(r, ports)
	readiness := newReadiness(r, ports)
	r.AddObserver(registry.Observer{Attach: readiness.attachHealthCheck})
	r.AddObserver(registry.Observer{Attach: ports.forgetStrangers})
	return Observers{ports, prompts, newUsage(r, ports, prompts), readiness, newMonitors(r)}
}
