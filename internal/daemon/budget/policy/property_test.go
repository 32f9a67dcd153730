package policy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// randomWorld mixes known and unknown jobs of all sizes, servers, the person's jobs, queues and nested commands.
func randomWorld(random *rand.Rand) *world {
	w := newWorld(int64(500+random.IntN(3000))*mb, float64(1+random.IntN(8)))
	w.Widths["wide"] = 2
	queues, nesting := []string{"", "", "", "db", "gpu", "wide"}, 0.2
	if random.IntN(4) == 0 { // a world in which queues form circles
		queues, nesting = queues[3:], 0.7
	}
	var add func(depth int) *task
	add = func(depth int) *task {
		need := Need{Memory: int64(random.IntN(1500)) * mb, Cores: w.Limits.Cores * random.Float64(), Time: time.Duration(1+random.IntN(12)) * time.Second}
		if random.IntN(5) == 0 {
			need.Memory, need.Cores = mb, 0.01
		}
		t := w.add(string(rune('a'+random.IntN(4))), time.Duration(random.IntN(20))*time.Second, need)
		t.Queue = queues[random.IntN(len(queues))]
		switch kind := random.IntN(12); {
		case kind == 0:
			t.forget()
		case kind == 1:
			t.Exempt = true
		case kind == 2 && depth == 0:
			t.Exempt, t.Endless, t.Queue = true, true, ""
		case kind == 3:
			t.Need.Time = 0 // declared, and never run
		case kind == 4:
			t.really.Time *= 2
		}
		if !t.Endless && depth < 2 && random.Float64() < nesting {
			t.child = add(depth + 1)
			t.child.parent = t
		}
		return t
	}
	for range 2 + random.IntN(12) {
		add(0)
	}
	return w
}

// violation returns the first promise that the plan which was just carried out has broken.
func (w *world) violation(plan map[*Job]Decision) error {
	for j, d := range plan {
		t := w.of[j]
		switch {
		case d.Obstacle == None:
			if err := w.wrongStart(t); err != nil {
				return err
			}
		case j.Queue == "" && (!j.Heavy || j.Exempt):
			return fmt.Errorf("job %s is light, unknown or exempt, and waits", j.ID)
		case slices.Contains(j.Ancestors, d.Behind.ID):
			return fmt.Errorf("job %s waits for its own ancestor", j.ID)
		case d.Obstacle == Deadlock && t.parent == nil:
			return fmt.Errorf("job %s has no parent, and was refused", j.ID)
		case d.Obstacle != Deadlock && !slices.ContainsFunc(w.Running, func(r *Job) bool { return !r.Endless }):
			return fmt.Errorf("job %s waits while no job runs", j.ID)
		}
	}
	return nil
}

func (w *world) wrongStart(t *task) error {
	var inQueue, others int
	memory := t.Need.Memory
	for _, r := range unrelated(w.Running, &t.Job) {
		if r == &t.Job {
			continue
		}
		if r.Queue == t.Queue && w.of[r].parent == nil {
			inQueue++
		}
		if r.Heavy && !r.Endless {
			memory, others = memory+r.Need.Memory, others+1
		}
	}
	switch {
	case t.Queue != "" && inQueue >= w.Width(t.Queue):
		return fmt.Errorf("job %s has overfilled the queue %s", t.ID, t.Queue)
	case t.parent != nil:
		return nil // it may have had to start, so that its parent can end
	case t.Heavy && !t.Exempt && others > 0 && memory > w.Limits.Memory:
		return fmt.Errorf("job %s has brought the memory to %d MB, of %d", t.ID, memory/mb, w.Limits.Memory/mb)
	case t.Queue != "" && w.Width(t.Queue) == 1 && slices.ContainsFunc(w.Waiting, func(j *Job) bool { return j.Queue == t.Queue && j.Since.Before(t.arrived) }):
		return fmt.Errorf("job %s has jumped the queue %s", t.ID, t.Queue)
	}
	return nil
}

func TestEveryJobEndsAndNoPromiseIsBroken(t *testing.T) {
	var held, refused int
	for seed := range uint64(400) {
		w := randomWorld(rand.New(rand.NewPCG(seed, 17)))
		w.check = func(plan map[*Job]Decision) {
			if err := w.violation(plan); err != nil {
				t.Fatalf("seed %d, after %v: %v", seed, w.Now.Sub(epoch), err)
			}
		}
		// This is less than the patience with an idle job, so that running out of that can't hide a deadlock.
		stillFor := time.Duration(0)
		for limit := time.Second; !w.run(limit); limit += time.Second {
			if stillFor += time.Second; slices.ContainsFunc(w.Running, func(r *Job) bool { return !r.Endless && !w.of[r].blocked() }) || len(w.Waiting) == 0 {
				stillFor = 0
			}
			if stillFor > 20*time.Second || limit > time.Hour {
				t.Fatalf("seed %d: after %v, %d jobs wait and none makes progress", seed, limit, len(w.Waiting))
			}
		}
		for _, task := range w.tasks {
			if task.refused {
				refused++
			} else if task.waited() > 0 {
				held++
			}
		}
	}
	if held < 500 || refused == 0 {
		t.Errorf("the worlds are too easy: %d jobs waited, and %d were refused", held, refused)
	}
}

func TestNoStreamOfJobsStarvesALargeOne(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 18))
		w := newWorld(1000*mb, 4)
		known, parties := seed%4 != 0, 1+random.IntN(1000)
		for i := range 300 {
			small := w.add(fmt.Sprint(random.IntN(parties)), time.Duration(i)*3*time.Second,
				Need{Memory: 300 * mb, Cores: 1, Time: time.Duration(4+random.IntN(4)) * time.Second})
			if !known {
				small.forget()
			}
		}
		large := w.add("large", 10*time.Second, Need{Memory: int64(900+random.IntN(500)) * mb, Cores: 4, Time: 5 * time.Second})
		limit := 30 * time.Second
		if !known { // those never wait, so only patience can end its wait
			limit += overdueAfter
		}
		if w.run(limit); large.started.IsZero() {
			t.Errorf("seed %d: it has not started after %v", seed, limit)
		}
	}
}
