package capacity

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// Read returns the machine as it is now. The CPU time of all programs is behind a Mach call, and is left out.
func Read() Reading {
	// A failed call leaves a zero, which stands for unknown.
	memory, _ := unix.SysctlUint64("hw.memsize")
	r := Reading{Memory: int64(memory), Available: int64(memory), Cores: float64(runtime.NumCPU())}
	// This is the percentage by which the kernel itself judges memory pressure.
	if level, err := unix.SysctlUint32("kern.memorystatus_level"); err == nil {
		r.Available = r.Memory / 100 * int64(level)
	}
	// A struct loadavg: three 32-bit averages, padding, and their 64-bit scale.
	if load, _ := unix.SysctlRaw("vm.loadavg"); len(load) >= 24 {
		r.Load = float64(binary.LittleEndian.Uint32(load)) / float64(max(1, binary.LittleEndian.Uint64(load[16:]))) / r.Cores
	}
	return r
}
