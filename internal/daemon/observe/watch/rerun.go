package watch

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/filewatch"
	"github.com/tend/tend/internal/text/cycles"
)

const (
	// Debounce is the pause in the changes that a rerun waits for, though no longer than longestBurst.
	Debounce     = 50 * time.Millisecond
	longestBurst = 5 * time.Second
	// steadyPort is how long a process with no readiness must listen to be taken for a server.
	steadyPort = time.Second
)

// rerunRecord is what a new daemon needs to carry on with a process that has a Watch or a Build.
type rerunRecord struct {
	// Seen and Census say of which state of the files it has been told to run.
	Seen   time.Time `json:"seen,omitzero"`
	Census *uint64   `json:"census,omitempty"`
	// Due is the number of the first run that will have those files, and that the last build has cleared.
	Due int `json:"due,omitempty"`

	Building bool `json:"building,omitempty"`
	// BuildFrom and BuildTo are the cursors of the last build's output, and BuildError is how it failed.
	BuildFrom  int64  `json:"build_from,omitempty"`
	BuildTo    int64  `json:"build_to,omitempty"`
	BuildError string `json:"build_error,omitempty"`

	// Ends says that a run has succeeded by itself, so that the process is no server.
	Ends bool `json:"ends,omitempty"`
}

var awaitsBuild = registry.Verdict{Wait: true, Why: "its build has yet to pass"}

// buildGate holds a run back until it has been built for. The restart after a crash needs no new build.
type buildGate struct{}

func (buildGate) Decide(v *registry.View, p *registry.Process) registry.Verdict {
	if p.Build == "" || len(p.Life.Crashes.Recent) > 0 {
		return registry.Verdict{}
	}
	if r := records.Of(v, p).Rerun; r.Due > p.Life.Run && !r.Building && r.BuildError == "" {
		return registry.Verdict{}
	}
	return awaitsBuild
}

// rerun builds and restarts a process when its files change. A cycle is its build, if it has one, and then a run.
type rerun struct {
	f *follower
	rerunRecord
	// caughtUp says that the changes from before it was followed are known.
	caughtUp bool

	// first and last are the times of the changes that await a rerun.
	first, last time.Time
	outputs     outputs
	cancelBuild context.CancelFunc
	buildBegan  time.Time
	built       chan struct{} // closed when the last build's tree is gone
	run         int           // the run that was last seen
	listening   time.Time
	// finished is when the cycle got its verdict, and ignored the last edit since then that no glob selects.
	finished time.Time
	ignored  cycles.Edit
}

// save stores the record, along with whatever else change does.
func (r *rerun) save(change func(*registry.Tx)) {
	r.f.w.r.Update(func(tx *registry.Tx) {
		if r.f.ctx.Err() != nil {
			return
		}
		if change != nil {
			change(tx)
		}
		records.Of(tx.View, r.f.p).Rerun = r.rerunRecord
		tx.Touch(r.f.p)
	})
}

func (r *rerun) step(m moment, edits []Change) (again time.Duration) {
	f := r.f
	if f.globbed != nil {
		r.noteRun(m)
		r.noteChanges(m)
		for _, change := range edits {
			if e := f.editOf(change); !r.finished.IsZero() && e.At.After(r.finished) && !cycles.IsRecord(e.Path) && (!e.Removed || r.ignored.Path == "") {
				r.ignored = e
			}
		}
	}
	if !r.last.IsZero() {
		if again = min(r.last.Add(Debounce).Sub(m.now), r.first.Add(longestBurst).Sub(m.now)); again > 0 {
			return min(again, Debounce)
		}
		r.begin(m)
	} else if r.cancelBuild == nil && (m.needsBuild || r.Building) {
		r.begin(m)
	}
	return 0
}

func (r *rerun) noteRun(m moment) {
	if m.life.Run != r.run {
		r.run, r.listening, r.finished, r.ignored = m.life.Run, time.Time{}, time.Time{}, cycles.Edit{}
	}
	if s, _ := r.latest(m); s.Settled && r.finished.IsZero() && r.f.globbed.isOpen() {
		// A change can be dated as late as it is noticed, so the cycle's own are fetched before its end is dated.
		_ = r.f.globbed.sync() // [qualify] tells of a failure
		if r.finished = time.Now(); m.Exit != nil && m.Exit.Clean() && !r.Ends {
			r.Ends = true
			r.save(nil)
		}
	}
}

