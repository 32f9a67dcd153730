package watch

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/filewatch"
	"github.com/tend/tend/internal/text/cycles"
	"github.com/tend/tend/internal/text/digest"
)

// A follower looks after one process for as long as it is live.
type follower struct {
	w      *Watchers
	p      *registry.Process
	ctx    context.Context
	cancel context.CancelFunc
	woken  chan struct{}
	// waits counts the calls that are blocked on its verdict.
	waits atomic.Int32
	// shown is the verdict that clients see, and cause why it is a failure. They are guarded by the registry's mutex.
	shown api.Verdict
	cause string

	// workspace has all the files that can be edits, and globbed, which may be nil, those that restart it.
	workspace, globbed *subscription
	edits, triggers    queue

	// mu is held for a step. It is never taken under the registry's.
	mu        sync.Mutex
	root      string
	rerun     rerun
	tools     tools
	explained explanation
}

// An explanation is the cause that was found between two cursors.
type explanation struct {
	from, to int64
	cause    string
}

// maxReread is the size up to which a failed cycle's output is searched for its cause again as it grows.
const maxReread = 64 << 10

// queue holds changes until the next step.
type queue struct {
	mu      sync.Mutex
	changes []Change
}

func (q *queue) add(changes []Change) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.changes = append(q.changes, changes...)
}

func (q *queue) take() (changes []Change) {
	q.mu.Lock()
	defer q.mu.Unlock()
	changes, q.changes = q.changes, nil
	slices.SortStableFunc(changes, func(a, b Change) int { return a.At.Compare(b.At) })
	return changes
}

func newFollower(w *Watchers, v *registry.View, p *registry.Process) *follower {
	f := &follower{w: w, p: p, woken: make(chan struct{}, 1)}
	f.ctx, f.cancel = context.WithCancel(w.r.Context())
	f.rerun = rerun{f: f, rerunRecord: records.Of(v, p).Rerun}
	f.tools = tools{f: f}
	return f
}

// subscribe is for a process that has turned out to be a watcher.
func (f *follower) subscribe() {
	into := func(q *queue) func([]Change) {
		return func(changes []Change) {
			q.add(changes)
			f.wake()
		}
	}
	w, def := f.w, &f.p.Definition
	options := w.workspace(def)
	f.root = filewatch.Resolve(options.Workspace)
	if len(def.Watch) > 0 {
		f.globbed = w.trees.subscribe(w.Open, w.globbed(def), into(&f.triggers))
	}
	f.workspace = w.trees.subscribe(w.Open, options, into(&f.edits))
}

func (f *follower) subscriptions() []*subscription {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc([]*subscription{f.workspace, f.globbed}, func(s *subscription) bool { return s == nil })
}

func (f *follower) wake() {
	select {
	case f.woken <- struct{}{}:
	default:
	}
}

func (f *follower) run() {
	sleeper := f.w.r.NewWaiter(f.p)
	defer sleeper.Close()
	go func() {
		for {
			select {
			case <-f.woken:
				f.w.r.View(func(v *registry.View) { v.WakeWaiters(f.p) }) // a wait may now have its answer too
			case <-f.ctx.Done():
				return
			}
		}
	}()
	for {
		f.mu.Lock()
		m := f.look()
		again := f.step(m)
		m.Close()
		f.mu.Unlock()
		if sleeper.Sleep(f.ctx, cmp.Or(again, registry.Forever)) != nil {
			break
		}
	}
	for _, sub := range f.subscriptions() {
		sub.close()
	}
}

// A moment is all that one step knows of the process.
type moment struct {
	*output.Snapshot
	now     time.Time
	life    lifecycle.State
	tools   []string
	watcher bool
	// needsBuild says that only its build keeps it from running.
	needsBuild bool
}

// look takes the record and the snapshot of one state of the process. Close it.
func (f *follower) look() moment {
	for {
		m := moment{now: time.Now()}
		f.w.r.View(func(v *registry.View) {
			m.life, m.tools, m.watcher = f.p.Life, records.Of(v, f.p).Tools, isWatcher(v, f.p)
			m.needsBuild = m.life.Phase == api.Pending && v.AskGates(f.p) == awaitsBuild
		})
		m.Snapshot = output.Open(f.w.r, f.p, "")
		if m.State == m.life.Phase && (m.Run == nil || m.Run.Number() == m.life.Run) {
			return m
		}
		m.Close()
	}
}

// step takes in all that has happened, and returns when time alone calls for another, or 0.
func (f *follower) step(m moment) (again time.Duration) {
	if f.ctx.Err() != nil {
		return 0
	}
	if m.watcher && f.workspace == nil {
		f.subscribe()
	}
	edits := f.edits.take()
	again = sooner(f.rerun.step(m, edits), f.tools.step(m, edits))
	if m.watcher {
		f.publish(m, f.latest(m))
	}
	return again
}

