package capacity

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32             = windows.NewLazySystemDLL("kernel32.dll")
	globalMemoryStatusEx = kernel32.NewProc("GlobalMemoryStatusEx")
	getSystemTimes       = kernel32.NewProc("GetSystemTimes")
)

// memoryStatus is MEMORYSTATUSEX. What it calls the page file is memory and swap together.
type memoryStatus struct {
	length, _                     uint32
	total, available              int64
	_, availablePageFile, _, _, _ int64
}

// Read returns the machine as it is now.
func Read() Reading {
	// A failed call leaves zeros, which stand for unknown.
	status := memoryStatus{length: uint32(unsafe.Sizeof(memoryStatus{}))}
	_, _, _ = globalMemoryStatusEx.Call(uintptr(unsafe.Pointer(&status)))
	var idle, kernel, user int64 // in units of 100 ns; the kernel's time includes the idle time
	_, _, _ = getSystemTimes.Call(uintptr(unsafe.Pointer(&idle)), uintptr(unsafe.Pointer(&kernel)), uintptr(unsafe.Pointer(&user)))
	return Reading{
		Memory: status.total, Available: status.available, FreeSwap: max(0, status.availablePageFile-status.available),
		Cores: float64(runtime.NumCPU()), Busy: time.Duration(kernel+user-idle) * 100,
	}
}
