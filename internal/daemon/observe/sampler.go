package observe

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
)

const (
	quickPeriod = 200 * time.Millisecond
	usualPeriod = time.Second
	// A tree rests once it has been idle for restAfter. It is then measured only
	// every restingPeriod, and only while something else keeps the sampler awake.
	restAfter     = 3 * time.Second
	restingPeriod = 5 * time.Second
)

// Sampler decides when each tree is measured. It samples trees that are at work, have
// a memory limit or are being looked at, and has no timer while all of them rest.
// A resting tree's output wakes it.
type Sampler struct {
	r       *registry.Registry
	ports   *Ports
	prompts *Prompts
	measure func(...*registry.Process)

	followers []Follower
	passing   sync.Mutex // one pass at a time

	// Guarded by the registry's mutex.
	trees   map[*registry.Process]bool
	viewers int
	viewed  time.Time
	timer   *time.Timer
	due     time.Time // of the timer; zero if it is not set
}

// A Follower is a policy that acts on the samples.
type Follower struct {
	// Awake says whether it needs passes though every tree rests.
	Awake func(v *registry.View) bool
	// Period may change the time between two samples of p. Zero is rest.
	Period func(v *registry.View, p *registry.Process, period time.Duration) time.Duration
	// Sampled comes after each pass, without the mutex.
	Sampled func()
}

func newSampler(r *registry.Registry, ports *Ports, prompts *Prompts, measure func(...*registry.Process)) *Sampler {
	s := &Sampler{r: r, ports: ports, prompts: prompts, measure: measure, trees: map[*registry.Process]bool{}}
	r.AddObserver(registry.Observer{
		Attach: func(tx *registry.Tx, run *registry.Run) {
			s.trees[run.Process] = true
			s.Wake(tx.View, quickPeriod)
		},
		Output: func(tx *registry.Tx, p *registry.Process, _ bool) {
			if m := meters.Of(tx.View, p); m.resting {
				m.resting, m.printed = false, time.Now()
				s.Wake(tx.View, quickPeriod)
			}
		},
	})
	return s
}

// Follow adds a follower. Call it before the registry recovers.
func (s *Sampler) Follow(f Follower) { s.followers = append(s.followers, f) }

// AddViewer keeps usage, ports and prompts of every tree fresh until done is called.
func (s *Sampler) AddViewer() (done func()) {
	s.r.View(func(v *registry.View) {
		s.viewers++
		s.Wake(v, 0)
	})
	return func() { s.r.View(func(*registry.View) { s.viewers-- }) }
}

// Wake makes sure of a pass within the given time.
func (s *Sampler) Wake(_ *registry.View, within time.Duration) {
	due := time.Now().Add(within)
	if s.r.Context().Err() != nil || !s.due.IsZero() && !due.Before(s.due) {
		return
	}
	if s.due = due; s.timer == nil {
		s.timer = time.AfterFunc(within, s.pass)
	} else {
		s.timer.Reset(within)
	}
}

// period returns the time between two samples of p, or zero if it rests.
func (s *Sampler) period(v *registry.View, p *registry.Process) (period time.Duration) {
	m := meters.Of(v, p)
	switch idle := min(time.Since(m.active), time.Since(m.printed)); {
	case p.MemoryLimit > 0, m.measured.IsZero() && time.Since(p.Life.Started) < restAfter:
		return quickPeriod
	case time.Since(p.Life.Started) < restAfter && m.memory >= idleMemory<<4:
		period = quickPeriod // a short job's peak would fall between two seconds
	case idle < restAfter, s.viewers > 0:
		period = usualPeriod
	}
	for _, f := range s.followers {
		period = f.Period(v, p, period)
	}
	return period
}

func (s *Sampler) pass() {
	s.passing.Lock()
	defer s.passing.Unlock()
	if s.r.Context().Err() != nil {
		return
	}
	var due, viewed []*registry.Process
	s.r.View(func(v *registry.View) {
		s.due = time.Time{}
		maps.DeleteFunc(s.trees, func(p *registry.Process, _ bool) bool { return !p.HasTree() })
		// Those that are nearly due come along, so that trees share their passes.
		soon := time.Now().Add(quickPeriod / 2)
		for p := range s.trees {
			if soon.Sub(meters.Of(v, p).measured) >= cmp.Or(s.period(v, p), restingPeriod) {
				due = append(due, p)
			}
		}
		if s.viewers > 0 && soon.Sub(s.viewed) >= usualPeriod {
			viewed, s.viewed = withTrees(v), time.Now()
		}
	})
	if len(due) > 0 {
		s.measure(due...)
	}
	if len(viewed) > 0 {
		s.ports.Refresh()
		s.prompts.LookAtStalest(viewed)
	}
	for _, f := range s.followers {
		f.Sampled()
	}
	for _, p := range registry.Get(s.r, s.planNextPass) {
		s.r.WatchLog(p.Log, output.End(p.Log))
	}
}

// planNextPass sets the timer if anything needs it, and returns the processes that have just come to rest.
func (s *Sampler) planNextPass(v *registry.View) (rested []*registry.Process) {
	if s.viewers > 0 || slices.ContainsFunc(s.followers, func(f Follower) bool { return f.Awake(v) }) {
		s.Wake(v, usualPeriod)
	}
	for p := range s.trees {
		if !p.HasTree() {
			continue
		}
		m, period := meters.Of(v, p), s.period(v, p)
		if period > 0 {
			s.Wake(v, max(quickPeriod, period-time.Since(m.measured)))
		} else if !m.resting && p.Log != "" {
			rested = append(rested, p)
		}
		m.resting = period == 0
	}
	return rested
}
