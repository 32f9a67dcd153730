package tree

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// jobAccounts is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION. Its times are in units of 100 ns.
type jobAccounts struct {
	user, kernel int64
	_            [2]int64
	_            [4]uint32
}

// Usage returns each tree's usage. A job keeps the totals of its ended members by itself.
func (t *Tracker) Usage(trees ...*Tree) []Usage {
	all := make([]Usage, len(trees))
	for i, pids := range t.Members(trees...) {
		tr, now := trees[i], Measure(pids)
		var accounts jobAccounts
		t.mu.Lock()
		_ = windows.QueryInformationJobObject(tr.job, windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
		now.CPU, now.PeakMemory = max(now.CPU, time.Duration(accounts.user+accounts.kernel)*100), int64(jobLimits(tr.job).PeakJobMemoryUsed)
		tr.usage = now.after(tr.usage)
		all[i] = tr.usage
		t.mu.Unlock()
	}
	return all
}

func jobLimits(job windows.Handle) (limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION) {
	_ = windows.QueryInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)), nil)
	return limits
}

func measurePID(pid int) (cpu time.Duration, memory int64) {
	p, _ := describe(pid)
	return p.CPU, p.RSS
}
