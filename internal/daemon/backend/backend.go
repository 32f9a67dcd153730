// Package backend is the daemon's only way to the operating system. Policy calls
// the interfaces in this file, so that a test can play processes, ports and memory.
package backend

import (
	"context"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/filewatch"
	"github.com/tend/tend/internal/sys/tree"
)

// A Backend runs one or more kinds of process: the keeper's commands, or the work
// inside pages and programs. It tells the registry of exits and leftovers by notices.
// Each call may be repeated after a crash of the daemon, and must then do no harm.
type Backend interface {
	// Spawn starts a run, or returns the one that has its id already.
	Spawn(proto.Spec) (proto.Started, error)
	// Stop returns when the run's tree is gone, or given up on.
	Stop(run string, plan StopPlan) (proto.Stopped, error)
	// Inspect gathers the wanted facts. Unknown runs are left out.
	Inspect(want Want, runs ...string) (map[string]Facts, error)
	// Recover returns the runs that it held when this daemon started. It is called once.
	Recover() []proto.RunInfo
	// Release forgets a run whose exit is stored and whose tree is empty.
	Release(run string) error
}

// StopPlan says how to end a tree.
type StopPlan struct {
	// Signal is sent first, and KILL after Grace.
	Signal tree.Signal
	Grace  time.Duration
	// Spare names the leftovers to leave alone.
	Spare []string
}

// Want is a set of the facts that cost something to gather. Pids are given, unless only memory is wanted.
type Want uint8

// What can be asked for.
const (
	WantPIDs    Want = 0
	WantSockets Want = 1 << iota
	WantMemory
	WantMembers
	WantActivity
)

// Facts is what a run's tree is like at one moment.
type Facts struct {
	// PIDs are the live members, parents first.
	PIDs []int
	// Sockets holds the IDs of the tree's listeners, among others.
	Sockets []uint64
	// Memory is the resident bytes of all members. PeakMemory and CPU come with it, and count ended members where the back end can.
	Memory, PeakMemory int64
	CPU                time.Duration
	Members            []tree.Process
	// Activity says what the tree is blocked on.
	Activity proto.Probe
}

// Keeper is the back end of commands, terminals and agents. Its runs alone have input and logs.
// The methods that it shares with [proto.Client] are described there.
type Keeper interface {
	Backend
	// Hello describes the keeper. Its Runs are left out.
	Hello() proto.Hello
	Input(run, id string, data []byte, eof bool) (proto.Typed, error)
	Signal(run string, sig tree.Signal) error
	Resize(run string, size proto.Size) error
	Note(log string, limit int64, text []byte) error
	Watch(log string, offset int64) error
	Require(proto.Feature) error
	Hold(log string, offset int64) error
	Unhold(log string) error
	Shrink(log string, size int64) error
	LowerPriority(run string) error
	// Strays describes the keeper's descendants that belong to no run.
	Strays() []tree.Process
}

// Machine answers for what lies outside the runs.
// The methods that it shares with package tree are described there.
type Machine interface {
	BootID() string
	Listeners() ([]tree.Listener, error)
	Holder(port int) (holder tree.Process, listening bool)
	MarkOf(pid int) (mark tree.Mark, run string)
	End(boot string, grace time.Duration, roots ...tree.Root) (survivors []int)
	// Fetch returns the status of a GET of address.
	Fetch(ctx context.Context, address string) (status int, err error)
	// Dial connects to a local TCP port, and hangs up.
	Dial(ctx context.Context, port int) error
	// WatchFiles is as [filewatch.Open].
	WatchFiles(o filewatch.Options, changed func([]filewatch.Change)) (Files, error)
	// WatchPaths calls changed, until ctx ends, when one of the files given to add may have changed.
	WatchPaths(ctx context.Context, changed func()) (add func(path string))
}
