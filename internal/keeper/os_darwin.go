package keeper

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/sys/logfile"
)

const (
	descriptorFolder = "/dev/fd"
	getTermios       = unix.TIOCGETA
	setTermios       = unix.TIOCSETA
	bytesToRead      = 0x4004667f // FIONREAD
	// maxLine is the longest line that a terminal in line mode passes on whole.
	maxLine = 1023
)

func pipe() ([2]int, error) {
	return closeOnExec(func() (ends [2]int, err error) {
		err = unix.Pipe(ends[:])
		return ends, err
	})
}

func socketPair() ([2]int, error) {
	return closeOnExec(func() ([2]int, error) { return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0) })
}

// closeOnExec holds off forks, since the flag can't be set in the same step here.
func closeOnExec(open func() ([2]int, error)) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := open()
	if err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends, err
}

func (*output) splice(*logfile.Writer) int { return 0 }

type relay struct{}

func (*relay) open() error { return nil }

func setPipeSize(int, int) {}

// setLimits can't reach into another process here; the gate's shell does it.
func setLimits(int, map[string]uint64) (unmet []string) { return nil }

func limitCommands(limits map[string]uint64) (script string) {
	for name, flag := range map[string]string{"cpu": "t", "nofile": "n", "nproc": "u"} {
		if soft, ok := limits[name]; ok && soft >= unix.RLIM_INFINITY {
			script += fmt.Sprintf("; ulimit -S -%s unlimited 2>/dev/null", flag)
		} else if ok {
			script += fmt.Sprintf("; ulimit -S -%s %d 2>/dev/null", flag, soft)
		}
	}
	if script != "" {
		script += "; :" // a limit that is refused mustn't become the command's $?
	}
	return script
}

// poller is a kqueue, which a child never inherits.
type poller struct{ fd int }

func newPoller() (*poller, error) {
	fd, err := unix.Kqueue()
	return &poller{fd}, err
}

func (p *poller) add(fd int) error { return p.change(fd, unix.EV_ADD) }

func (p *poller) remove(fd int) { _ = p.change(fd, unix.EV_DELETE) }

func (p *poller) change(fd int, flags uint16) error {
	_, err := unix.Kevent(p.fd, []unix.Kevent_t{{Ident: uint64(fd), Filter: unix.EVFILT_READ, Flags: flags}}, nil, nil)
	return err
}

// run calls ready for each descriptor that can be read, for ever.
func (p *poller) run(ready func(fd int)) {
	for events := make([]unix.Kevent_t, 64); ; {
		n, err := unix.Kevent(p.fd, nil, events, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		for _, event := range events[:max(n, 0)] {
			ready(int(event.Ident))
		}
	}
}
