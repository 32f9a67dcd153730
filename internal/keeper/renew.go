package keeper

import (
	"os"

	"github.com/tend/tend/internal/home"
)

// Renew asks a keeper whose Hello says Renewable to become the daemon's own
// program, once the daemon has exited and if no run is alive then. It keeps its
// pid, so a service manager notices nothing.
func (c *Client) Renew() error {
	_, err := c.call(request{Op: opRenew})
	return err
}

// renew is called between two daemons, and returns only if the keeper stays as it is.
func (k *keeper) renew() {
	if !k.renewing.Swap(false) || k.busy() {
		return
	}
	program, args := k.daemonProgram(), []string{"serve"}
	if k.Detached {
		args = append(args, "--detached")
	}
	k.diary.printf("idle; making way for %s", program)
	err := k.lock.HandOver(program, args, withVariable(os.Environ(), home.Variable, string(k.Home)))
	k.diary.printf("cannot make way for %s: %v", program, err)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.hello.Renewable = false // or each new daemon would ask again
}
