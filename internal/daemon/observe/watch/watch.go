// Package watch joins the changes to a workspace's files with the cycles of the processes
// that watch them, so as to say whether the last edit has passed. For a process that
// asks, it does the watching too: it builds and restarts it when its files change.
//
// Only watchers and processes with a build have a follower, which sleeps until a file, its log or its record changes.
package watch

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/filewatch"
	"github.com/tend/tend/internal/text/cycles"
)

// launchTime is how long a script is given to start the watcher that it wraps.
const launchTime = 2 * time.Second

// Watchers follows every watcher of a registry.
type Watchers struct {
	// Open is how files are watched. A test may replace it before the registry recovers.
	Open Opener

	r     *registry.Registry
	ports *observe.Ports
	trees trees

	// These are guarded by the registry's mutex.
	followers map[*registry.Process]*follower
	recovered bool
}

// record is what is stored of a watcher across its runs.
type record struct {
	// Tools names the known watchers that its command runs.
	Tools []string `json:"tools,omitempty"`
	// Told is the last verdict other than unknown.
	Told  api.Verdict `json:"told,omitempty"`
	Rerun rerunRecord `json:"rerun,omitzero"`
}

const records registry.Slot[record] = "watch"

// Attach adds the watchers' observer and the gate for builds to a registry that has yet to recover.
func Attach(r *registry.Registry, ports *observe.Ports) *Watchers {
	w := &Watchers{Open: r.Machine.WatchFiles, r: r, ports: ports, followers: map[*registry.Process]*follower{}}
	r.AddGate(buildGate{})
	r.AddObserver(registry.Observer{
		Spawning: func(run *registry.Run, _ *proto.Spec) { w.recognize(run.Process, run.Process.Text()) },
		Changed: func(tx *registry.Tx, p *registry.Process) {
			if len(p.Watch) > 0 || p.Build != "" || p.CycleStart != "" {
				w.follow(tx, p)
			}
		},
		Ended: w.unfollow,
		Describe: func(_ *registry.View, p *registry.Process, _ string, out *api.Process) {
			if f := w.followers[p]; f != nil {
				out.Verdict, out.Cause = f.shown, cmp.Or(out.Cause, f.cause)
			}
		},
		Recovered: func(tx *registry.Tx) {
			w.recovered = true
			for p := range tx.Live() {
				if p.Build != "" || isWatcher(tx.View, p) {
					w.follow(tx, p)
				}
			}
		},
	})
	return w
}

func isWatcher(v *registry.View, p *registry.Process) bool {
	return len(p.Watch) > 0 || p.CycleStart != "" || len(records.Of(v, p).Tools) > 0
}

func (w *Watchers) follow(tx *registry.Tx, p *registry.Process) {
	if !w.recovered || p.Ended() || p.Removed() {
		return
	}
	f := w.followers[p]
	if f == nil {
		f = newFollower(w, tx.View, p)
		w.followers[p] = f
		tx.Go(f.run)
	}
	if f.shown == "" && isWatcher(tx.View, p) {
		f.shown = api.VerdictUnknown
	}
}

func (w *Watchers) unfollow(tx *registry.Tx, p *registry.Process) {
	if f := w.followers[p]; f != nil {
		delete(w.followers, p)
		records.Of(tx.View, p).Rerun = rerunRecord{}
		f.cancel()
	}
}

// recognize follows p if shell text that it runs names a known watcher.
func (w *Watchers) recognize(p *registry.Process, text string) {
	if p.CycleStart != "" || p.Streams != proto.Merged || p.Log == "" {
		return
	}
	packages := map[string]map[string]string{}
	tools := cycles.Recognize(text, func(dir string) map[string]string {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(p.Cwd, dir)
		}
		if _, read := packages[dir]; !read {
			packages[dir] = scriptsFor(dir)
		}
		return packages[dir]
	})
	if len(tools) > 0 {
		w.r.Update(func(tx *registry.Tx) {
			records.Of(tx.View, p).Tools = tools
			w.follow(tx, p)
			tx.Touch(p)
		})
	}
}

// scriptsFor returns the scripts of the nearest package.json, as npm finds it.
func scriptsFor(dir string) map[string]string {
	for ; ; dir = filepath.Dir(dir) {
		text, err := textfile.Read(filepath.Join(dir, "package.json"))
		if err == nil || dir == filepath.Dir(dir) {
			var manifest struct{ Scripts map[string]string }
			_ = json.Unmarshal(text, &manifest) // npm will say what is wrong with it
			return manifest.Scripts
		}
	}
}

// Among returns those of the processes that are watchers. It looks at what each
// of the others runs now, since a script or a makefile may have started one.
func (w *Watchers) Among(processes []*registry.Process) []*registry.Process {
	only := func(watchers bool) []*registry.Process {
		return registry.Get(w.r, func(v *registry.View) []*registry.Process {
			return slices.DeleteFunc(slices.Clone(processes), func(p *registry.Process) bool { return isWatcher(v, p) != watchers })
		})
	}
	for p, facts := range w.r.Inspect(backend.WantMembers, only(false)...) {
		var commands []string
		for _, member := range facts.Members {
			// The arguments have lost their quoting, so a quote in one opens nothing.
			commands = append(commands, strings.NewReplacer(`"`, " ", "'", " ").Replace(member.Command))
		}
		w.recognize(p, strings.Join(commands, "\n"))
	}
	return only(true)
}

