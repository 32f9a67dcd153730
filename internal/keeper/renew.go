package keeper

import (
	"cmp"
	"os"

	"github.com/tend/tend/internal/sys/home"
)

// lifeVariable carries Hello.Life across a renewal. What lasts as long as a keeper,
// such as an open dashboard or the stop of an auto-started agent, must not notice one.
const lifeVariable = "TEND_KEEPER_LIFE"

// inherit takes up what renew has handed over, if this process began so.
func (k *keeper) inherit() {
	if k.lock = k.Home.InheritedLock(); k.lock != nil {
		k.hello.Life = cmp.Or(os.Getenv(lifeVariable), k.hello.Life)
		_ = os.Unsetenv(lifeVariable)
	}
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
	k.daemonLog.printf("idle; making way for %s", program)
	env := withVariable(withVariable(os.Environ(), home.Variable, string(k.Home)), lifeVariable, k.hello.Life)
	err := k.lock.HandOver(program, args, env)
	k.daemonLog.printf("cannot make way for %s: %v", program, err)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.hello.Renewable = false // or each new daemon would ask again
}
