package cli

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// signalNumber knows the signals whose numbers are the same on every system that --host can reach.
func signalNumber(name string) int {
	return map[string]int{
		"SIGHUP": 1, "SIGINT": 2, "SIGQUIT": 3, "SIGILL": 4, "SIGTRAP": 5, "SIGABRT": 6,
		"SIGFPE": 8, "SIGKILL": 9, "SIGSEGV": 11, "SIGPIPE": 13, "SIGALRM": 14, "SIGTERM": 15,
	}[name]
}

// enableEscapes reports whether a terminal understands escape codes, asking it to where that is needed.
func enableEscapes(f *os.File) bool {
	var mode uint32
	console := windows.Handle(f.Fd())
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// inBackground is always false: a console has no job control.
func inBackground(*os.File) bool { return false }

// onResize calls resized whenever the terminal may have changed size, until ctx ends.
// A console tells of that only among its input events, which raw mode does not pass on.
func onResize(ctx context.Context, resized func()) {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for {
		resized()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
