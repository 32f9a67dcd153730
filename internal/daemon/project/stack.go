package project

import (
	"encoding/json"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// A stack is how one project's processes stand. It lasts from a start that finds none of them live until all have ended.
type stack struct {
	// live holds the workspace's live processes, whether or not they are the project's.
	live map[string]api.Process
	// up says that one of the project's is.
	up bool
	// done holds the oneshots that have succeeded under this stack, and pruned those of them whose records are gone.
	done, pruned map[string]bool
}

func (m *Manager) stackOf(claim Claim, live []api.Process) stack {
	s := stack{live: map[string]api.Process{}, done: map[string]bool{}, pruned: map[string]bool{}}
	for _, p := range live {
		if p.Workspace == claim.Workspace {
			s.live[p.Name], s.up = p, s.up || isFrom(p.Metadata, claim.File)
		}
	}
	if !s.up {
		return s
	}
	m.Service.Registry.View(func(v *registry.View) {
		for p := range v.All() {
			if p.Workspace != claim.Workspace || !isFrom(p.Metadata, claim.File) || p.Life.Started.Before(claim.Began) || p.Life.Run == 0 {
				continue
			}
			if p.Life.Phase == api.Exited && p.Life.Exit.Clean() && v.Named(p.Workspace, p.Name) == p {
				s.done[p.Name] = true
			}
			// It could not have run unless they had succeeded.
			for _, name := range dependenciesOf(p.Metadata) {
				if v.Named(p.Workspace, name) == nil {
					s.done[name], s.pruned[name] = true, true
				}
			}
		}
	})
	return s
}

func (s stack) isLive(name string) bool {
	_, live := s.live[name]
	return live
}

func (s stack) hasDone(name string) bool { return s.done[name] }

// dependenciesOf returns what a declared process depended on when it was started.
func dependenciesOf(metadata map[string]any) (names []string) {
	// It is a []string until it has been through the store.
	encoded, _ := json.Marshal(metadata[metadataDependsOn])
	_ = json.Unmarshal(encoded, &names) // anything else is no list of dependencies
	return names
}

// needed leaves out each oneshot that has been run for the live stack, unless it is named.
func needed(specs []api.Spec, named []string, isLive, hasDone func(name string) bool) []api.Spec {
	var kept []api.Spec
	dependedOn, awaited := map[string]bool{}, map[string]bool{}
	for _, spec := range slices.Backward(specs) {
		due := !hasDone(spec.Name) && (!dependedOn[spec.Name] || awaited[spec.Name])
		keep := !spec.Ready.Exit || due || isLive(spec.Name) || slices.Contains(named, spec.Name)
		if keep {
			kept = append(kept, spec)
		}
		for _, name := range spec.DependsOn {
			dependedOn[name], awaited[name] = true, awaited[name] || keep && !isLive(spec.Name)
		}
	}
	slices.Reverse(kept)
	return kept
}
