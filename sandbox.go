package tend

import (
	"errors"
	"net"
	"os"
	"slices"
	"syscall"

	"github.com/tend/tend/api"
)

// sandboxError returns the true cause if a failure to reach or start the daemon is the doing
// of a sandbox, else nil. No retry would help there, and a second state folder would only
// make a tend that the person can't see, and that ends with the sandbox.
func sandboxError(failure error) error {
	announced := slices.ContainsFunc([]string{"CODEX_SANDBOX", "CODEX_THREAD_ID", "SANDBOX_RUNTIME"}, func(name string) bool { return os.Getenv(name) != "" })
	var cause string
	switch {
	case announced && errors.Is(failure, syscall.EROFS):
		cause = "writing to the state folder"
	case errors.Is(failure, syscall.EPERM) && (announced || isDialError(failure)), socketsForbidden():
		cause = "reaching the daemon's socket"
	default:
		return nil
	}
	return api.Errorf(api.Forbidden, "this command runs in a sandbox that forbids %s; use tend's MCP tools, which run outside it, or ask to run this command outside the sandbox", cause)
}

func isDialError(err error) bool {
	_, ok := errors.AsType[*net.OpError](err)
	return ok
}

// socketsForbidden finds a filter of system calls even where there is no socket to be refused at.
func socketsForbidden() bool {
	_, err := net.Dial("unix", os.DevNull)
	return errors.Is(err, syscall.EPERM)
}
