package policy

import (
	"testing"
	"time"
)

const second = time.Second

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestJobsFillTheMemoryBudgetAndNoMore(t *testing.T) {
	w := newWorld(1500*mb, 8)
	for range 8 {
		w.add("a", 0, Need{Memory: 600 * mb, Cores: 0.1, Time: 10 * second})
	}
	w.run(time.Hour)
	for i, task := range w.tasks {
		equal(t, "the wait of job "+task.ID, task.waited(), time.Duration(i/2)*10*second)
	}
}

func TestBuildsThatFillTheCoresTakeTurns(t *testing.T) {
	w := newWorld(1<<40, 8)
	for _, party := range "abcdef" {
		w.add(string(party), 0, Need{Cores: 7.5, Time: 20 * second})
	}
	w.run(time.Hour)
	for i, task := range w.tasks {
		equal(t, "the wait of job "+task.ID, task.waited(), time.Duration(i)*20*second)
	}
}

func TestAgentsTakeTurns(t *testing.T) {
	w := newWorld(1000*mb, 8)
	for i, party := range "aaaabbc" {
		w.add(string(party), time.Duration(i)*second, Need{Memory: 600 * mb, Time: 10 * second})
	}
	w.run(time.Hour)
	equal(t, "the order", w.order(), "abcabaa")
}

func TestThePersonMovesAJobToTheFront(t *testing.T) {
	for _, queue := range []string{"", "db"} {
		w := newWorld(1000*mb, 8)
		for _, party := range "abcd" {
			w.add(string(party), 0, Need{Memory: 600 * mb, Time: 10 * second}).Queue = queue
		}
		w.run(second)
		w.tasks[2].Moved, w.tasks[3].Moved = w.Now, w.Now.Add(1)
		w.run(time.Hour)
		equal(t, "the order", w.order(), "adcb")
	}
}

func TestOnlyAJobThatDelaysNobodyPasses(t *testing.T) {
	w := newWorld(1000*mb, 8)
	w.add("a", 0, Need{Memory: 600 * mb, Time: 30 * second})
	large := w.add("b", second, Need{Memory: 900 * mb, Time: 10 * second})
	long := w.add("c", 2*second, Need{Memory: 300 * mb, Time: 60 * second})
	short := w.add("d", 3*second, Need{Memory: 300 * mb, Time: 10 * second})
	w.run(time.Hour)
	equal(t, "the large job's wait", large.waited(), 29*second)
	equal(t, "the long job's wait", long.waited(), 38*second)
	equal(t, "the short job's wait", short.waited(), 0)
}

func TestABriefJobDoesNotWaitForTheCoresOfALongOne(t *testing.T) {
	w := newWorld(1<<40, 2)
	w.add("a", 0, Need{Cores: 2, Time: 5 * time.Minute})
	next := w.add("b", 0, Need{Cores: 2, Time: 5 * time.Minute})
	brief := w.add("c", 5*second, Need{Cores: 1, Time: 2 * second})
	w.run(time.Minute)
	equal(t, "the brief job has ended", !brief.ended.IsZero(), true)
	equal(t, "the next build has started", !next.started.IsZero(), false)
}

func TestAnIdleJobGivesUpItsCoresSoonAndItsMemoryLate(t *testing.T) {
	idle := &Job{ID: "idle", Heavy: true, Need: Need{Memory: 800 * mb, Cores: 2}, Since: epoch, Active: epoch}
	build := &Job{ID: "build", Heavy: true, Need: Need{Cores: 2, Time: time.Minute}, Since: epoch}
	large := &Job{ID: "large", Heavy: true, Need: Need{Memory: 800 * mb}, Since: epoch}
	after := func(d time.Duration, j *Job) Obstacle {
		w := newWorld(1000*mb, 2)
		w.Now, w.Running, w.Waiting = epoch.Add(d), []*Job{idle}, []*Job{j}
		return Plan(&w.State)[j].Obstacle
	}
	equal(t, "the build, at first", after(second, build), NoCores)
	equal(t, "the build, later", after(warmUp, build), None)
	equal(t, "the large job, at first", after(time.Minute, large), NoMemory)
	equal(t, "the large job, later", after(heavyPatience+second, large), None)
}

func TestOtherProgramsLeaveLessRoom(t *testing.T) {
	for name, machine := range map[string]Limits{"memory": {700 * mb, 8}, "cores": {1 << 40, 2}} {
		w := newWorld(4000*mb, 8)
		w.Machine = machine
		w.add("a", 0, Need{Memory: 600 * mb, Cores: 2, Time: 20 * second})
		next := w.add("b", 0, Need{Memory: 600 * mb, Cores: 2, Time: 20 * second})
		w.run(time.Hour)
		equal(t, "the wait for "+name, next.waited(), 20*second)
	}
}

func TestEstimatesComeTrue(t *testing.T) {
	for _, queue := range []string{"", "wide"} {
		w := newWorld(1300*mb, 8)
		w.Widths["wide"] = 2
		for _, length := range []time.Duration{10, 25, 7, 12, 30} {
			w.add("a", 0, Need{Memory: 600 * mb, Time: length * second}).Queue = queue
		}
		w.arrive()
		plan := Plan(&w.State)
		w.run(time.Hour)
		for _, task := range w.tasks {
			equal(t, "the estimate for job "+task.ID, plan[&task.Job].Wait, task.waited())
		}
		equal(t, "the last one's place", plan[&w.tasks[4].Job].Place, 3)
	}
}

func TestBlame(t *testing.T) {
	for name, c := range map[string]struct {
		suspects []Suspect
		want     int
	}{
		"the largest":                  {[]Suspect{{Memory: 500 * mb}, {Memory: 900 * mb}}, 1},
		"one that grows":               {[]Suspect{{Memory: 2000 * mb}, {Memory: 900 * mb, Gained: 900 * mb}}, 1},
		"not one within its reserve":   {[]Suspect{{Memory: 2000 * mb, Reserved: 2000 * mb}, {Memory: 900 * mb}}, 1},
		"none whose end wouldn't help": {[]Suspect{{Memory: 20 * mb, Gained: 20 * mb}}, -1},
	} {
		equal(t, name, Blame(c.suspects, 512*mb), c.want)
	}
}
