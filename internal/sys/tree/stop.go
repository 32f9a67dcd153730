package tree

import (
	"sync"
	"time"
)

const (
	// killPatience is how long a stop goes on sending KILL before it names survivors.
	killPatience = 5 * time.Second
	// afterMain is how long the rest have to end unasked once the main process has. In
	// that time its shell passes on its exit code, and a pipeline its last lines.
	afterMain = 100 * time.Millisecond
	// restGrace is how long they then have between the signal and KILL.
	restGrace = time.Second
)

// Exits wake a stop. It also looks after these pauses, for those that the system doesn't report to us.
const firstPause, longestPause = 2 * time.Millisecond, 100 * time.Millisecond

// Status is how a process ended: by a signal if there is one, else with a code.
type Status struct {
	Code   int
	Signal Signal
}

// Observer hears what happens to a tree. Its methods must not block.
type Observer interface {
	// Exited is called once, when the first process has ended.
	Exited(Status)
	// Changed is called when another member has ended.
	Changed()
}

// Tree is a run's processes, as a Tracker knows them.
type Tree struct {
	Root
	// MainFirst has a stop signal only the main process, and the rest once that has ended. Set it before any stop.
	MainFirst bool

	observer Observer
	tracking // the system's part

	mu         sync.Mutex
	exited     bool
	change     chan struct{} // made by a stop that waits, and closed by the next exit
	stops      int           // in progress
	fullStops  int           // those of them that spare nothing
	lastSignal Signal
}

// census is the result of looking at a tree.
type census struct {
	live, spared []int
	// unsettled says that members came and went too fast to prove the tree empty.
	unsettled bool
}

func (c census) empty() bool { return len(c.live) == 0 && !c.unsettled }

// Leftovers returns a tree's live members, and whether it is certainly empty.
func (t *Tracker) Leftovers(tr *Tree) (pids []int, empty bool) {
	c := t.sweep(tr, "", sparing{})
	return c.live, c.empty()
}

// Stop sends sig to a tree, then after grace KILL until it is empty, and returns
// as soon as it is. A stop that joins another doesn't repeat the first signal,
// but keeps its own deadline.
//
// It leaves alone the members named in spare, with their descendants, if they
// have detached or the first process had already exited. A name is a program's
// name, or the last part of a Java main class.
func (t *Tracker) Stop(tr *Tree, sig Signal, grace time.Duration, spare []string) Outcome {
	if sig == Kill || grace <= 0 {
		sig, grace = Kill, 0
	}
	rule, joined := tr.beginStop(spare)
	defer tr.endStop(spare)
	killAt := time.Now().Add(grace)
	if joined {
		sig = ""
	} else if tr.MainFirst && sig != Kill {
		killAt = t.stopMain(tr, sig, rule, killAt)
	}
	var giveUpAt time.Time
	for pause := firstPause; ; pause, sig = min(2*pause, longestPause), "" {
		wait := min(pause, time.Until(killAt))
		if wait <= 0 {
			if sig, wait = Kill, pause; giveUpAt.IsZero() {
				giveUpAt = time.Now().Add(killPatience)
			}
		}
		change := tr.nextChange()
		late := sig == Kill && time.Now().After(giveUpAt)
		if c := t.sweep(tr, sig, rule); c.empty() || late {
			tr.mu.Lock()
			defer tr.mu.Unlock()
			return Outcome{Signal: tr.lastSignal, Survivors: c.live, Spared: c.spared}
		}
		select {
		case <-change:
		case <-time.After(wait):
		}
	}
}

// A mainStep signals some processes, and is done when they have ended.
type mainStep struct {
	signal func()
	done   func() bool
}

// stopMain signals a tree's main process and waits for its end. It returns when the rest are to be killed.
func (t *Tracker) stopMain(tr *Tree, sig Signal, rule sparing, killAt time.Time) time.Time {
	steps := t.mainSteps(tr, sig)
	if steps == nil {
		return killAt
	}
	tr.sent(sig)
	for _, step := range steps {
		step.signal()
		tr.await(killAt, step.done)
	}
	fromNow := func(d time.Duration) time.Time { return time.Now().Add(min(d, time.Until(killAt))) }
	tr.await(fromNow(afterMain), func() bool { return t.sweep(tr, "", rule).empty() })
	return fromNow(restGrace)
}

// await returns once done does, or at the deadline.
func (tr *Tree) await(deadline time.Time, done func() bool) {
	for pause := firstPause; time.Now().Before(deadline); pause = min(2*pause, longestPause) {
		change := tr.nextChange()
		if done() {
			return
		}
		select {
		case <-change:
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
}

func (tr *Tree) beginStop(spare []string) (rule sparing, joined bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	joined = tr.fullStops > 0 || (tr.stops > 0 && len(spare) > 0)
	if tr.stops++; len(spare) == 0 {
		tr.fullStops++
	}
	return sparing{names: spare, attachedToo: tr.exited}, joined
}

func (tr *Tree) endStop(spare []string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.stops--; len(spare) == 0 {
		tr.fullStops--
	}
	if tr.stops == 0 {
		tr.lastSignal = ""
	}
}

// sent records that a stop's signal reached a member.
func (tr *Tree) sent(sig Signal) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.lastSignal != Kill {
		tr.lastSignal = sig
	}
}

func (tr *Tree) nextChange() <-chan struct{} {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.change == nil {
		tr.change = make(chan struct{})
	}
	return tr.change
}

// ended reports a member's end; status is nil unless it was the first process.
func (tr *Tree) ended(status *Status) {
	tr.mu.Lock()
	tr.exited = tr.exited || status != nil
	if tr.change != nil {
		close(tr.change)
		tr.change = nil
	}
	tr.mu.Unlock()
	switch {
	case tr.observer == nil:
	case status != nil:
		tr.observer.Exited(*status)
	default:
		tr.observer.Changed()
	}
}

// StopAll stops trees side by side, with TERM and after grace KILL, and returns the survivors.
func (t *Tracker) StopAll(trees []*Tree, grace time.Duration) []int {
	var stops sync.WaitGroup
	outcomes := make([]Outcome, len(trees))
	for i, tr := range trees {
		stops.Go(func() { outcomes[i] = t.Stop(tr, Term, grace, nil) })
	}
	stops.Wait()
	var survivors []int
	for _, outcome := range outcomes {
		survivors = append(survivors, outcome.Survivors...)
	}
	return survivors
}
