package agent

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

func describe(run *registry.Run) api.Process { return run.Registry.Describe(run.Process, "") }

// setRestart changes which of a process's exits are followed by a new run.
func (m *Manager) setRestart(id string, policy api.RestartPolicy) {
	m.Service.Registry.Update(func(tx *registry.Tx) {
		if p := tx.ByID(id); p != nil {
			p.Policy.Restart = policy
			tx.Save(p)
		}
	})
}

// runIsLive reports whether the run with the given id has yet to exit.
func (m *Manager) runIsLive(id string) bool {
	return registry.Get(m.Service.Registry, func(v *registry.View) bool {
		p := v.Owning(id)
		return p != nil && p.Run != nil && p.Run.ID() == id && p.Run.Context().Err() == nil
	})
}
