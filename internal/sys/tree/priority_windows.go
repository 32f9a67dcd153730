package tree

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// LowerPriority puts a tree behind other programs, for the processors.
func (t *Tracker) LowerPriority(tr *Tree) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tr.job == 0 {
		return
	}
	limits := jobLimits(tr.job)
	limits.BasicLimitInformation.LimitFlags |= windows.JOB_OBJECT_LIMIT_PRIORITY_CLASS
	limits.BasicLimitInformation.PriorityClass = windows.BELOW_NORMAL_PRIORITY_CLASS
	_, _ = windows.SetInformationJobObject(tr.job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
}
