//go:build unix

package keeper

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// The keeper executes only these programs, and always from "/". An exec
// that hangs, as on a dead network folder, would freeze every goroutine.
const shell, bash = "/bin/sh", "/bin/bash"

// spareDescriptors are kept from runs: a scan that can't open /proc would see an empty tree.
const spareDescriptors = 24

// isSpare reports whether a new descriptor is among those that runs must leave free.
func isSpare(fd int) bool {
	var files unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil && uint64(fd)+spareDescriptors > files.Cur
}

// launch starts the run's shell, which waits at a gate until it has been marked.
func (r *run) launch(spec *proto.Spec) (err error) {
	var theirs descriptors // the child's ends, which we close once it has them
	defer theirs.close()
	r.stdio = noStdio()
	defer func() {
		if err != nil {
			r.stdio.close()
			err = explain(err)
		}
	}()
	standard, err := r.stdio.connect(r, spec, &theirs)
	if err != nil {
		return err
	}
	gate, err := pipe()
	if err != nil {
		return err
	}
	// Holding the reading end too means that opening the gate can't raise SIGPIPE.
	theirs = append(theirs, gate[:]...)
	if isSpare(gate[1]) {
		return unix.EMFILE
	}

	argv := []string{shell, "-c", tree.ShellPrefix + spec.Command}
	if len(spec.Argv) > 0 {
		argv = append([]string{shell, "-c", tree.ShellPrefix + `exec "$@"`, shell}, spec.Argv...)
	}
	program := gateShell(spec.Env)
	attr := &syscall.ProcAttr{
		Dir:   "/",
		Env:   gateEnvironment(spec),
		Files: []uintptr{uintptr(standard[0]), uintptr(standard[1]), uintptr(standard[2]), uintptr(gate[0])},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal != nil},
	}
	r.tree, err = r.keeper.tracker.Start(spec.Run, spec.Mark, r, func() (int, error) {
		pid, err := syscall.ForkExec(program, argv, attr)
		if err == nil {
			r.unmet = setLimits(pid, spec.Limits)
			if spec.Nice != nil {
				_ = unix.Setpriority(unix.PRIO_PROCESS, pid, *spec.Nice) // only root may be less nice than the keeper
			}
		}
		return pid, err
	})
	if err != nil {
		return err
	}
	if spec.LowPriority {
		r.lowerPriority()
	}
	_, _ = unix.Write(gate[1], []byte{'\n'})
	return nil
}

// explain adds the remedy to the errors with which a system says that it is full.
func explain(err error) error {
	switch {
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE):
		return fmt.Errorf("%w; stop some processes, or raise the hard limit (ulimit -Hn) and start tend again", err)
	case errors.Is(err, unix.EAGAIN):
		return fmt.Errorf("the system allows no more processes (%w); stop some", err)
	case errors.Is(err, unix.E2BIG):
		return fmt.Errorf("%w; shorten the command or its environment", err)
	}
	return err
}

type descriptors []int

func (d *descriptors) close() {
	for _, fd := range *d {
		_ = unix.Close(fd)
	}
}
