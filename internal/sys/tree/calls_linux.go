//go:build !amd64

package tree

import "golang.org/x/sys/unix"

// The system calls that wait on several descriptors.
var (
	selectCalls = []int{unix.SYS_PSELECT6}
	pollCalls   = []int{unix.SYS_PPOLL}
	epollCalls  = []int{unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2}
)
