//go:build unix

package tree

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// scanBatch is how many trees are looked at under the lock at once, so that a long list doesn't hold up a start.
const scanBatch = 32

// Tracker starts trees, follows them and reaps. It waits for every child of
// this process, so a program that has one can't use os/exec.
type Tracker struct {
	self, parent int
	marks        bool // members can be told by their mark
	adopts       bool // orphans become our children, so only our descendants need a look
	strays       *Tree
	watcher      *watcher // nil where orphans are adopted
	tablesRead   atomic.Int64

	// mu also pauses reaping, which pins the pids of our children, dead or alive.
	mu        sync.Mutex
	byMark    map[Mark]*Tree
	byRun     map[string]*Tree
	bySession map[int]*Tree
	bySlack   map[int]*Tree
	lastSlack int
	known     map[int]knownMember
	tables    [2]*snapshot // the latest two
}

// tracking is guarded by the Tracker's lock.
type tracking struct {
	reaped  bool
	slack   int   // see markBySlack
	members []int // as last seen, and so in Tracker.known
	meter   meter
}

// knownMember remembers a member, which stays one even if it then sheds every sign.
type knownMember struct {
	tree    *Tree
	start   int64
	child   bool // of ours: the pid can't change hands until we reap it
	watched bool
}

func newTracker(marks bool) *Tracker {
	return &Tracker{
		self: os.Getpid(), parent: os.Getppid(), marks: marks, strays: &Tree{},
		byMark: map[Mark]*Tree{}, byRun: map[string]*Tree{}, bySession: map[int]*Tree{}, bySlack: map[int]*Tree{},
		known: map[int]knownMember{},
	}
}

// NewTracker makes this process the reaper of its descendants. With portable
// set it does without what only Linux has, as it must on macOS.
func NewTracker(portable bool) (*Tracker, error) {
	if err := checkTable(); err != nil {
		return nil, err
	}
	t := newTracker(!portable)
	if t.adopts = !portable && adoptOrphans(); !t.adopts {
		var err error
		if t.watcher, err = newWatcher(t.memberEnded, t.memberForked); err != nil {
			return nil, err
		}
	}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	go func() {
		for range deaths {
			t.reap()
		}
	}()
	return t, nil
}

// Exempt takes this process and its future children out of any outer tend's tree.
func Exempt() { setMark(0, exemptMark) }

// Start calls fork, which must start a child in a session of its own, and makes
// that child the first process of a tree. The child must not fork before Start
// returns, since it is marked only now.
func (t *Tracker) Start(run string, mark Mark, observer Observer, fork func() (pid int, err error)) (*Tree, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pid, err := forkAside(fork)
	if err != nil {
		return nil, err
	}
	if t.marks && mark != 0 {
		setMark(pid, mark)
	}
	first, _ := lookup(pid)
	tr := &Tree{Root: Root{Run: run, Mark: mark, PID: pid, StartTime: first.start}, observer: observer}
	t.register(tr)
	t.bySession[pid], t.known[pid] = tr, knownMember{tree: tr, start: first.start, child: true}
	if t.adopts && mark != 0 && os.Geteuid() == 0 {
		t.markBySlack(tr)
	}
	if reportsForks && run != "" {
		t.watcher.watch(first)
	}
	return tr, nil
}

// markBySlack gives a tree a sign that survives su and sudo, which reset the limits, the
// environment and the session. It is a timer slack a little above the usual 50 µs.
func (t *Tracker) markBySlack(tr *Tree) {
	const usual, choices = 50_000, 9_999
	for range choices {
		t.lastSlack = t.lastSlack%choices + 1
		if slack := usual + t.lastSlack; t.bySlack[slack] == nil {
			if setSlack(tr.PID, slack) {
				tr.slack, t.bySlack[slack] = slack, tr
			}
			return
		}
	}
}

func (t *Tracker) register(tr *Tree) {
	if tr.Mark >= minMark {
		t.byMark[tr.Mark] = tr
	}
	if tr.Run != "" {
		t.byRun[tr.Run] = tr
	}
}

