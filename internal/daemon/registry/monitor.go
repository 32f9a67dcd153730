package registry

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/match"
)

const (
	defaultCooldown = time.Second
	maxBatch        = 50   // lines in one event
	maxEventLine    = 1024 // bytes of each
	maxRecent       = 20   // lines in a monitor's status
)

// monitor turns a process's matching lines into events. The exported fields are
// stored whenever a line has matched, so a new daemon finds no match twice.
type monitor struct {
	api.MonitorSpec
	Owner   string   `json:"owner"`
	Cursor  int64    `json:"cursor"`
	Total   int      `json:"total,omitempty"`
	Dropped int      `json:"dropped,omitempty"`
	Recent  []string `json:"recent,omitempty"`
	Batch   batch    `json:"batch,omitzero"`

	stop context.CancelFunc

	scanning sync.Mutex
	pattern  *match.Pattern // guarded by scanning
}

// batch is the matches that wait for the cooldown to end.
type batch struct {
	Lines   []api.Line `json:"lines,omitempty"`
	Dropped int        `json:"dropped,omitempty"`
	Lost    int64      `json:"lost,omitempty"` // bytes rotated away before they were searched
	Since   time.Time  `json:"since,omitzero"`
}

func (m *monitor) retired() bool { return m.MaxEvents > 0 && m.Total >= m.MaxEvents }

func (m *monitor) cooldown() time.Duration {
	if m.CooldownMS == nil {
		return defaultCooldown
	}
	return api.Seconds(float64(*m.CooldownMS) / 1000).Std()
}

func (m *monitor) status(mine bool) api.MonitorStatus {
	return api.MonitorStatus{MonitorSpec: m.MonitorSpec, Owner: m.Owner, Mine: mine, Retired: m.retired(),
		Total: m.Total, Dropped: m.Dropped, Recent: slices.Clone(m.Recent)}
}

func (r *Registry) validateMonitor(spec *api.MonitorSpec) error {
	switch {
	case spec == nil:
		return nil
	case spec.Filter == "":
		return invalid("a monitor needs a filter; give a regular expression such as ERROR|panic")
	case spec.CooldownMS != nil && *spec.CooldownMS < 0 || spec.MaxEvents < 0:
		return invalid("a monitor's cooldown_ms and max_events can't be negative; leave them out for the default")
	}
	_, err := r.compile("the monitor's filter", spec.Filter)
	return err
}

// Monitor arms or removes the caller's monitor on a process. It matches lines from now on.
func (r *Registry) Monitor(_ context.Context, caller api.Caller, req api.MonitorRequest) (api.Result, error) {
	c := r.begin(caller, 0)
	p, err := r.findLogged(caller, req.Name)
	if err == nil && !req.Off {
		err = r.validateMonitor(&req.MonitorSpec)
	}
	if err != nil {
		return api.Result{}, err
	}
	s := r.see(p, caller.Lease)
	from := s.log.End
	if unfinished, _ := s.log.LastLine(); unfinished != "" {
		from, _ = s.tail(1) // it was readable a moment ago
	}
	s.close()

	r.lock()
	switch {
	case len(r.retried(caller.Request)) > 0:
	case req.Off:
		r.disarm(p, caller.Lease)
	case p.ended():
		err = api.Errorf(api.Conflict, "%q has ended (%s), so nothing more will match; search its output with a filter instead", p.Name, p.Life.Exit)
	default:
		r.remember(p, request{ID: caller.Request})
		r.arm(p, caller, req.MonitorSpec, from)
	}
	r.touch(p)
	r.unlock()
	if err != nil {
		return api.Result{}, err
	}
	return c.result(p, "", showNothing)
}

func (r *Registry) arm(p *process, c api.Caller, spec api.MonitorSpec, from int64) {
	if old := p.Monitors[c.Lease]; old != nil {
		r.flush(p, old)
	}
	r.disarm(p, c.Lease)
	if p.Monitors == nil {
		p.Monitors = map[string]*monitor{}
	}
	m := &monitor{MonitorSpec: spec, Owner: c.Owner, Cursor: from}
	p.Monitors[c.Lease] = m
	if p.Current.PID != 0 {
		r.follow(p.run, m)
	}
}

func (r *Registry) disarm(p *process, lease string) {
	if m := p.Monitors[lease]; m != nil && m.stop != nil {
		m.stop()
	}
	delete(p.Monitors, lease)
}