// began returns the time before which no change calls for a rerun.
func (r *rerun) began(m moment) time.Time {
	if r.f.p.Build == "" && m.life.Started.After(r.Seen) {
		return m.life.Started
	}
	return r.Seen
}

// phaseBegan returns the start of the build or the run, whichever is the later.
func (r *rerun) phaseBegan(m moment) time.Time {
	if r.Building || r.buildBegan.After(m.life.Started) {
		return r.buildBegan
	}
	return m.life.Started
}

func (r *rerun) noteChanges(m moment) {
	tree := r.f.globbed.tree()
	if tree == nil {
		return
	}
	census := tree.Census() // before the changes, so that it is never ahead of them by more than a moment
	changes := r.f.triggers.take()
	if !r.caughtUp {
		r.caughtUp = true
		if since := r.began(m); !since.IsZero() {
			changes = append(missed(tree, since, r.Census), changes...)
		}
	}
	stored := r.rerunRecord
	for _, change := range changes {
		switch e := r.f.editOf(change); {
		case r.isUnwantedRecord(e.Path):
		case r.outputs.isOwn(e, r.stage(m, e.At), e.At.Sub(r.phaseBegan(m))):
			// The next daemon has only the file's record to go by, and dates this write up to a tick later.
			// With dates in whole seconds that may cost it a rerun; to allow for those would hide an edit.
			if latest := e.At.Add(filewatch.Tick); r.last.IsZero() && latest.After(r.Seen) {
				r.Seen = latest
			}
		case e.At.After(r.last):
			if r.last = e.At; r.first.IsZero() {
				r.first = m.now
			}
		}
	}
	// A run that began meanwhile, as after a slow stop, has these files already.
	if r.f.p.Build == "" && m.State == api.Running && !r.last.After(m.life.Started) {
		r.first, r.last = time.Time{}, time.Time{}
	}
	if r.last.IsZero() && (r.Census == nil || *r.Census != census || !r.Seen.Equal(stored.Seen)) {
		r.Census = &census
		r.save(nil)
	}
}

// isUnwantedRecord reports whether a file is a log or database that only a catch-all selects.
func (r *rerun) isUnwantedRecord(file string) bool {
	return cycles.IsRecord(file) && !slices.ContainsFunc(r.f.p.Watch, func(glob string) bool { return strings.Contains(glob, path.Ext(file)[1:]) })
}

// stage says whether the process could have made a change at that time as part of its cycle.
func (r *rerun) stage(m moment, at time.Time) stage {
	switch {
	case !r.finished.IsZero() && at.After(r.finished):
		return atRest
	case r.Building || m.State != api.Running || r.Ends || !r.f.p.Ready.IsZero():
		return working
	default:
		return alive
	}
}

// begin starts a cycle, in place of any that is under way.
func (r *rerun) begin(m moment) {
	r.first, r.last, r.finished, r.ignored = time.Time{}, time.Time{}, time.Time{}, cycles.Edit{}
	r.outputs.nextCycle(r.f.waits.Load() > 0)
	r.Seen, r.BuildError = time.Now(), ""
	if r.f.globbed != nil && r.f.globbed.tree() != nil {
		r.Census = new(r.f.globbed.tree().Census())
	}
	switch {
	case r.f.p.Build == "":
		r.save(r.restart)
	case m.State == api.Pending && !m.needsBuild && !r.Building:
		r.Due = 0 // it waits for something else, and the gate asks for a build after that
		r.save(nil)
	default:
		r.build()
	}
}

func (r *rerun) restart(tx *registry.Tx) {
	p := r.f.p
	r.Due = p.Life.Run + 1
	if stop := p.Life.Stop; stop == nil || stop.Reason.IsFailure() || stop.Reason == api.ReasonUnhealthy {
		tx.RequestStop(p, "", lifecycle.StopRequested{Reason: api.ReasonRequested, By: "watch", Again: true})
	}
}

func (r *rerun) build() {
	f := r.f
	if r.cancelBuild != nil {
		r.cancelBuild()
	}
	ctx, cancel := context.WithCancel(f.ctx)
	earlier, built := r.built, make(chan struct{})
	r.cancelBuild, r.built, r.Building, r.BuildFrom = cancel, built, true, output.End(f.p.Log)
	r.buildBegan = time.Now()
	r.save(nil)
	go func() {
		defer cancel()
		if earlier != nil {
			<-earlier // two builds would write the same files
		}
		from := output.End(f.p.Log)
		exit, err := f.w.r.Build(ctx, f.p)
		close(built)
		f.mu.Lock()
		defer f.mu.Unlock()
		if ctx.Err() == nil && !errors.Is(err, proto.ErrGone) {
			r.BuildFrom, r.BuildTo = from, output.End(f.p.Log)
			r.finishBuild(exit, err)
		}
	}()
}

