package tree

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	// killedCode is the exit code of a process that we terminate, as 128 + SIGKILL is elsewhere.
	killedCode = 137

	// Messages of a job's completion port.
	jobEmpty           = 4
	jobProcessExited   = 7
	jobProcessAbnormal = 8
)

// Tracker starts each tree in a Job Object, which no descendant can leave.
type Tracker struct {
	port   windows.Handle
	strays *Tree

	mu      sync.Mutex
	lastKey uintptr
	byKey   map[uintptr]*Tree
}

// tracking is guarded by the Tracker's lock.
type tracking struct {
	job    windows.Handle // 0 once forgotten
	key    uintptr
	killed bool
	usage  Usage
}

// Interrupter is an Observer that can ask its tree to stop. Windows has no
// signals, and only whoever holds a run's console and stdin can imitate them.
type Interrupter interface{ Interrupt(Signal) }

// NewTracker returns a tracker. There is no portable way here to fall back on.
func NewTracker(bool) (*Tracker, error) {
	port, err := windows.CreateIoCompletionPort(windows.InvalidHandle, 0, 0, 1)
	if err != nil {
		return nil, err
	}
	t := &Tracker{port: port, strays: &Tree{}, byKey: map[uintptr]*Tree{}}
	go t.listen()
	return t, nil
}

func (t *Tracker) listen() {
	// The third result is a pid here, which must not be seen as a pointer.
	next := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetQueuedCompletionStatus")
	for {
		var message uint32
		var key, pid uintptr
		ok, _, _ := next.Call(uintptr(t.port), uintptr(unsafe.Pointer(&message)), uintptr(unsafe.Pointer(&key)), uintptr(unsafe.Pointer(&pid)), windows.INFINITE)
		if ok == 0 {
			return
		}
		t.mu.Lock()
		tr := t.byKey[key]
		t.mu.Unlock()
		if tr != nil && (message == jobEmpty || message == jobProcessExited || message == jobProcessAbnormal) {
			tr.ended(nil)
		}
	}
}

// Start calls create, which must make a suspended process, and puts that in a
// new job. The caller resumes the process, or on failure terminates it. The job
// of a run ends with this process; that of the daemon, which has no run id, doesn't.
func (t *Tracker) Start(run string, mark Mark, observer Observer, create func() (pid int, err error)) (*Tree, error) {
	pid, err := create()
	if err != nil {
		return nil, err
	}
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE
	process, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return nil, err
	}
	tr := &Tree{Root: Root{Run: run, Mark: mark, PID: pid}, observer: observer}
	tr.StartTime, _ = times(process)
	if err := t.enclose(tr, process); err != nil {
		closeHandle(process)
		t.Forget(tr)
		return nil, fmt.Errorf("cannot put it in a Job Object: %w", err)
	}
	go t.await(tr, process)
	return tr, nil
}

func (t *Tracker) enclose(tr *Tree, process windows.Handle) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tr.job, err = windows.CreateJobObject(nil, nil); err != nil {
		return err
	}
	t.lastKey++
	tr.key, t.byKey[t.lastKey] = t.lastKey, tr

	// Breaking away is not allowed: Cygwin and MSYS do it whenever they may.
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	if tr.Run != "" {
		limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}
	association := struct {
		key  uintptr
		port windows.Handle
	}{tr.key, t.port}
	_, limited := windows.SetInformationJobObject(tr.job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_, associated := windows.SetInformationJobObject(tr.job, windows.JobObjectAssociateCompletionPortInformation, uintptr(unsafe.Pointer(&association)), uint32(unsafe.Sizeof(association)))
	return errors.Join(limited, associated, windows.AssignProcessToJobObject(tr.job, process))
}

// await doesn't rely on the job's messages, whose delivery isn't promised.
func (t *Tracker) await(tr *Tree, process windows.Handle) {
	defer closeHandle(process)
	var code uint32
	_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
	_ = windows.GetExitCodeProcess(process, &code)
	status := Status{Code: int(code)}
	t.mu.Lock()
	if tr.killed && code == killedCode {
		status = Status{Signal: Kill}
	}
	t.mu.Unlock()
	tr.ended(&status)
}

// Forget drops a tree whose first process has exited. What is left of a run ends with its job.
func (t *Tracker) Forget(tr *Tree) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tr.job != 0 {
		closeHandle(tr.job)
	}
	tr.job = 0
	delete(t.byKey, tr.key)
}