// Validate checks the fields of a spec that concern watching, but for the patterns and the size of the build.
func Validate(spec api.Spec) error {
	if given := len(slices.DeleteFunc([]string{spec.CycleStart, spec.CyclePass, spec.CycleFail}, func(s string) bool { return s == "" })); given%3 != 0 {
		return api.Errorf(api.Invalid, "a cycle needs all of cycle_start, cycle_pass and cycle_fail; give the pattern of each line")
	}
	if strings.ContainsRune(spec.Build, 0) {
		return api.Errorf(api.Invalid, "the build command holds a NUL byte, which no program can be given; remove it")
	}
	if err := filewatch.CheckGlobs(spec.Watch); err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	return nil
}

// Prepare begins to watch the files of a process that is about to be created, so
// that no change after its start is missed, and a tree that is too large refuses it.
func (w *Watchers) Prepare(_ api.Caller, def *registry.Definition) error {
	if len(def.Watch) == 0 {
		return nil
	}
	const untilFollowed = 10 * time.Second
	sub := w.trees.subscribe(w.Open, w.globbed(def), func([]Change) {})
	if err := sub.sync(); err != nil {
		sub.close()
		return api.Errorf(api.Limit, "cannot watch the files: %v; use narrower globs", err)
	}
	time.AfterFunc(untilFollowed, sub.close)
	return nil
}

func (w *Watchers) workspace(def *registry.Definition) filewatch.Options {
	o := filewatch.Options{Workspace: def.Workspace, Private: string(w.r.Home)}
	// A workspace may be only a label, and a command may run outside of it.
	if rest, err := filepath.Rel(def.Workspace, filewatch.Resolve(def.Cwd)); err != nil || !filepath.IsLocal(rest) {
		o.Workspace = def.Cwd
	}
	return o
}

func (w *Watchers) globbed(def *registry.Definition) filewatch.Options {
	o := w.workspace(def)
	o.Dir, o.Globs = def.Cwd, def.Watch
	return o
}

// Announce says so if the files that restart a process are polled for.
func (w *Watchers) Announce(def *registry.Definition) []string {
	if len(def.Watch) == 0 {
		return nil
	}
	if why := w.trees.polling(w.globbed(def)); why != nil {
		return []string{"its files are polled for changes, since " + why.Error()}
	}
	return nil
}

// A Standing is how far a watcher is with the last change to the files.
type Standing struct {
	Settled bool
	// Verdict is empty for a process that is no watcher. From and To are the cursors of its cycle's output.
	Verdict  api.Verdict
	From, To int64
	// Notes qualify the verdict, or say what is still awaited.
	Notes []string
	// Recheck, unless 0, is when time alone may change the standing.
	Recheck time.Duration
}

// and returns the standing of two watchers in one process.
func (s Standing) and(other Standing) Standing {
	return Standing{
		Settled: s.Settled && other.Settled, Verdict: s.Verdict.And(other.Verdict),
		From: min(s.From, other.From), To: max(s.To, other.To),
		Notes: slices.Concat(s.Notes, other.Notes), Recheck: sooner(s.Recheck, other.Recheck),
	}
}

// sooner takes 0 for never.
func sooner(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func (w *Watchers) followerOf(p *registry.Process) *follower {
	return registry.Get(w.r, func(*registry.View) *follower {
		if f := w.followers[p]; f != nil && f.shown != "" {
			return f
		}
		return nil
	})
}

// Stand returns how p stands with the changes that have been noticed. An answer of
// settled is true only if it is given again after [Watchers.Sync].
func (w *Watchers) Stand(p *registry.Process) Standing {
	if w.followerOf(p) == nil {
		w.Among([]*registry.Process{p})
	}
	if f := w.followerOf(p); f != nil {
		return f.stand()
	}
	s := output.Open(w.r, p, "")
	defer s.Close()
	if !s.State.Ended() {
		young := s.State == api.Pending || time.Since(s.StartedAt) < launchTime
		return Standing{Settled: !young, From: s.Log.End, To: s.Log.End, Recheck: launchTime / 20,
			Notes: []string{"it is no watcher that tend knows; start it with watch, or with cycle_start, cycle_pass and cycle_fail"}}
	}
	return endedStanding(s, registry.Get(w.r, func(v *registry.View) []string { return records.Of(v, p).Tools }))
}

func endedStanding(s *output.Snapshot, tools []string) Standing {
	standing := Standing{Settled: true, Verdict: api.VerdictUnknown, From: s.RunStart, To: s.Log.End, Notes: []string{"it has ended, so it judges no more edits"}}
	if s.Status == api.StatusFailed {
		standing.Verdict = api.VerdictFail
	}
	for _, name := range tools {
		if tool := cycles.Named(name); tool != nil && tool.ToWatch != "" && s.State == api.Exited {
			standing.Notes = append(standing.Notes, tool.ToWatch)
		}
	}
	return standing
}

// Sync returns once every change that was made to the processes' files before the call has been noticed.
func (w *Watchers) Sync(processes []*registry.Process) {
	done := map[*sharedTree]bool{}
	for _, p := range processes {
		if f := w.followerOf(p); f != nil {
			for _, sub := range f.subscriptions() {
				if sub.isOpen() && !done[sub.shared] {
					done[sub.shared] = true
					_ = sub.sync() // the standing tells of a failure
				}
			}
		}
	}
}

// Awaiting says that a call is blocked on the processes' verdicts, until done is called.
func (w *Watchers) Awaiting(processes []*registry.Process) (done func()) {
	var followers []*follower
	for _, p := range processes {
		if f := w.followerOf(p); f != nil {
			f.waits.Add(1)
			followers = append(followers, f)
		}
	}
	return func() {
		for _, f := range followers {
			f.waits.Add(-1)
		}
	}
}
