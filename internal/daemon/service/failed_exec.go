package service

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
)

// failedExec marks the command of a [Service.Exec] that failed while its caller waited.
// The caller has been told, so it stays listed only for the person.
type failedExec struct {
	Kept bool `json:"kept,omitempty"`
}

const failedExecs registry.RunSlot[failedExec] = "failed_exec"

// keepFailedExec keeps one failure listed for each command, until the command passes or is dismissed.
func keepFailedExec(tx *registry.Tx, p *registry.Process) {
	if p.Streams != proto.Split {
		return
	}
	status := tx.Describe(p, "").Status
	if status != api.StatusFailed && status != api.StatusSucceeded {
		return
	}
	for earlier := range tx.All() {
		if earlier != p && !earlier.Unlisted && isKeptExec(tx.View, earlier) && earlier.SameWork(&p.Definition) {
			earlier.Unlisted = true
			tx.Touch(earlier)
		}
	}
	if status == api.StatusFailed && p.Foreground {
		p.Unlisted, failedExecs.Of(tx.View, p).Kept = false, true
		giveName(tx, p)
		tx.Touch(p)
	}
}

func isKeptExec(v *registry.View, p *registry.Process) bool {
	return p.Streams == proto.Split && !p.Active() && failedExecs.Of(v, p).Kept
}
