package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tend/tend/internal/front/remote"
)

const (
	// firstAnswerFactor lengthens the patience until some host has shown how long an answer takes.
	firstAnswerFactor = 4
	// lullTime is how long after the latest answer the hosts that remain are called slow.
	lullTime = time.Second
)

// Question is what [Ask] asks of each host, and what becomes of the answers.
// Only Ask is called for several hosts at once.
type Question[T any] struct {
	Ask    func(context.Context, *Member) (T, error)
	Answer func(*Member, T)
	Notice func(Notice)
	// Lull, if set, is called once when answers have stopped coming and some are still due.
	Lull func()
}

// Ask puts a question to every host at once. It returns when each has answered, failed
// or been given up on. The patience runs from the latest answer, since a machine that
// is busy with hundreds of logins makes every host look slow.
func Ask[T any](ctx context.Context, f *Fleet, q Question[T]) {
	ctx, cancel := context.WithCancel(ctx)
	r := &round[T]{Question: q, fleet: f, ctx: ctx, asked: map[string]bool{}, due: map[string]bool{}, steps: make(chan func())}
	defer r.workers.Wait()
	defer cancel()
	r.giveUp, r.lull = time.NewTimer(firstAnswerFactor*f.options.Patience), time.NewTimer(f.options.Patience)
	for _, t := range f.named {
		r.askHost(t)
	}
	for _, selector := range f.selectors {
		r.listPods(selector)
	}
	for lulled := false; len(r.due) > 0; {
		select {
		case step := <-r.steps:
			step()
		case <-r.lull.C:
			if !lulled {
				lulled = true
				if q.Lull != nil {
					q.Lull()
				}
				r.noticeDue(Slow, "still waiting for %s")
			}
		case <-r.giveUp.C:
			r.noticeDue(Down, "%s is too slow to answer; allow it longer with --host-timeout")
			return
		case <-ctx.Done():
			return
		}
	}
}

// round is one call of [Ask]. Its workers hand their results over as steps, so that it needs no lock.
type round[T any] struct {
	Question[T]
	fleet *Fleet
	ctx   context.Context

	asked, due   map[string]bool
	steps        chan func()
	workers      sync.WaitGroup
	giveUp, lull *time.Timer
}

// await runs work in the background, and then the step that it returns.
func (r *round[T]) await(name string, work func() (step func(), err error)) {
	r.due[name] = true
	r.workers.Go(func() {
		step, err := work()
		if err != nil {
			step = func() { r.Notice(down(name, err)) }
		}
		select {
		case r.steps <- func() { delete(r.due, name); step() }:
		case <-r.ctx.Done():
		}
	})
}

func (r *round[T]) askHost(t target) {
	if r.asked[t.name] {
		return
	}
	r.asked[t.name] = true
	r.await(t.name, func() (func(), error) {
		m, err := r.fleet.join(r.ctx, t, true)
		if err != nil {
			return nil, err
		}
		value, err := r.Ask(r.ctx, m)
		return func() {
			r.Answer(m, value)
			r.giveUp.Reset(r.fleet.options.Patience)
			r.lull.Reset(lullTime)
		}, err
	})
}

func (r *round[T]) listPods(selector remote.Host) {
	r.await(selector.String(), func() (func(), error) {
		pods, err := selector.Pods(r.ctx)
		return func() { r.askPods(selector, pods) }, err
	})
}

func (r *round[T]) askPods(selector remote.Host, pods []remote.Pod) {
	if len(pods) == 0 {
		r.Notice(noPods(selector))
	}
	running := slices.DeleteFunc(slices.Clone(pods), func(pod remote.Pod) bool { return !pod.Running() })
	if len(r.asked)+len(running) > MaxHosts {
		r.Notice(tooMany(selector))
		return
	}
	for _, pod := range pods {
		if pod.Running() {
			r.askHost(podTarget(pod))
		} else {
			r.Notice(notRunning(pod))
		}
	}
	r.giveUp.Reset(firstAnswerFactor * r.fleet.options.Patience)
}

func (r *round[T]) noticeDue(kind NoticeKind, format string) {
	for _, name := range slices.Sorted(maps.Keys(r.due)) {
		r.Notice(Notice{name, kind, fmt.Sprintf(format, name)})
	}
}

func noPods(selector remote.Host) Notice {
	return Notice{selector.String(), Idle, selector.String() + " picks no pod"}
}

func notRunning(pod remote.Pod) Notice {
	return Notice{pod.Host.String(), Idle, fmt.Sprintf("%s is not running (%s)", pod.Host, pod.Phase)}
}