// follow searches a run's output as it comes, until the run or the monitor ends.
func (r *Registry) follow(run *Run, m *monitor) {
	ctx, cancel := context.WithCancel(run.ctx)
	m.stop = cancel
	r.background(func() {
		defer cancel()
		p := run.p
		w := r.newWaiter(p)
		defer w.close()
		for {
			end := r.scan(p, m, false)
			r.lock()
			due := forever
			if time.Since(m.Batch.Since) < 0 {
				m.Batch.Since = time.Now() // the clock was set back since it was stored
			}
			if waited := time.Since(m.Batch.Since); !m.Batch.Since.IsZero() {
				due = m.cooldown() - waited
			}
			if due <= 0 || m.retired() {
				r.flush(p, m)
				due = forever
			}
			retired := m.retired()
			r.unlock()
			if retired {
				return
			}
			w.watch(p.log, end)
			if w.sleep(ctx, due) != nil {
				return
			}
		}
	})
}

// scan adds the new matches to the monitor's batch, and returns how far the log goes.
func (r *Registry) scan(p *process, m *monitor, final bool) int64 {
	m.scanning.Lock()
	defer m.scanning.Unlock()
	s := r.see(p, "")
	defer s.close()
	s.log.Final = final
	r.lock()
	from, room, retired := m.Cursor, m.MaxEvents-m.Total, m.retired()
	r.unlock()
	if m.pattern == nil {
		m.pattern, _ = match.Compile(m.Filter) // it compiled when it was armed
	}
	if retired || from >= s.log.End {
		return s.log.End
	}

	var lines []api.Line
	count := 0
	next, lost, err := s.log.Scan(from, digest.Query{Pattern: m.pattern, Exclude: m.Exclude}, func(line digest.Line) bool {
		if len(lines) == 2*maxBatch {
			lines = slices.Delete(lines, 0, maxBatch)
		}
		lines = append(lines, api.Line{Cursor: line.Start, Text: digest.Clip(line.Text, maxEventLine)})
		count++
		return m.MaxEvents == 0 || count < room
	})
	if err != nil {
		return s.log.End // the next output tries again
	}
	r.lock()
	defer r.unlock()
	m.Cursor = next
	if count > 0 || lost > 0 {
		m.gather(lines, count, lost)
		r.touch(p)
	}
	return s.log.End
}

// gather adds count matches, of which lines are the last.
func (m *monitor) gather(lines []api.Line, count int, lost int64) {
	b := &m.Batch
	if b.Since.IsZero() {
		b.Since = time.Now()
	}
	offered := len(b.Lines) + count
	b.Lines = last(append(b.Lines, lines...), maxBatch)
	b.Dropped, b.Lost = b.Dropped+offered-len(b.Lines), b.Lost+lost
	m.Total, m.Dropped = m.Total+count, m.Dropped+offered-len(b.Lines)
	for _, line := range last(lines, maxRecent) {
		m.Recent = append(m.Recent, line.Text)
	}
	m.Recent = last(m.Recent, maxRecent)
}

func last[T any](items []T, n int) []T { return slices.Clone(items[max(0, len(items)-n):]) }

// flush makes an event of the monitor's batch, unless someone has asked for the
// process to stop: what it prints on the way out is no news to them.
func (r *Registry) flush(p *process, m *monitor) {
	b := m.Batch
	if b.Since.IsZero() {
		return
	}
	m.Batch = batch{}
	r.save(p)
	if stop := p.Life.Stop; stop != nil && slices.Contains([]api.Reason{api.ReasonRequested, api.ReasonLeaseEnded, api.ReasonShutdown}, stop.Reason) {
		return
	}
	event := api.Event{Type: api.EventMatch, Lines: b.Lines, Dropped: b.Dropped, Total: m.Total, Lost: b.Lost, Retired: m.retired()}
	event.Message = matchMessage(event)
	for lease, armed := range p.Monitors {
		if armed != m {
			continue
		}
		leases := []string{lease}
		if lease == "" {
			leases = r.concerned(p) // a person's monitor speaks to whoever has the process
		}
		r.publishAbout(p, event, leases)
	}
}

func matchMessage(e api.Event) string {
	message := fmt.Sprintf("matched its monitor (%d new, %d in all", len(e.Lines)+e.Dropped, e.Total)
	if e.Dropped > 0 {
		message += fmt.Sprintf(", %d older dropped", e.Dropped)
	}
	if e.Lost > 0 {
		message += fmt.Sprintf(", %d bytes gone before they were searched", e.Lost)
	}
	if e.Retired {
		message += ", now retired"
	}
	return message + ")"
}

// drainMonitors searches the last of a run's output, and flushes what has matched.
func (r *Registry) drainMonitors(run *Run) {
	p := run.p
	r.lock()
	var monitors []*monitor
	for _, m := range p.Monitors {
		monitors = append(monitors, m)
	}
	r.unlock()
	for _, m := range monitors {
		r.scan(p, m, true)
		r.lock()
		r.flush(p, m)
		r.unlock()
	}
}