func (r *rerun) finishBuild(exit api.Exit, err error) {
	r.cancelBuild, r.Building = nil, false
	if err == nil && exit.Clean() {
		r.save(r.restart)
		return
	}
	if r.BuildError = fmt.Sprintf("the build failed (%s)", exit); err != nil {
		r.BuildError = fmt.Sprintf("the build could not start (%v)", err)
	}
	r.save(func(tx *registry.Tx) { tx.Step(r.f.p, lifecycle.Refused{Reason: api.ReasonBuild, Error: r.BuildError}) })
}

// latest returns the standing of the last cycle. It is not decided if the run's own cycles have the say.
func (r *rerun) latest(m moment) (s Standing, decided bool) {
	p := r.f.p
	s = Standing{Verdict: api.VerdictUnknown, From: m.RunStart, To: m.Log.End}
	if p.Build != "" && (r.Building || r.BuildError != "" || m.life.Run <= r.Due) {
		s.From = r.BuildFrom
	}
	switch {
	case r.Building:
		return awaiting(s, 0, "its build is still running"), true
	case m.State == api.Pending:
		return awaiting(s, 0, "it has yet to run, since %s", m.WaitingFor), true
	case r.BuildError != "":
		s.Settled, s.Verdict, s.To, s.Notes = true, api.VerdictFail, r.BuildTo, []string{r.BuildError}
		if m.State == api.Running {
			s.Notes[0] += ", so the old run goes on"
		}
	case m.life.Run < r.Due || m.State == api.Stopping || m.State == api.Running && m.PID == 0:
		return awaiting(s, 0, "it is being restarted"), true
	case m.State != api.Running:
		if s.Settled, s.Verdict = true, api.VerdictFail; m.Exit.Clean() && m.Exit.Reason == "" {
			s.Verdict = api.VerdictPass
		}
		if len(p.Watch) == 0 && s.Verdict == api.VerdictPass {
			s = awaiting(s, 0, "it is being restarted")
		}
	case len(p.Watch) == 0 || p.CycleStart != "" || len(m.tools) > 0:
		return s, false
	case m.Status == api.StatusUnhealthy:
		s.Settled, s.Verdict = true, api.VerdictFail
	case m.Ready && !p.Ready.IsZero():
		s.Settled, s.Verdict = true, api.VerdictPass
	case !p.Ready.IsZero() && !p.Ready.Exit:
		s = awaiting(s, 0, "it is not ready yet")
	default:
		s = awaiting(s, 0, "its run has yet to end; if it is a server, give it a readiness, by which each run is then judged")
	}
	return s, true
}

func (r *rerun) stand(m moment) (s Standing, decided bool) {
	f := r.f
	s, decided = r.latest(m)
	if f.globbed == nil {
		return s, decided
	}
	switch {
	case !r.last.IsZero():
		return awaiting(s, Debounce, "its files are still changing"), true
	case !r.caughtUp && f.globbed.tree() != nil:
		return awaiting(s, time.Millisecond, "tend is still reading the files"), true
	case !decided:
		return s, false
	case !s.Settled && m.State == api.Running && m.life.Run >= r.Due && !r.Building && !r.Ends && f.p.Ready.IsZero():
		s = r.standAsServer(m, s)
	}
	if s.Settled && r.outputs.needsTrial() {
		r.begin(m)
		return awaiting(s, time.Millisecond, "it is being run again"), true
	}
	if s.Settled && !r.ignored.At.IsZero() {
		s.Notes = append(s.Notes, noRebuild(r.ignored))
	}
	return qualify(s, f.globbed), true
}

// standAsServer judges a run that has no readiness, and may never end.
func (r *rerun) standAsServer(m moment, s Standing) Standing {
	if len(r.f.listeners()) == 0 {
		r.listening = time.Time{}
	} else if r.listening.IsZero() {
		r.listening = m.now
	}
	if r.listening.IsZero() || m.now.Sub(r.listening) < steadyPort {
		s.Recheck = portRecheck(m.now.Sub(m.life.Started))
		return s
	}
	// Tests open ports too, so only a build shows that this is a server.
	if s.Settled = true; r.f.p.Build != "" {
		s.Verdict, s.Notes = api.VerdictPass, []string{"it has no readiness, so this says that its build passed and that it listens"}
	}
	return s
}
