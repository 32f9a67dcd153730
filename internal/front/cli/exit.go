package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
)

// Exit statuses, as timeout(1) and the shells use them.
const (
	statusFailed   = 1
	statusMisuse   = 2
	statusTimedOut = 124
	statusSignal   = 128 // plus the signal's number
)

// exitError ends tend with a chosen status, and with a message if it has a cause.
type exitError struct {
	status int
	cause  error
	// misuse adds a pointer to the verb's help.
	misuse bool
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

// exitStatus ends tend in silence with the given status. It is nil for 0.
func exitStatus(status int) error {
	if status == 0 {
		return nil
	}
	return &exitError{status: status}
}

// misusef reports a wrong command line.
func misusef(format string, args ...any) error {
	return &exitError{status: statusMisuse, cause: fmt.Errorf(format, args...), misuse: true}
}

// timedOutf reports a wait that ran out.
func timedOutf(format string, args ...any) error {
	return &exitError{status: statusTimedOut, cause: fmt.Errorf(format, args...)}
}

// report prints what a verb returned, and gives the exit status. Any error is a
// failure, but for an [exitError], and a request that the daemon found invalid.
func (a *app) report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{status: statusFailed, cause: err}
		if api.KindOf(err) == api.Invalid {
			exit.status = statusMisuse
		}
	}
	if exit.cause != nil {
		a.notef("%s", api.Brief(err.Error()))
	}
	if exit.misuse {
		fmt.Fprintf(a.stderr, "See '%s --help'.\n", cmd.CommandPath())
	}
	return exit.status
}

// statusOf gives the status that a shell would report for an ended process.
func statusOf(p api.Process) int {
	switch exit := p.Exit; {
	case exit == nil:
		return statusFailed
	case exit.Reason == api.ReasonTimeout:
		return statusTimedOut
	case p.State != api.Exited && exit.Clean():
		// It caught the signal of a stop; its work was still cut short.
		return statusFailed
	case exit.Code != nil:
		return *exit.Code
	case signalNumber(exit.Signal) > 0:
		return statusSignal + signalNumber(exit.Signal)
	default:
		return statusFailed
	}
}
