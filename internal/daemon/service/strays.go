package service

import (
	"fmt"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// maxStrayCommand bounds a stray's command line, and maxStrayNotes how many of them a stop names.
const maxStrayCommand, maxStrayNotes = 200, 5

// strays returns the orphans that fit no tree. Any process may have made one, so each one's secrets are masked.
func (s *Service) strays() []api.Member {
	strays := observe.Members(s.Registry.Keeper.Strays())
	if len(strays) == 0 {
		return nil
	}
	var known []*digest.Secrets
	s.Registry.View(func(v *registry.View) {
		for p := range v.All() {
			known = append(known, p.Secrets)
		}
	})
	secrets := digest.JoinSecrets(known...)
	for i := range strays {
		strays[i].Command = digest.Clip(secrets.Mask(strays[i].Command), maxStrayCommand)
	}
	return strays
}

// nameStrays returns notes on those of pids that a stop left alone, and that still live.
func (s *Service) nameStrays(pids []int) (notes []string) {
	if len(pids) == 0 {
		return nil
	}
	strays := slices.DeleteFunc(s.strays(), func(stray api.Member) bool { return !slices.Contains(pids, stray.PID) })
	for _, stray := range strays[:min(len(strays), maxStrayNotes)] {
		notes = append(notes, fmt.Sprintf("pid %d (%s) was left running: it is an orphan that may be from what was stopped, "+
			"but has lost every sign of it; kill it by its pid if it is, or tend daemon stop ends it", stray.PID, stray.Command))
	}
	if more := len(strays) - maxStrayNotes; more > 0 {
		notes = append(notes, fmt.Sprintf("so were %d more, which the list of processes names", more))
	}
	return notes
}
