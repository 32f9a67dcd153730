package capacity

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// OnShortage has notify called whenever programs have had to wait for memory, until ctx ends.
// Nothing is polled. It does nothing on a kernel that keeps no such figures, or won't share them.
func OnShortage(ctx context.Context, notify func()) {
	_ = onStall(ctx, "/proc/pressure/memory", notify) // the caller's own samples remain
}

// onStall sets a trigger on one of the kernel's files of pressure stall information.
func onStall(ctx context.Context, path string, notify func()) error {
	// 50 ms within 2 s, which is the shortest window that needs no privilege.
	const trigger = "some 50000 2000000\x00"
	// Not an os.File: the runtime's own poller would use up the events.
	stalls, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_, err = unix.Write(stalls, []byte(trigger))
	var ended, end *os.File
	if err == nil {
		ended, end, err = os.Pipe()
	}
	if err != nil {
		return errors.Join(err, unix.Close(stalls))
	}
	context.AfterFunc(ctx, func() { end.Close() })
	go func() {
		defer ended.Close()
		defer unix.Close(stalls)
		files := []unix.PollFd{{Fd: int32(stalls), Events: unix.POLLPRI}, {Fd: int32(ended.Fd()), Events: unix.POLLIN}}
		for {
			switch _, err := unix.Poll(files, -1); {
			case errors.Is(err, unix.EINTR):
			case err != nil, files[0].Revents&unix.POLLERR != 0, files[1].Revents != 0:
				return
			default:
				notify()
			}
		}
	}()
	return nil
}
