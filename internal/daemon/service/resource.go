package service

import (
	"cmp"
	"context"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// Resource is work inside a page or Go program. It is kept in memory only.
type Resource struct {
	Kind                    api.Kind
	Workspace, Owner        string
	Capability, Description string
	Metadata                map[string]any
	StartedAt               time.Time
	// Cleanup ends the work. It is called at most once, and must return when ctx ends.
	Cleanup func(ctx context.Context) error
}

// Register lists a resource until it is stopped or unregistered.
func (s *Service) Register(res Resource) (listed api.Process, err error) {
	labels := api.Spec{Capability: res.Capability, Description: res.Description, Metadata: res.Metadata}
	if res.Kind == "" || !res.Kind.IsResource() {
		return listed, invalid("%.40q is not a type of resource; use custom if no other fits", res.Kind)
	}
	limits := s.limits()
	if err := cmp.Or(limits.CheckLabels(labels), limits.CheckName("the owner", res.Owner), limits.CheckName("the type", string(res.Kind))); err != nil {
		return listed, err
	}
	err = s.Registry.Attempt(func(tx *registry.Tx) error {
		p, err := tx.CreateResource(registry.Definition{Kind: res.Kind, Workspace: res.Workspace, Owner: res.Owner, Spec: labels}, res.Cleanup)
		if err != nil {
			return err
		}
		if !res.StartedAt.IsZero() {
			p.Life.Started = res.StartedAt
		}
		listed = tx.Describe(p, "")
		return nil
	})
	return listed, err
}

// Unregister takes a resource that has ended by itself off the list.
func (s *Service) Unregister(id string) {
	s.Registry.Update(func(tx *registry.Tx) {
		if p := tx.ByID(id); p != nil {
			tx.EndResource(p)
		}
	})
}
