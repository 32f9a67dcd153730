package tree

import (
	"encoding/binary"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxSignal = 31

// From sys/proc_info.h and sys/proc.h.
const (
	callPIDInfo   = 2
	callPIDFDInfo = 3

	flavorListFDs    = 1
	flavorTaskInfo   = 4
	flavorSocketInfo = 3

	stateZombie = 5
)

// procInfo is the system call behind libproc, which is out of reach without cgo.
func procInfo(call, pid, flavor, arg int, buf []byte) []byte {
	n, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, uintptr(call), uintptr(pid), uintptr(flavor), uintptr(arg),
		uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)))
	if errno != 0 {
		return nil
	}
	return buf[:min(int(n), len(buf))]
}

func toEntry(info *unix.KinfoProc) entry {
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return entry{
		pid: pid, parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), session: session,
		start: info.Proc.P_starttime.Nano(), name: unix.ByteSliceToString(info.Proc.P_comm[:]),
		dead: info.Proc.P_stat == stateZombie,
	}
}

func lookup(pid int) (entry, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid {
		return entry{}, false
	}
	return toEntry(info), true
}

func table() []entry {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := make([]entry, len(infos))
	for i := range infos {
		all[i] = toEntry(&infos[i])
	}
	return all
}

func allPIDs() []int {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	pids := make([]int, len(infos))
	for i := range infos {
		pids[i] = int(infos[i].Proc.P_pid)
	}
	return pids
}

// task is the part of struct proc_taskinfo that we use.
type task struct {
	resident int64
	ticks    uint64
	running  bool
}

func readTask(pid int) task {
	const size = 96
	info := procInfo(callPIDInfo, pid, flavorTaskInfo, 0, make([]byte, size))
	if len(info) < size {
		return task{}
	}
	return task{
		resident: int64(binary.NativeEndian.Uint64(info[8:])),
		ticks:    binary.NativeEndian.Uint64(info[16:]) + binary.NativeEndian.Uint64(info[24:]),
		running:  binary.NativeEndian.Uint32(info[88:]) > 0,
	}
}

// tick is the unit of CPU times in nanoseconds, which isn't 1 on Apple's processors.
var tick = sync.OnceValue(func() float64 {
	if hertz, err := unix.SysctlUint64("hw.tbfrequency"); err == nil && hertz > 0 {
		return 1e9 / float64(hertz)
	}
	return 1
})

func describe(pid int) (Process, bool) {
	e, ok := lookup(pid)
	t := readTask(pid)
	return Process{PID: pid, Parent: e.parent, Name: e.name, RSS: t.resident, CPU: time.Duration(float64(t.ticks) * tick())}, ok && !e.dead
}

func readProcArgs(pid int) (args, env []string) {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return parseProcArgs(data)
}

func arguments(pid int) []string {
	args, _ := readProcArgs(pid)
	return args
}

func readRun(pid int) string {
	_, env := readProcArgs(pid)
	for _, variable := range env {
		if run, ok := strings.CutPrefix(variable, RunVariable+"="); ok {
			return run
		}
	}
	return ""
}

// macOS has no limit to spare, and doesn't show one process another's.
func readMark(int) Mark { return 0 }
func setMark(int, Mark) {}

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Observe reports whether a thread of pids is running. What the others are
// blocked on is told only to a debugger, and so is Unknown.
func Observe(pids []int, _ int) Activity {
	activity := Activity{Unknown: len(pids) > 0}
	for _, pid := range pids {
		activity.Busy = activity.Busy || readTask(pid).running
	}
	return activity
}
