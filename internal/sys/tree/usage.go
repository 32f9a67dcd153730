package tree

import "time"

// Usage is what a tree takes of the machine.
type Usage struct {
	// CPU is user and system time, with that of members that have ended. It never falls.
	CPU time.Duration `json:",omitempty"`
	// Memory is the bytes that the live members hold together.
	Memory int64 `json:",omitempty"`
	// PeakMemory is the larger of the highest Memory that a look has found, and the
	// peak that the system reported for any one member at its end. Zero is unknown.
	PeakMemory int64 `json:",omitempty"`
}

// after returns u with the totals of an earlier look, where those are higher.
func (u Usage) after(earlier Usage) Usage {
	return Usage{CPU: max(u.CPU, earlier.CPU), Memory: u.Memory, PeakMemory: max(u.PeakMemory, u.Memory, earlier.PeakMemory)}
}

// Measure returns the usage of pids, parents first, for a caller that doesn't
// track them. It has the children that they have reaped, but no other past member.
func Measure(pids []int) Usage {
	var total Usage
	for _, pid := range pids {
		cpu, memory := measurePID(pid)
		total.CPU, total.Memory = total.CPU+cpu, total.Memory+memory
	}
	return total.after(Usage{})
}
