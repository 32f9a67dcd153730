package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
)

// run is one execution of a command. While it just runs, it has no goroutine.
type run struct {
	keeper *keeper
	info   proto.RunInfo // guarded by the keeper's lock

	spawned chan struct{} // closed once the fields below it are set
	failure error
	tree    *tree.Tree // nil for an inherited run
	log     *log
	stdout  *log     // nil unless the streams are Separate
	dropped int64    // what the logs had dropped before this run
	unmet   []string // see Started
	stdio   *stdio

	input    input
	exited   chan struct{} // closed once info has the exit
	stale    atomic.Bool   // a recount of the leftovers is on its way
	counting sync.Mutex    // keeps an older count from replacing a newer one
	released bool          // guarded by counting
}

func inheritedRun(k *keeper, info proto.RunInfo) *run {
	done := make(chan struct{})
	close(done)
	return &run{keeper: k, info: info, spawned: done, exited: done, stdio: noStdio(), input: input{closed: true}}
}

func (k *keeper) spawn(spec *proto.Spec) (proto.Started, error) {
	if err := checkSpec(spec); err != nil {
		return proto.Started{}, err
	}
	k.mu.Lock()
	r, known := k.runs[spec.Run]
	if !known {
		if k.closed {
			k.mu.Unlock()
			return proto.Started{}, proto.ErrShuttingDown
		}
		r = &run{
			keeper: k, info: proto.RunInfo{Run: spec.Run, Mark: spec.Mark, Meta: spec.Meta},
			spawned: make(chan struct{}), exited: make(chan struct{}),
		}
		k.runs[spec.Run] = r
		k.spawning.Add(1)
	}
	k.mu.Unlock()

	if !known {
		started, err := r.start(spec)
		k.mu.Lock()
		if r.info.Started, r.failure = started, err; err != nil {
			delete(k.runs, spec.Run)
		}
		k.mu.Unlock()
		close(r.spawned)
		k.spawning.Done()
	}
	<-r.spawned
	return r.info.Started, r.failure
}

func checkSpec(s *proto.Spec) error {
	hasNUL := func(text string) bool { return strings.IndexByte(text, 0) >= 0 }
	switch {
	case s.Run == "" || s.Log == "":
		return errors.New("a run needs an id and a log")
	case s.Streams == proto.Separate && s.Terminal == nil && (s.StdoutLog == "" || s.StdoutLog == s.Log):
		return errors.New("separate streams need a second log")
	case s.Command == "" && len(s.Argv) == 0:
		return errors.New("there is no command")
	case hasNUL(s.Command) || hasNUL(s.Dir) || slices.ContainsFunc(s.Argv, hasNUL) || slices.ContainsFunc(s.Env, hasNUL):
		return errors.New("the command, its folder or its environment holds a NUL byte, which no program can be given")
	case s.Terminal != nil:
		return checkSize(*s.Terminal)
	}
	return nil
}

func checkSize(s proto.Size) error {
	const most = 1<<15 - 1
	if s.Cols < 1 || s.Rows < 1 || s.Cols > most || s.Rows > most {
		return fmt.Errorf("a terminal can't have %d columns and %d rows; each must be from 1 to %d", s.Cols, s.Rows, most)
	}
	return nil
}

func (r *run) start(spec *proto.Spec) (started proto.Started, err error) {
	defer func() {
		if err != nil {
			r.closeLogs()
		}
	}()
	if r.log, err = r.keeper.logs.open(spec.Log, spec.LogLimit); err != nil {
		return proto.Started{}, err
	}
	if spec.Streams == proto.Separate && spec.Terminal == nil {
		if r.stdout, err = r.keeper.logs.open(spec.StdoutLog, spec.LogLimit); err != nil {
			return proto.Started{}, err
		}
		r.stdout.use(func(*logfile.Writer) { r.stdout.replies = true })
	}
	r.log.use(func(*logfile.Writer) { r.log.dropTold = false })
	var loss logfile.Loss
	started.LogStart, started.StdoutStart, loss = r.ends()
	r.dropped = loss.Bytes
	r.input.closed = !spec.Stdin && spec.Terminal == nil
	spec.Env = withVariable(spec.Env, tree.RunVariable, spec.Run)
	started.Time = time.Now()
	if err := r.launch(spec); err != nil {
		return proto.Started{}, err
	}
	r.tree.MainFirst = spec.StopMainFirst
	started.PID, started.StartTime, started.Unmet = r.tree.PID, r.tree.StartTime, strings.Join(r.unmet, ", ")
	return started, nil
}

func (r *run) stdoutLog() *log { return cmp.Or(r.stdout, r.log) }

// stderrStream returns the stream under which stderr is logged. Only a split log tells two apart.
func stderrStream(s *proto.Spec) logfile.Stream {
	if s.Streams == proto.Split {
		return logfile.Stderr
	}
	return logfile.Stdout
}

// ends returns the ends of the run's logs, and what they have dropped in all.
func (r *run) ends() (log, stdout int64, loss logfile.Loss) {
	log, loss = r.log.flush()
	stdout, more := r.stdout.flush()
	loss.Bytes, loss.Cause = loss.Bytes+more.Bytes, cmp.Or(loss.Cause, more.Cause)
	return log, stdout, loss
}

