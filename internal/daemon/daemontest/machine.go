package daemontest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/budget"
	"github.com/tend/tend/internal/sys/capacity"
	"github.com/tend/tend/internal/sys/filewatch"
	"github.com/tend/tend/internal/sys/tree"
)

// Listen has a process's newest run listen on a port, until it ends or hangUp is called.
func (w *World) Listen(p api.Process, port int) (hangUp func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.listen(w.newest(p), port)
}

// ListenOutside has a program that is not tend's listen on a port.
func (w *World) ListenOutside(port int) (hangUp func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.listen(nil, port)
}

func (w *World) listen(run *Run, port int) (hangUp func()) {
	w.sockets++
	l := tree.Listener{Port: port, ID: w.sockets}
	w.listeners[l] = run
	return func() { w.locked(func() { delete(w.listeners, l) }) }
}

// Answer has a URL answer with a status. One that has been given none refuses the connection.
func (w *World) Answer(url string, status int) { w.locked(func() { w.statuses[url] = status }) }

var errRefused = errors.New("connection refused")

type machine struct{ *World }

func (machine) BootID() string                                { return "boot" }
func (machine) MarkOf(int) (tree.Mark, string)                { return 0, "" }
func (machine) End(string, time.Duration, ...tree.Root) []int { return nil }

func (m machine) Listeners() ([]tree.Listener, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.listeners, func(_ tree.Listener, run *Run) bool { return run != nil && len(run.pids()) == 0 })
	return slices.Collect(maps.Keys(m.listeners)), nil
}

func (m machine) Holder(port int) (tree.Process, bool) {
	if m.Dial(context.Background(), port) != nil {
		return tree.Process{}, false
	}
	return tree.Process{PID: firstPID - 1, Name: "server"}, true
}

func (m machine) Dial(_ context.Context, port int) error {
	if all, _ := m.Listeners(); !slices.ContainsFunc(all, func(l tree.Listener) bool { return l.Port == port }) {
		return errRefused
	}
	return nil
}

func (m machine) Fetch(_ context.Context, url string) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.statuses[url] == 0 {
		return 0, errRefused
	}
	return m.statuses[url], nil
}

// The played machine tells of no change to a file. A real watch would hold virtual time still.

func (machine) WatchPaths(context.Context, func()) func(string) { return func(string) {} }

func (machine) WatchFiles(filewatch.Options, func([]filewatch.Change)) (backend.Files, error) {
	return stillFiles{}, nil
}

type stillFiles struct{}

func (stillFiles) Sync() error                        { return nil }
func (stillFiles) Since(time.Time) []filewatch.Change { return nil }
func (stillFiles) Census() uint64                     { return 0 }
func (stillFiles) Polling() error                     { return nil }
func (stillFiles) Close()                             {}

// LargeMachine is a machine for the budget that has room for anything, and no hosts.
type LargeMachine struct{ budget.Machine }

// Read implements [budget.Machine].
func (LargeMachine) Read() capacity.Reading {
	return capacity.Reading{Memory: 64 << 30, Available: 60 << 30, Cores: 8}
}

// OnShortage implements [budget.Machine].
func (LargeMachine) OnShortage(context.Context, func()) {}
