//go:build unix

package cli

import (
	"context"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

func signalNumber(name string) int { return int(unix.SignalNum(name)) }

// enableEscapes reports whether a terminal understands escape codes, asking it to where that is needed.
func enableEscapes(*os.File) bool { return true }

// inBackground reports whether f is our terminal and another job has it. A read would then suspend us.
func inBackground(f *os.File) bool {
	return hasOtherForeground(f, func(fd int) (int, error) { return unix.IoctlGetInt(fd, unix.TIOCGPGRP) })
}

func hasOtherForeground(f *os.File, foregroundOf func(fd int) (int, error)) bool {
	if !isTerminal(f) { // macOS answers for a pipe too, with 0
		return false
	}
	foreground, err := foregroundOf(int(f.Fd()))
	return err == nil && foreground != unix.Getpgrp()
}

// onResize calls resized whenever the terminal may have changed size, until ctx ends.
func onResize(ctx context.Context, resized func()) {
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, unix.SIGWINCH)
	defer signal.Stop(changes)
	for {
		// The first call covers a change that came before the signal was asked for.
		resized()
		select {
		case <-changes:
		case <-ctx.Done():
			return
		}
	}
}