// finishOutput takes all that the tree has written to the logs, even past a reader's hold.
func (r *run) finishOutput(empty bool) {
	defer r.keeper.logs.holds.suspend(r.log.path)()
	r.stdio.finish(empty)
}

// restLogs lets go of the logs' files without waiting for the release. That follows a
// commit, which on a full disk needs the very room that deleting these logs would give.
func (r *run) restLogs() {
	for _, l := range []*log{r.log, r.stdoutLog()} {
		l.use((*logfile.Writer).Rest)
	}
}

func (r *run) closeLogs() {
	r.keeper.logs.close(r.log)
	r.keeper.logs.close(r.stdout)
}

// Exited implements tree.Observer.
func (r *run) Exited(status tree.Status) {
	exit := &proto.Exit{Signal: status.Signal, Time: time.Now()}
	if status.Signal == "" {
		exit.Code = &status.Code
	}
	go r.recordExit(exit)
}

func (r *run) recordExit(exit *proto.Exit) {
	<-r.spawned
	k := r.keeper
	r.counting.Lock()
	defer r.counting.Unlock()
	leftovers := r.countLeftovers()
	r.input.abandon()
	// Drain before recording the exit: a waiter woken by the exit must see the last line.
	r.finishOutput(len(leftovers) == 0)
	var loss logfile.Loss
	exit.LogEnd, exit.StdoutEnd, loss = r.ends()
	if exit.Dropped = loss.Bytes - r.dropped; exit.Dropped > 0 {
		exit.DropCause, exit.DropTail = dropCause(loss), loss.Tail[max(0, int64(len(loss.Tail))-exit.Dropped):]
	}
	r.restLogs()
	exit.Usage = k.tracker.Usage(r.tree)[0]

	k.exits.save(proto.RunInfo{Started: r.info.Started, Run: r.info.Run, Mark: r.info.Mark, Meta: r.info.Meta, Exit: exit})
	k.mu.Lock()
	r.info.Exit, r.info.Leftovers = exit, leftovers
	k.listener.post(proto.Notice{Kind: proto.Exited, Run: r.info.Run, Exit: exit, Leftovers: leftovers})
	k.mu.Unlock()
	close(r.exited)
}

// countLeftovers returns none only for a tree that is certainly empty.
func (r *run) countLeftovers() []int {
	for {
		if pids, empty := r.keeper.tracker.Leftovers(r.tree); empty || len(pids) > 0 {
			slices.Sort(pids)
			return pids
		}
	}
}

// Changed implements tree.Observer.
func (r *run) Changed() {
	if r.stale.CompareAndSwap(false, true) {
		go r.recount()
	}
}

// recount brings the leftovers up to date. Before the exit there are none.
func (r *run) recount() {
	r.counting.Lock()
	defer r.counting.Unlock()
	r.stale.Store(false)
	if !isClosed(r.exited) || r.released || len(r.info.Leftovers) == 0 {
		return
	}
	leftovers := r.countLeftovers()
	if len(leftovers) == 0 {
		r.finishOutput(true)
		r.restLogs()
	}
	k := r.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if !slices.Equal(leftovers, r.info.Leftovers) {
		r.info.Leftovers = leftovers
		k.listener.post(proto.Notice{Kind: proto.Leftovers, Run: r.info.Run, Leftovers: leftovers})
	}
}

func (r *run) stop(sig tree.Signal, grace time.Duration, spare []string) proto.Stopped {
	if r.tree == nil {
		return proto.Stopped{Exit: r.info.Exit}
	}
	outcome := r.keeper.tracker.Stop(r.tree, sig, grace, spare)
	stopped := proto.Stopped{Signal: outcome.Signal, Survivors: outcome.Survivors, Spared: outcome.Spared, Strays: r.keeper.tracker.StraysSince(r.tree)}
	if isClosed(r.exited) || !slices.Contains(outcome.Survivors, r.info.PID) {
		// On macOS an exit waits until its terminal's output has been read.
		resume := r.keeper.logs.holds.suspend(r.log.path)
		<-r.exited
		resume()
		r.recount()
		stopped.Exit = r.info.Exit
	}
	return stopped
}

func (r *run) signal(sig tree.Signal) {
	if r.tree != nil {
		r.keeper.tracker.Signal(r.tree, sig, r.stdio.foreground())
	}
}

func (r *run) lowerPriority() {
	if r.tree != nil {
		r.keeper.tracker.LowerPriority(r.tree)
	}
}

func (r *run) probe(members []int) proto.Probe {
	p := r.stdio.probe(members)
	p.Members = members
	p.Unread += r.input.queued()
	if r.keeper.blind {
		p.Activity = tree.Activity{Busy: p.Busy, Unknown: len(members) > 0}
	}
	return p
}

func (r *run) release() {
	k := r.keeper
	r.counting.Lock()
	defer r.counting.Unlock()
	if !isClosed(r.exited) || r.released {
		return
	}
	r.released = true
	if r.tree != nil {
		k.tracker.Forget(r.tree)
	}
	r.stdio.close()
	r.closeLogs()
	k.exits.forget(r.info.Run)
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.runs, r.info.Run)
}
