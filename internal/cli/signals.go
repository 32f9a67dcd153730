package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// catchEndings delivers the signals that would end us, and any others given.
// One that we were started ignoring, as under nohup, stays ignored.
func catchEndings(others ...os.Signal) chan os.Signal {
	caught := make(chan os.Signal, 4)
	for _, s := range append(others, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT) {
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
func untilSignal(parent context.Context, others ...os.Signal) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	caught := catchEndings(others...)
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