// Forget drops a tree whose first process has exited. What is left of it becomes strays.
func (t *Tracker) Forget(tr *Tree) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remember(tr, nil)
	delete(t.byMark, tr.Mark)
	delete(t.byRun, tr.Run)
	delete(t.bySlack, tr.slack)
}

func (t *Tracker) reap() {
	type death struct {
		tree   *Tree
		status *Status
	}
	var deaths []death
	t.mu.Lock()
	for {
		pid, owner := t.nextZombie()
		if pid == 0 {
			break
		}
		var status unix.WaitStatus
		var used unix.Rusage
		pid, err := unix.Wait4(pid, &status, unix.WNOHANG, &used)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if pid <= 0 {
			break
		}
		tr := t.known[pid].tree
		delete(t.known, pid)
		if owner = cmp.Or(owner, tr); owner != nil {
			owner.meter.add(&used, pid == owner.PID)
		}
		switch {
		case tr == nil:
		case pid != tr.PID || tr.reaped:
			if !slices.Contains(deaths, death{tree: tr}) {
				deaths = append(deaths, death{tree: tr})
			}
		case status.Signaled():
			tr.reaped, deaths = true, append(deaths, death{tr, &Status{Signal: signalName(status.Signal())}})
		default:
			tr.reaped, deaths = true, append(deaths, death{tr, &Status{Code: status.ExitStatus()}})
		}
	}
	t.mu.Unlock()
	for _, d := range deaths {
		d.tree.ended(d.status)
	}
}

// Strays returns the tree of our descendants that are in no other. It is always
// empty where orphans aren't adopted.
func (t *Tracker) Strays() *Tree { return t.strays }

// StraysSince returns the live strays that began after a tree did.
func (t *Tracker) StraysSince(tr *Tree) (pids []int) {
	if !t.adopts {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range t.scan(t.descendants(), sparing{}, t.strays)[t.strays] {
		if !m.dead && m.start >= tr.StartTime {
			pids = append(pids, m.pid)
		}
	}
	return pids
}

// Members returns each tree's live pids, parents first, from one quick look.
func (t *Tracker) Members(trees ...*Tree) [][]int {
	all := make([][]int, 0, len(trees))
	asked := t.tablesRead.Load()
	for batch := range slices.Chunk(trees, scanBatch) {
		t.mu.Lock()
		source, _ := t.source(asked)
		found := t.scan(source, sparing{}, batch...)
		t.mu.Unlock()
		for _, tr := range batch {
			all = append(all, count(found[tr]).live)
		}
	}
	return all
}

// Signal sends sig to a tree's members in a process group, or with group 0 to
// those in its own session. If there are none, it goes to all.
func (t *Tracker) Signal(tr *Tree, sig Signal, group int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	source, _ := t.source(t.tablesRead.Load())
	members := t.scan(source, sparing{}, tr)[tr]
	near := slices.DeleteFunc(slices.Clone(members), func(m member) bool {
		return m.dead || (group > 0 && m.group != group) || (group <= 0 && m.session != tr.PID)
	})
	if len(near) > 0 {
		members = near
	}
	t.deliver(tr, members, sig.number())
}

// End ends trees whose keeper has died: TERM, then KILL after grace. boot is
// the BootID under which they were started; under another, nothing is signalled.
// It returns the pids that it could not end.
func End(boot string, grace time.Duration, roots ...Root) (survivors []int) {
	if boot != BootID() {
		return nil
	}
	t := newTracker(true)
	trees := make([]*Tree, len(roots))
	for i, root := range roots {
		tr := &Tree{Root: root, tracking: tracking{reaped: true}}
		t.register(tr)
		if first, ok := lookup(root.PID); ok && root.PID > 1 && first.start == root.StartTime {
			t.bySession[root.PID], t.known[root.PID] = tr, knownMember{tree: tr, start: first.start}
		}
		trees[i] = tr
	}
	return t.StopAll(trees, grace)
}
