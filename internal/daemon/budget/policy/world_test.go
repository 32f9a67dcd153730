package policy

import (
	"slices"
	"strconv"
	"time"
)

const (
	mb   = 1 << 20
	tick = 250 * time.Millisecond
)

var epoch = time.Unix(1_000_000, 0)

// A task is a played job: what the policy is told of it, and what it really does.
type task struct {
	Job
	arrives time.Duration
	really  Need
	// A child is started halfway through its parent's work, and the parent idles until it has ended.
	parent, child *task

	done                    time.Duration
	arrived, started, ended time.Time
	refused                 bool
}

func (t *task) blocked() bool {
	return t.child != nil && !t.child.arrived.IsZero() && t.child.ended.IsZero()
}

// world runs tasks on virtual time. Those that want more cores than there are share them.
type world struct {
	State
	tasks []*task
	of    map[*Job]*task
	// check, if set, is called after each plan has been carried out.
	check func(plan map[*Job]Decision)
}

func newWorld(memory int64, cores float64) *world {
	return &world{of: map[*Job]*task{}, State: State{
		Now: epoch, Limits: Limits{memory, cores}, Machine: Limits{1 << 50, cores}, Widths: map[string]int{}, Served: map[string]time.Time{},
	}}
}

// add adds a job that has run before.
func (w *world) add(party string, arrives time.Duration, need Need) *task {
	t := &task{arrives: arrives, really: need, Job: Job{ID: strconv.Itoa(len(w.tasks)), Party: party, Need: need, Heavy: w.Limits.Heavy(need)}}
	w.tasks, w.of[&t.Job] = append(w.tasks, t), t
	return t
}

func (t *task) forget() *task {
	t.Need, t.Heavy = Need{}, false
	return t
}

// run returns whether every task has ended within the limit.
func (w *world) run(limit time.Duration) bool {
	for ; w.Now.Sub(epoch) <= limit; w.work() {
		w.arrive()
		w.admit()
		if !slices.ContainsFunc(w.tasks, func(t *task) bool { return t.ended.IsZero() && !t.Endless }) {
			return true
		}
	}
	return false
}

func (w *world) arrive() {
	for _, t := range w.tasks {
		due := w.Now.Sub(epoch) >= t.arrives
		if t.parent != nil {
			if due = t.parent.done >= t.parent.really.Time/2; t.parent.refused {
				t.ended, t.refused = w.Now, true
			}
		}
		if due && t.arrived.IsZero() {
			t.arrived, t.Since, w.Waiting = w.Now, w.Now, append(w.Waiting, &t.Job)
			for p := t.parent; p != nil; p = p.parent {
				t.Ancestors = append(t.Ancestors, p.ID)
			}
		}
	}
}

func (w *world) admit() {
	plan := Plan(&w.State)
	w.Waiting = slices.DeleteFunc(w.Waiting, func(j *Job) bool {
		switch t := w.of[j]; plan[j].Obstacle {
		case None:
			t.started, j.Since, j.Active, w.Running = w.Now, w.Now, w.Now, append(w.Running, j)
		case Deadlock:
			t.ended, t.refused = w.Now, true
		default:
			return false
		}
		return true
	})
	if w.check != nil {
		w.check(plan)
	}
}

func (w *world) work() {
	w.Now = w.Now.Add(tick)
	var wanted float64
	for _, j := range w.Running {
		if j.Memory, j.Cores = w.of[j].really.Memory, 0; !w.of[j].blocked() {
			j.Cores, j.Active = w.of[j].really.Cores, w.Now
			wanted += j.Cores
		}
	}
	w.Running = slices.DeleteFunc(w.Running, func(j *Job) bool {
		t := w.of[j]
		if !t.blocked() {
			t.done += time.Duration(float64(tick) / max(1, wanted/w.Machine.Cores))
		}
		if t.done < t.really.Time || t.Endless || t.child != nil && t.child.ended.IsZero() {
			return false
		}
		t.ended, w.Served[j.Party] = w.Now, w.Now
		return true
	})
}

func (t *task) waited() time.Duration { return t.started.Sub(t.arrived) }

// order returns the parties of the tasks, in the order in which those started.
func (w *world) order() (parties string) {
	for _, t := range slices.SortedStableFunc(slices.Values(w.tasks), func(a, b *task) int { return a.started.Compare(b.started) }) {
		parties += t.Party
	}
	return parties
}
