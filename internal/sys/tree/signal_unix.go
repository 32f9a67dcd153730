//go:build unix

package tree

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func lookupSignal(name string) (Signal, bool) {
	number := Signal(name).number()
	return signalName(number), number > 0 && number <= maxSignal
}

// number returns 0 for what is no signal.
func (s Signal) number() unix.Signal {
	if number, err := strconv.Atoi(string(s)); err == nil {
		return unix.Signal(number)
	}
	return unix.SignalNum("SIG" + string(s))
}

func signalName(number unix.Signal) Signal {
	if name := unix.SignalName(number); name != "" {
		return Signal(strings.TrimPrefix(name, "SIG"))
	}
	return Signal(strconv.Itoa(int(number)))
}
