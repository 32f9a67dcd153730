package adopt

import (
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/sys/tree"
)

// Machine is what adoption needs of the system. Package tree describes the methods that it shares with it.
type Machine interface {
	HasMarks() bool
	Lookup(pid int) (tree.Entry, bool)
	Scan(wanted func(tree.Mark) bool) []tree.Entry
	DetailsOf(pid int) tree.Details
	Remark(e tree.Entry, mark tree.Mark) bool
	Send(e tree.Entry, sig tree.Signal)
	AwaitExit(e tree.Entry, ended func())
	SandboxPorts(pids []int) []int
	Gather(want backend.Want, pids []int) backend.Facts
}

// ThisMachine is the machine that the daemon runs on.
func ThisMachine() Machine { return machine{} }

type machine struct{}

func (machine) HasMarks() bool                                { return tree.HasMarks }
func (machine) Lookup(pid int) (tree.Entry, bool)             { return tree.Lookup(pid) }
func (machine) Scan(wanted func(tree.Mark) bool) []tree.Entry { return tree.Scan(wanted) }
func (machine) DetailsOf(pid int) tree.Details                { return tree.DetailsOf(pid) }
func (machine) Remark(e tree.Entry, mark tree.Mark) bool      { return tree.Remark(e, mark) }
func (machine) Send(e tree.Entry, sig tree.Signal)            { tree.Send(e, sig) }
func (machine) AwaitExit(e tree.Entry, ended func())          { tree.AwaitExit(e, ended) }
func (machine) SandboxPorts(pids []int) []int                 { return tree.Ports(tree.SandboxListeners(pids), pids) }

func (machine) Gather(want backend.Want, pids []int) backend.Facts { return backend.Gather(want, pids) }

// identity tells a process from a later one with its pid.
type identity struct {
	PID   int   `json:"pid"`
	Start int64 `json:"start"`
}

func identify(e tree.Entry) identity { return identity{e.PID, e.Start} }
