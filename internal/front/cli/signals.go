package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// catchEndings delivers the signals that would end us.
// One that we were started ignoring, as under nohup, stays ignored.
func catchEndings() chan os.Signal {
	caught := make(chan os.Signal, 4)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	return caught
}

// endedBy gives the exit status of a program that a signal ended.
func endedBy(s os.Signal) error {
	number, _ := s.(syscall.Signal)
	return exitStatus(statusSignal + int(number))
}

// untilSignal returns a context that ends at any signal of [catchEndings], with
// the exit status as its cause. After release, the cause takes in any signal that
// has come, and those signals end us again.
func untilSignal(parent context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	caught := catchEndings()
	go func() {
		if s, ok := <-caught; ok {
			cancel(endedBy(s))
		}
		cancel(nil)
	}()
	return ctx, sync.OnceFunc(func() {
		signal.Stop(caught)
		close(caught)
		<-ctx.Done()
	})
}

// outliveBrokenPipe makes a write to a closed stdout fail, so that we can tidy up. The signal
// itself says nothing, since the socket of a daemon that has died raises it too.
func outliveBrokenPipe() (release func()) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGPIPE)
	return func() { signal.Stop(caught) }
}

// endedByWrite gives a failed write to stdout the status that a broken pipe would have given.
func endedByWrite(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return endedBy(syscall.SIGPIPE)
	}
	return err
}
