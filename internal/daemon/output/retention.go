package output

import (
	"log/slog"
	"slices"
	"time"

	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
)

// tidyDelay lets a burst of exits share one pass over the records.
const tidyDelay = 250 * time.Millisecond

// Retention keeps the records and logs of a registry within the limits of its settings.
type Retention struct {
	r   *registry.Registry
	due bool // guarded by the registry's mutex
}

// diskUse is the space that a process's logs took when its output ended at measuredAt.
type diskUse struct {
	measured   bool
	size       int64
	measuredAt int64
}

const diskUses registry.Slot[diskUse] = "disk_use"

// Retain returns the retention of a registry that has yet to recover.
func Retain(r *registry.Registry) *Retention {
	k := &Retention{r: r}
	r.AddObserver(registry.Observer{
		Ended:     func(tx *registry.Tx, _ *registry.Process) { k.tidySoon(tx) },
		Recovered: k.tidySoon,
		Output: func(tx *registry.Tx, p *registry.Process, _ bool) {
			if p.OutputEnd-diskUses.Of(tx.View, p).measuredAt >= int64(r.Settings.Limits.AllLogs)/64 {
				k.tidySoon(tx)
			}
		},
	})
	return k
}

// Discard deletes those of the processes that are wholly over, with their logs, and returns them.
func (k *Retention) Discard(processes []*registry.Process) []*registry.Process {
	k.r.Update(func(tx *registry.Tx) {
		processes = slices.DeleteFunc(processes, func(p *registry.Process) bool { return p.Active() || p.Removed() })
		tx.Remove(processes...)
	})
	for _, p := range processes {
		for _, log := range logsOf(p) {
			if err := logfile.Remove(log); err != nil {
				slog.Error("cannot delete a log", "error", err)
			}
		}
	}
	return processes
}

func logsOf(p *registry.Process) []string {
	switch {
	case p.Log == "":
		return nil
	case p.Streams == proto.Separate:
		return []string{p.Log, p.StdoutLog()}
	default:
		return []string{p.Log}
	}
}

func (k *Retention) tidySoon(*registry.Tx) {
	if !k.due {
		k.due = true
		time.AfterFunc(tidyDelay, k.tidy)
	}
}

// tidy brings records and logs within their limits.
func (k *Retention) tidy() {
	if k.r.Context().Err() != nil {
		return
	}
	k.measure()
	var plan cuts
	k.r.Update(func(tx *registry.Tx) {
		plan = planCuts(tx.View, k.r.Settings.Limits)
		// A call may still be about to read what has only just ended.
		plan.discard = slices.DeleteFunc(plan.discard, func(p *registry.Process) bool {
			age := time.Since(p.Life.Ended)
			inUse := p.Awaited() || 0 <= age && age < tidyDelay
			if inUse {
				k.tidySoon(tx)
			}
			return inUse
		})
	})
	k.Discard(plan.discard)
	for p, size := range plan.shrink {
		if err := k.r.Keeper.Shrink(p.Log, size); err != nil {
			slog.Error("cannot shrink a log", "error", err)
		}
		k.r.View(func(v *registry.View) { diskUses.Of(v, p).measured = false })
	}
}

// measure finds the size of each log that has grown.
func (k *Retention) measure() {
	grown := registry.Get(k.r, func(v *registry.View) []*registry.Process {
		k.due = false
		return v.Where(func(p *registry.Process) bool {
			use := diskUses.Of(v, p)
			return !use.measured || use.measuredAt != p.OutputEnd
		})
	})
	for _, p := range grown {
		size := int64(0)
		for _, log := range logsOf(p) {
			size += logfile.Size(log)
		}
		k.r.View(func(v *registry.View) { *diskUses.Of(v, p) = diskUse{true, size, p.OutputEnd} })
	}
}