// Strays returns a tree that is always empty.
func (t *Tracker) Strays() *Tree { return t.strays }

// StraysSince returns none.
func (*Tracker) StraysSince(*Tree) []int { return nil }

// Members returns each tree's live pids, oldest first.
func (t *Tracker) Members(trees ...*Tree) [][]int {
	all := make([][]int, len(trees))
	for i, tr := range trees {
		all[i] = t.sweep(tr, "", sparing{}).live
	}
	return all
}

// Signal ends a tree for KILL, and otherwise asks it to stop.
func (t *Tracker) Signal(tr *Tree, sig Signal, _ int) { t.visit(tr, sig, sparing{}) }

// mainSteps finds none to signal: a console break reaches a whole group or nobody.
func (*Tracker) mainSteps(*Tree, Signal) []mainStep { return nil }

// sweep looks at a tree and sends sig, if any, to its members.
func (t *Tracker) sweep(tr *Tree, sig Signal, rule sparing) census {
	if c := t.visit(tr, "", rule); sig == "" || c.empty() {
		return c
	}
	tr.sent(sig)
	return t.visit(tr, sig, rule)
}

func (t *Tracker) visit(tr *Tree, sig Signal, rule sparing) (c census) {
	if asker, ok := tr.observer.(Interrupter); ok && sig != "" && sig != Kill {
		asker.Interrupt(sig)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// Taken before the list, so that a pid which is reused later shows as too young.
	var now windows.Filetime
	windows.GetSystemTimeAsFileTime(&now)
	for _, pid := range programsOf(tr.job) {
		if len(rule.names) > 0 && (pid != tr.PID || rule.attachedToo) {
			p, _ := describe(pid)
			if slices.Contains(c.spared, p.Parent) || (rule.attachedToo && rule.covers(pid, p.Name)) {
				c.spared = append(c.spared, pid)
				continue
			}
		}
		c.live = append(c.live, pid)
	}
	if sig != Kill || len(c.live) == 0 {
		return c
	}
	if tr.killed = true; len(c.spared) == 0 {
		_ = windows.TerminateJobObject(tr.job, killedCode)
		return c
	}
	for _, pid := range c.live {
		terminate(pid, func(start int64) bool { return start <= int64(now.HighDateTime)<<32|int64(now.LowDateTime) })
	}
	return c
}

// terminate ends pid if its start time passes a check.
func terminate(pid int, check func(start int64) bool) {
	withProcess(pid, windows.PROCESS_TERMINATE, func(process windows.Handle) {
		if start, _ := times(process); check(start) {
			_ = windows.TerminateProcess(process, killedCode)
		}
	})
}

// programsOf returns a job's members but for its console host. One that ends while it is
// looked at has no name to be told by, so a list that has changed meanwhile is taken again.
func programsOf(job windows.Handle) (programs []int) {
	members := jobMembers(job)
	for range 3 {
		before := members
		programs = slices.DeleteFunc(slices.Clone(before), isConsoleHost)
		if members = jobMembers(job); slices.Equal(before, members) {
			break
		}
	}
	return programs
}

// isConsoleHost tells the process that the system adds to a job for its console. It
// outlives its last client by a moment, and would pass for a leftover. It ends with the job.
func isConsoleHost(pid int) bool {
	p, _ := describe(pid)
	return strings.EqualFold(p.Name, "conhost.exe")
}

func jobMembers(job windows.Handle) []int {
	for room := 64; job != 0; room *= 4 {
		// JOBOBJECT_BASIC_PROCESS_ID_LIST: two counts of 32 bits, then the pids.
		list := make([]uint64, 1+room)
		err := windows.QueryInformationJobObject(job, windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(&list[0])), uint32(8*len(list)), nil)
		if errors.Is(err, windows.ERROR_MORE_DATA) {
			continue
		}
		pids := make([]int, list[0]>>32)
		for i := range pids {
			pids[i] = int(list[1+i])
		}
		return pids
	}
	return nil
}

// End ends trees whose keeper has died. Their jobs ended with it, so only a
// first process that never reached its job can be left. It has no survivors to return.
func End(boot string, _ time.Duration, roots ...Root) (survivors []int) {
	if boot == BootID() {
		for _, root := range roots {
			terminate(root.PID, func(start int64) bool { return start == root.StartTime })
		}
	}
	return nil
}
