package observe

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/match"
)

const (
	defaultCooldown = time.Second
	maxRecent       = 20 // lines in a monitor's status
)

// Monitors turns the lines that match a process's monitors into events.
type Monitors struct{ r *registry.Registry }

func newMonitors(r *registry.Registry) *Monitors {
	o := &Monitors{r}
	r.AddObserver(registry.Observer{Exiting: o.drain, Describe: describeMonitors, Attach: func(tx *registry.Tx, run *registry.Run) {
		for _, m := range run.Process.Monitors {
			tx.Go(func() { o.follow(run, m) })
		}
	}})
	return o
}

// Arm gives the caller a monitor that matches from a cursor on, in place of any that it has.
func (o *Monitors) Arm(tx *registry.Tx, p *registry.Process, c api.Caller, spec api.MonitorSpec, from int64) {
	if old := p.Monitors[c.Lease]; old != nil {
		flush(tx, p, old)
	}
	if p.Monitors == nil {
		p.Monitors = map[string]*registry.Monitor{}
	}
	m := &registry.Monitor{MonitorSpec: spec, Owner: c.Owner, Cursor: from}
	p.Monitors[c.Lease] = m
	tx.Touch(p)
	if run := p.Run; p.Current.PID != 0 {
		tx.Go(func() { o.follow(run, m) })
	}
}

func describeMonitors(_ *registry.View, p *registry.Process, lease string, out *api.Process) {
	if len(p.Monitors) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(p.Monitors)) {
		m := p.Monitors[key]
		out.Monitors = append(out.Monitors, api.MonitorStatus{MonitorSpec: m.MonitorSpec, Owner: m.Owner, Mine: key == lease,
			Retired: retired(m), Total: m.Total, Dropped: m.Dropped, Recent: slices.Clone(m.Recent)})
	}
}

func retired(m *registry.Monitor) bool { return m.MaxEvents > 0 && m.Total >= m.MaxEvents }

func cooldown(m *registry.Monitor) time.Duration {
	if m.CooldownMS == nil {
		return defaultCooldown
	}
	return api.Seconds(float64(*m.CooldownMS) / 1000).Std()
}

// armedBy returns whose monitor m is. A lease that takes over another gets its monitors.
func armedBy(_ *registry.View, p *registry.Process, m *registry.Monitor) (lease string, armed bool) {
	for lease, other := range p.Monitors {
		if other == m {
			return lease, true
		}
	}
	return "", false
}

// follow searches a run's output as it comes, until the run or the monitor ends.
func (o *Monitors) follow(run *registry.Run, m *registry.Monitor) {
	p := run.Process
	pattern, _ := match.Compile(m.Filter) // it compiled when it was armed
	_ = output.Follow(run.Context(), o.r, p, "", func(s *output.Snapshot) (due time.Duration, done error) {
		o.scan(s, m, pattern, false)
		o.r.Update(func(tx *registry.Tx) {
			if _, armed := armedBy(tx.View, p, m); !armed || retired(m) {
				done = output.ErrDone
			}
			if time.Since(m.Batch.Since) < 0 {
				m.Batch.Since = time.Now() // the clock was set back since it was stored
			}
			if due = cooldown(m) - time.Since(m.Batch.Since); due <= 0 || done != nil {
				flush(tx, p, m)
			}
		})
		return due, done
	})
}

// drain searches the last of a run's output. Matches come before the exit, so that
// whoever the exit wakes is given them too.
func (o *Monitors) drain(run *registry.Run, _ *lifecycle.Exited) {
	p := run.Process
	for _, m := range registry.Get(o.r, func(*registry.View) []*registry.Monitor { return slices.Collect(maps.Values(p.Monitors)) }) {
		pattern, _ := match.Compile(m.Filter) // it compiled when it was armed
		s := output.Open(o.r, p, "")
		o.scan(s, m, pattern, true)
		s.Close()
		o.r.Update(func(tx *registry.Tx) { flush(tx, p, m) })
	}
}

// scan adds a snapshot's new matches to the monitor's batch. If another scan gets
// there first, this one starts again from where that ended.
func (o *Monitors) scan(s *output.Snapshot, m *registry.Monitor, pattern *match.Pattern, final bool) {
	log := s.Log
	log.Final = final
	for overtaken := true; overtaken; {
		var from int64
		var room int
		o.r.View(func(*registry.View) { from, room = m.Cursor, cmp.Or(m.MaxEvents, math.MaxInt)-m.Total })
		if room <= 0 || from >= log.End {
			return
		}
		var lines []api.Line
		count := 0
		next, lost, err := log.Scan(from, digest.Query{Pattern: pattern, Exclude: m.Exclude}, func(line digest.Line) bool {
			if len(lines) == 2*events.MaxLines {
				lines = slices.Delete(lines, 0, events.MaxLines)
			}
			lines = append(lines, api.Line{Cursor: line.Start, Text: digest.Clip(line.Text, events.MaxLineBytes)})
			count++
			return count < room
		})
		if err != nil {
			return // the next output tries again
		}
		o.r.Update(func(tx *registry.Tx) {
			if overtaken = m.Cursor != from; overtaken {
				return
			}
			if m.Cursor = next; count > 0 || lost > 0 {
				gather(m, lines, count, lost)
				tx.Touch(s.Of)
			}
		})
	}
}

// gather adds count matches, of which lines are the last.
func gather(m *registry.Monitor, lines []api.Line, count int, lost int64) {
	b := &m.Batch
	if b.Since.IsZero() {
		b.Since = time.Now()
	}
	offered := len(b.Lines) + count
	b.Lines = events.Newest(append(b.Lines, lines...), events.MaxLines)
	b.Dropped, b.Lost = b.Dropped+offered-len(b.Lines), b.Lost+lost
	m.Total, m.Dropped = m.Total+count, m.Dropped+offered-len(b.Lines)
	for _, line := range events.Newest(lines, maxRecent) {
		m.Recent = append(m.Recent, line.Text)
	}
	m.Recent = events.Newest(m.Recent, maxRecent)
}

// flush makes an event of the monitor's batch, unless someone has asked for the
// process to stop: what it prints on the way out is no news to them.
func flush(tx *registry.Tx, p *registry.Process, m *registry.Monitor) {
	b := m.Batch
	lease, armed := armedBy(tx.View, p, m)
	if b.Since.IsZero() || !armed {
		return
	}
	m.Batch = registry.Matches{}
	tx.Save(p)
	if stop := p.Life.Stop; stop != nil && slices.Contains([]api.Reason{api.ReasonRequested, api.ReasonLeaseEnded, api.ReasonShutdown}, stop.Reason) {
		return
	}
	event := api.Event{Type: api.EventMatch, Lines: b.Lines, Dropped: b.Dropped, Total: m.Total, Lost: b.Lost, Retired: retired(m)}
	event.Message = events.MatchMessage(event)
	leases := []string{lease}
	if lease == "" {
		leases = p.Concerned() // a person's monitor speaks to whoever has the process
	}
	tx.PublishAbout(p, event, leases)
}
