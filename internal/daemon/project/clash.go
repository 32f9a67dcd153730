package project

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/text/digest"
)

// clashLines is how far from the end of a failed run its complaint about a port is looked for.
const clashLines = 50

// adviseOnClash names the other worktree's process that holds a port on which a run has failed to listen.
// The service does that for a port that a readiness names; any other is known only from the run's own words.
func (m *Manager) adviseOnClash(_ api.Caller, s *output.Snapshot, woke api.Woke) (notes []string) {
	ready := s.Of.Ready
	named := woke != "" && (ready.Port != nil && *ready.Port != 0 || ready.URL != "")
	if s.Exit == nil || s.Exit.Clean() || s.State == api.Stopped || named || s.Of.Log == "" {
		return nil
	}
	var complaints string
	from, _ := s.Tail(clashLines) // a log that can't be read complains of nothing
	_, _, _ = s.Log.Scan(max(from, s.RunStart, s.Log.End-64<<10), digest.Query{Partial: true}, func(line digest.Line) bool {
		if strings.Contains(line.Text, "already in use") || strings.Contains(line.Text, "EADDRINUSE") {
			complaints += line.Text + "\n"
		}
		return true
	})
	if complaints == "" {
		return nil
	}
	// Python does not say which port.
	numbers := strings.FieldsFunc(complaints+s.Command+" "+s.Of.Environ.Map()["PORT"], func(r rune) bool { return r < '0' || r > '9' })
	for l, holder := range m.Service.Ports.Refresh() {
		if holder != nil && holder.Workspace != s.Workspace && slices.Contains(numbers, strconv.Itoa(l.Port)) {
			notes = append(notes, fmt.Sprintf(`port %d is held by %s, which runs other code than this worktree's; start this one with the port "auto", for a $PORT of its own`,
				l.Port, service.NameFrom(s.Workspace, holder)))
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}
