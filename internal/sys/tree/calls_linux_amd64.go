package tree

import "golang.org/x/sys/unix"

// The system calls that wait on several descriptors.
var (
	selectCalls = []int{unix.SYS_SELECT, unix.SYS_PSELECT6}
	pollCalls   = []int{unix.SYS_POLL, unix.SYS_PPOLL}
	epollCalls  = []int{unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2}
)
