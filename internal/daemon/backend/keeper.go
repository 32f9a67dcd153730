package backend

import (
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// NewKeeper returns the back end that a link to the real keeper gives.
func NewKeeper(link *proto.Client) Keeper {
	k := &keeper{Client: link, hello: link.Hello()}
	k.runs, k.hello.Runs = k.hello.Runs, nil
	return k
}

type keeper struct {
	*proto.Client
	hello proto.Hello
	runs  []proto.RunInfo
}

func (k *keeper) Hello() proto.Hello { return k.hello }

func (k *keeper) Recover() (runs []proto.RunInfo) {
	runs, k.runs = k.runs, nil // so that their Meta can be freed
	return runs
}

func (k *keeper) Stop(run string, plan StopPlan) (proto.Stopped, error) {
	return k.Client.Stop(run, plan.Signal, plan.Grace, plan.Spare)
}

// Inspect takes usage from the keeper, which alone sees the members that end.
func (k *keeper) Inspect(want Want, runs ...string) (all map[string]Facts, err error) {
	if all = map[string]Facts{}; want != WantMemory {
		all, err = k.inspectMembers(want&^WantMemory, runs)
	}
	if err != nil || want&WantMemory == 0 {
		return all, err
	}
	usages, err := k.Usage(runs...)
	for run, usage := range usages {
		all[run] = all[run].with(usage)
	}
	return all, err
}

func (f Facts) with(usage tree.Usage) Facts {
	f.Memory, f.PeakMemory, f.CPU = usage.Memory, usage.PeakMemory, usage.CPU
	return f
}

func (k *keeper) inspectMembers(want Want, runs []string) (map[string]Facts, error) {
	all := make(map[string]Facts, len(runs))
	if want&WantActivity != 0 {
		probes, err := k.Probe(runs...)
		for run, probe := range probes {
			facts := Gather(want, probe.Members)
			facts.Activity = probe
			all[run] = facts
		}
		return all, err
	}
	members, err := k.Members(runs...)
	for run, pids := range members {
		all[run] = Gather(want, pids)
	}
	return all, err
}

func (k *keeper) Strays() []tree.Process {
	pids, _ := k.Client.Strays() // a dead keeper has none
	return tree.Describe(pids)
}

// Gather reads from the system what is wanted of some processes, other than their activity.
func Gather(want Want, pids []int) Facts {
	facts := Facts{PIDs: pids}
	if want&WantSockets != 0 {
		for _, pid := range pids {
			facts.Sockets = append(facts.Sockets, tree.Sockets(pid)...)
		}
	}
	if want&WantMemory != 0 {
		facts = facts.with(tree.Measure(pids))
	}
	if want&WantMembers != 0 {
		facts.Members = tree.Describe(pids)
	}
	return facts
}