// latest returns the last cycle's standing, whether or not an edit has come since.
func (f *follower) latest(m moment) Standing {
	if s, decided := f.rerun.latest(m); decided {
		return s
	}
	return f.tools.latest(m)
}

// causeOf returns the line that best says why a cycle has failed.
func (f *follower) causeOf(m moment, s Standing) string {
	if s.Verdict != api.VerdictFail {
		return ""
	}
	// A dev server's cycle has no end but the next, and takes in all of its chatter.
	if known := f.explained; known.to == 0 || known.from != s.From || known.to != s.To && s.To-s.From < maxReread {
		log := m.Log
		log.End = min(log.End, s.To)
		cause, _ := log.Cause(s.From) // it is only a help
		f.explained = explanation{s.From, s.To, digest.Clip(cause, 300)}
	}
	return f.explained.cause
}

func (f *follower) publish(m moment, s Standing) {
	r, p, cause := f.w.r, f.p, f.causeOf(m, s)
	var isShown bool
	var told api.Verdict
	r.View(func(v *registry.View) {
		isShown, told = f.shown == s.Verdict && f.cause == cause, records.Of(v, p).Told
	})
	if isShown {
		return
	}
	event := api.Event{Type: api.EventVerdict, Verdict: s.Verdict, Message: "passes again (verdict: pass)"}
	if s.Verdict == api.VerdictFail {
		if event.Message = "now fails (verdict: fail)"; cause != "" {
			event.Lines = []api.Line{{Cursor: s.From, Text: cause}}
		}
	}
	r.Update(func(tx *registry.Tx) {
		if f.ctx.Err() != nil {
			return
		}
		f.shown, f.cause = s.Verdict, cause
		tx.Changed(p)
		if s.Verdict == api.VerdictUnknown || s.Verdict == told {
			return
		}
		records.Of(tx.View, p).Told = s.Verdict
		tx.Save(p)
		if told != "" || s.Verdict == api.VerdictFail { // a first pass is what its starter expects
			tx.PublishAbout(p, event, p.Concerned())
		}
	})
}

// stand is a step, and then a judgement of whether the last cycle is the last word.
func (f *follower) stand() Standing {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.look()
	defer m.Close()
	again := f.step(m)
	if f.ctx.Err() != nil {
		return Standing{Verdict: api.VerdictUnknown, Recheck: time.Millisecond} // the process has just ended
	}
	s, decided := f.rerun.stand(m)
	if !decided {
		s = f.tools.stand(m)
	}
	if s.Settled {
		f.rerun.outputs.endTrial()
	}
	s.Recheck = sooner(s.Recheck, again)
	return s
}

// qualify makes a standing say so if the changes of a tree can't be known, or are polled for.
func qualify(s Standing, sub *subscription) Standing {
	if !sub.isOpen() {
		return awaiting(s, 0, "tend is still reading the workspace's files")
	}
	if err := sub.failure(); err != nil && s.Settled {
		s.Verdict = api.VerdictUnknown
		s.Notes = append(s.Notes, fmt.Sprintf("edits go unnoticed, since %v; run it in a smaller workspace, or have git ignore more", err))
	}
	return s
}

func awaiting(s Standing, recheck time.Duration, format string, args ...any) Standing {
	s.Settled, s.Verdict, s.Recheck, s.Notes = false, api.VerdictUnknown, recheck, []string{fmt.Sprintf(format, args...)}
	return s
}

// editOf gives a change its path within the workspace.
func (f *follower) editOf(c Change) cycles.Edit {
	name, err := filepath.Rel(f.root, c.Path)
	if err != nil { // as for the change that stands for unknown ones
		name = c.Path
	}
	return cycles.Edit{Path: filepath.ToSlash(name), At: c.At, Created: c.Created, Removed: c.Removed, Sum: c.Sum}
}

// missed returns the changes to a tree since a time, from before it was followed. If
// the census is not nil and differs, a file has gone, and nothing says which or when.
func missed(tree backend.Files, since time.Time, census *uint64) (changes []Change) {
	found := tree.Since(since)
	slices.SortFunc(found, func(a, b filewatch.Change) int { return a.At.Compare(b.At) })
	for _, change := range found {
		changes = append(changes, Change{Change: change})
	}
	if census != nil && *census != tree.Census() {
		changes = append(changes, Change{Change: filewatch.Change{At: time.Now(), Removed: true}})
	}
	return changes
}

func named(e cycles.Edit) string {
	if e.Path == "" {
		return "the files"
	}
	return fmt.Sprintf("%.200q", e.Path)
}

func noRebuild(e cycles.Edit) string {
	return "no rebuild followed the change to " + named(e) + ", so this is the last verdict"
}
