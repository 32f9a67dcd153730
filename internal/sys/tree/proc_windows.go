package tree

import (
	"path/filepath"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// withProcess calls f with a handle to pid, if that is alive.
func withProcess(pid int, access uint32, f func(windows.Handle)) bool {
	process, err := windows.OpenProcess(access|windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer closeHandle(process)
	if state, _ := windows.WaitForSingleObject(process, 0); state != uint32(windows.WAIT_TIMEOUT) {
		return false
	}
	f(process)
	return true
}

func closeHandle(handle windows.Handle) { _ = windows.CloseHandle(handle) }

func times(process windows.Handle) (start int64, cpu time.Duration) {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(process, &created, &exited, &kernel, &user)
	ticks := func(t windows.Filetime) int64 { return int64(t.HighDateTime)<<32 | int64(t.LowDateTime) }
	return ticks(created), time.Duration(ticks(kernel)+ticks(user)) * 100
}

// memoryCounters is VM_COUNTERS.
type memoryCounters struct {
	_          [2]uintptr
	_          uint32
	_          uintptr
	workingSet uintptr
	_          [6]uintptr
}

func describe(pid int) (Process, bool) {
	p := Process{PID: pid}
	alive := withProcess(pid, 0, func(process windows.Handle) {
		var basic windows.PROCESS_BASIC_INFORMATION
		var memory memoryCounters
		_ = windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil)
		_ = windows.NtQueryInformationProcess(process, windows.ProcessVmCounters, unsafe.Pointer(&memory), uint32(unsafe.Sizeof(memory)), nil)
		p.Parent, p.RSS = int(basic.InheritedFromUniqueProcessId), int64(memory.workingSet)
		_, p.CPU = times(process)
		path := make([]uint16, 1024)
		if size := uint32(len(path)); windows.QueryFullProcessImageName(process, 0, &path[0], &size) == nil {
			p.Name = filepath.Base(windows.UTF16ToString(path))
		}
	})
	return p, alive
}

func arguments(pid int) (args []string) {
	withProcess(pid, 0, func(process windows.Handle) {
		// A UNICODE_STRING, and after it the text that it points to.
		buf := make([]uint64, 8<<10+2)
		if windows.NtQueryInformationProcess(process, windows.ProcessCommandLineInformation, unsafe.Pointer(&buf[0]), uint32(8*len(buf)), nil) == nil {
			args, _ = windows.DecomposeCommandLine((*windows.NTUnicodeString)(unsafe.Pointer(&buf[0])).String())
		}
	})
	return args
}

func allPIDs() []int {
	ids := make([]uint32, 16<<10)
	var size uint32
	_ = windows.EnumProcesses(ids, &size)
	pids := make([]int, size/4)
	for i := range pids {
		pids[i] = int(ids[i])
	}
	return pids
}

// A member is known by its job alone, which only the keeper can ask about.
func readMark(int) Mark  { return 0 }
func readRun(int) string { return "" }

// bootID may be empty. Start times here are dates, so they tell boots apart by themselves.
func bootID() string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	count, _, _ := key.GetIntegerValue("BootId")
	return strconv.FormatUint(count, 10)
}
