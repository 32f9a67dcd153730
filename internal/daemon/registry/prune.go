package registry

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/logfile"
)

// tidyDelay lets a burst of exits share one pass over the records.
const tidyDelay = 250 * time.Millisecond

// Prune deletes ended processes and their logs. It ends their leftovers first, and
// keeps a process whose leftovers are spared.
func (r *Registry) Prune(ctx context.Context, c api.Caller, req api.PruneRequest) (api.ListResult, error) {
	res := api.ListResult{Processes: []api.Process{}}
	r.lock()
	ended := r.where(func(p *process) bool {
		return p.ended() && r.inList(c, api.ListRequest{All: true, Everywhere: req.Everywhere}, p) && (len(p.held) > 0 || !p.Life.Tree)
	})
	for _, p := range ended {
		if p.active() {
			r.step(p, lifecycle.StopRequested{})
		}
	}
	r.unlock()
	if err := r.awaitStops(ctx, ended); err != nil {
		return res, err
	}
	for _, p := range r.discard(ended) {
		r.lock()
		res.Processes = append(res.Processes, r.view(p, c.Lease))
		r.unlock()
	}
	return res, nil
}

// discard deletes those of the processes that are wholly over, and returns them.
func (r *Registry) discard(processes []*process) []*process {
	r.lock()
	processes = slices.DeleteFunc(processes, func(p *process) bool { return p.active() || p.removed })
	r.remove(processes...)
	r.unlock()
	for _, p := range processes {
		for _, log := range p.logs() {
			if err := logfile.Remove(log); err != nil {
				slog.Error("cannot delete a log", "error", err)
			}
		}
	}
	return processes
}

func (p *process) logs() []string {
	if p.Streams == keeper.Separate {
		return []string{p.log, p.stdoutLog()}
	}
	return []string{p.log}
}

func (r *Registry) tidySoon() {
	if r.tidying == nil {
		r.tidying = time.AfterFunc(tidyDelay, r.tidy)
	}
}

// grew checks the limit on all logs when p's has gained a noticeable share of it.
func (r *Registry) grew(p *process, end int64) {
	if end-p.measuredAt >= int64(r.Settings.Limits.AllLogs)/64 {
		r.tidySoon()
	}
}

// tidy deletes the oldest ended processes that are past the limits on records and logs.
func (r *Registry) tidy() {
	r.lock()
	r.tidying = nil
	grown := r.where(func(p *process) bool { return p.log != "" && (p.measuredAt != p.activity.end || p.logSize < 0) })
	r.unlock()
	for _, p := range grown {
		size := int64(0)
		for _, log := range p.logs() {
			size += logfile.Size(log)
		}
		r.lock()
		p.logSize, p.measuredAt = size, p.activity.end
		r.unlock()
	}

	r.lock()
	limits, total := r.Settings.Limits, int64(0)
	for _, p := range r.all {
		total += max(0, p.logSize)
	}
	ended := r.where(func(p *process) bool { return !p.active() })
	slices.SortStableFunc(ended, func(a, b *process) int { return a.Life.Ended.Compare(b.Life.Ended) })
	past := 0
	for ; past < len(ended); past++ {
		oldest := ended[past]
		if len(ended)-past <= limits.Ended && total <= int64(limits.AllLogs) && time.Since(oldest.Life.Ended) <= limits.EndedAge.Std() {
			break
		}
		total -= max(0, oldest.logSize)
	}
	// A call may still be about to read what has only just ended.
	due := slices.DeleteFunc(slices.Clone(ended[:past]), func(p *process) bool {
		age := time.Since(p.Life.Ended)
		return len(p.waiters) > 0 || 0 <= age && age < tidyDelay
	})
	if len(due) < past {
		r.tidySoon()
	}
	r.unlock()
	r.discard(due)
}
