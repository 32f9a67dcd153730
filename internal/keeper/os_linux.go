package keeper

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/sys/caller"
	"github.com/tend/tend/internal/sys/logfile"
)

const (
	descriptorFolder = "/proc/self/fd"
	getTermios       = unix.TCGETS
	setTermios       = unix.TCSETS
	bytesToRead      = unix.TIOCINQ
	// maxLine is the longest line that a terminal in line mode passes on whole.
	maxLine = 4095
)

func pipe() (ends [2]int, err error) {
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends, err
}

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

func (o *output) splice(w *logfile.Writer) int {
	if o.wide {
		return o.pump.relay.move(w, o.stream, o.fd)
	}
	return w.Splice(o.stream, o.fd)
}

func setPipeSize(fd, size int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, size) }

// setLimits gives a waiting child the caller's soft limits. It names those that it
// could not, since only a privileged keeper may pass its own hard ones.
func setLimits(pid int, limits map[string]uint64) (unmet []string) {
	for _, resource := range caller.Resources {
		var limit unix.Rlimit
		soft, given := limits[resource.Name]
		if !given || unix.Prlimit(pid, resource.Number, nil, &limit) != nil || soft == limit.Cur {
			continue
		}
		if unix.Prlimit(pid, resource.Number, &unix.Rlimit{Cur: soft, Max: max(soft, limit.Max)}, nil) != nil && soft > limit.Max {
			_ = unix.Prlimit(pid, resource.Number, &unix.Rlimit{Cur: limit.Max, Max: limit.Max}, nil)
			unmet = append(unmet, resource.Name)
		}
	}
	return unmet
}

func limitCommands(map[string]uint64) string { return "" }

// poller is an epoll instance. It is itself watched by the runtime's poller, so
// waiting on it takes no thread.
type poller struct{ fd int }

func newPoller() (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return &poller{fd}, unix.SetNonblock(fd, true)
}

func (p *poller) add(fd int) error {
	return unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

func (p *poller) remove(fd int) { _ = unix.EpollCtl(p.fd, unix.EPOLL_CTL_DEL, fd, nil) }

// run calls ready for each descriptor that can be read, for ever.
func (p *poller) run(ready func(fd int)) {
	events := make([]unix.EpollEvent, 64)
	serve := func(timeout int) {
		for {
			n, _ := unix.EpollWait(p.fd, events, timeout)
			if n == 0 {
				return
			}
			for _, event := range events[:max(n, 0)] {
				ready(int(event.Fd))
			}
		}
	}
	file := os.NewFile(uintptr(p.fd), "epoll")
	defer file.Close()
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool { serve(0); return false })
	}
	serve(-1) // on a kernel that can't nest epoll
}
