package tree

import (
	"encoding/binary"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxSignal = 31

// From sys/proc_info.h and sys/proc.h.
const (
	callListPIDs  = 1
	callPIDInfo   = 2
	callPIDFDInfo = 3
	callPIDRusage = 9

	flavorListFDs    = 1
	flavorTaskInfo   = 4
	flavorSocketInfo = 3
	flavorRusageV2   = 2

	listByParent = 6

	noDevice = -1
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
		dead:       isEnding(info.Proc.P_stat, info.Proc.P_flag),
		background: info.Eproc.Tdev != noDevice && info.Eproc.Pgid != info.Eproc.Tpgid,
		caught:     signalSet(info.Proc.P_sigcatch), ignored: signalSet(info.Proc.P_sigignore),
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

func childrenOf(parent entry) (pids []int) {
	// This call takes the kind of list where the others take a pid. What doesn't fit is left to the next scan.
	list := procInfo(callListPIDs, listByParent, parent.pid, 0, make([]byte, 4<<10))
	for ; len(list) >= 4; list = list[4:] {
		pids = append(pids, int(binary.NativeEndian.Uint32(list)))
	}
	return pids
}

// isRunning reads the count of running threads in struct proc_taskinfo.
func isRunning(pid int) bool {
	const size, runningOffset = 96, 88
	info := procInfo(callPIDInfo, pid, flavorTaskInfo, 0, make([]byte, size))
	return len(info) == size && binary.NativeEndian.Uint32(info[runningOffset:]) > 0
}

func describe(pid int) (Process, bool) {
	e, ok := lookup(pid)
	info := readRusageInfo(pid)
	return Process{PID: pid, Parent: e.parent, Name: e.name, RSS: info.footprint, CPU: info.cpu}, ok && !e.dead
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
func readMark(int) Mark      { return 0 }
func setMark(int, Mark)      {}
func readSlack(int) int      { return 0 }
func setSlack(int, int) bool { return false }

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Observe reports whether a thread of pids is running. What the others are
// blocked on is told only to a debugger, and so is Unknown.
func Observe(pids []int, _ int) Activity {
	activity := Activity{Unknown: len(pids) > 0}
	for _, pid := range pids {
		activity.Busy = activity.Busy || isRunning(pid)
	}
	return activity
}
