package daemontest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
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
