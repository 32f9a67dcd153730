package budget

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/tend/tend/internal/daemon/budget/policy"
	"github.com/tend/tend/internal/sys/capacity"
	"github.com/tend/tend/internal/sys/tree"
)

// Machine answers for what lies outside tend's trees, so that a test can play it.
type Machine interface {
	Read() capacity.Reading
	// Spawned returns the trees that have begun under a host since the given time.
	Spawned(host int, since time.Time) []HostTree
	MarkOf(pid int) tree.Mark
	// OnShortage is as [capacity.OnShortage].
	OnShortage(ctx context.Context, notify func())
}

// HostTree is a command that a host has spawned, with its descendants.
type HostTree struct {
	// PID and Command are its root's.
	PID     int
	Command string
	Members []int
	Usage   tree.Usage
	Listens bool
}

// ThisMachine is the machine that the daemon runs on.
func ThisMachine() Machine { return machine{} }

type machine struct{}

func (machine) Read() capacity.Reading { return capacity.Read() }

func (machine) OnShortage(ctx context.Context, notify func()) { capacity.OnShortage(ctx, notify) }

func (machine) MarkOf(pid int) tree.Mark {
	mark, _ := tree.MarkOf(pid)
	return mark
}

func (machine) Spawned(host int, since time.Time) (trees []HostTree) {
	const clockTick = 20 * time.Millisecond
	oldest := time.Since(since) + clockTick
	children := map[int][]tree.Entry{}
	for _, e := range tree.Scan(func(tree.Mark) bool { return true }) {
		children[e.Parent] = append(children[e.Parent], e)
	}
	listeners := sync.OnceValue(func() []tree.Listener {
		all, _ := tree.Listeners() // with none, a server passes for a job
		return all
	})
	// A host may keep one shell for all of its commands, so older processes are searched too.
	for older := []int{host}; len(older) > 0; older = older[1:] {
		for _, e := range children[older[0]] {
			if e.Age > oldest {
				older = append(older, e.PID)
				continue
			}
			members := []int{e.PID}
			for i := 0; i < len(members); i++ {
				for _, child := range children[members[i]] {
					members = append(members, child.PID)
				}
			}
			for _, root := range tree.Describe(members[:1]) {
				ports := tree.Ports(append(tree.SandboxListeners(members), listeners()...), members)
				trees = append(trees, HostTree{PID: e.PID, Command: root.Command, Members: members, Usage: tree.Measure(members), Listens: len(ports) > 0})
			}
		}
	}
	return trees
}

// gauge turns readings of the machine into rates.
type gauge struct {
	capacity.Reading
	// read is the time of the reading, and ourMemory what tend's trees held then.
	read      time.Time
	ourMemory int64

	// The next rate is taken from busy at busyAt.
	busy   time.Duration
	busyAt time.Time
	// others holds the cores that other programs used in the last two periods.
	others [2]float64
	full   bool
}

func (g *gauge) note(r capacity.Reading, ourMemory int64, ourCores float64) {
	const shortest, longest = 750 * time.Millisecond, 5 * time.Second
	g.Reading, g.read, g.ourMemory = r, time.Now(), ourMemory
	switch elapsed := g.read.Sub(g.busyAt); {
	case elapsed < shortest:
		return
	case elapsed > longest: // a mean over that long says nothing of now
		g.others, g.full = [2]float64{}, false
	default:
		cores := max(ourCores, (r.Busy-g.busy).Seconds()/elapsed.Seconds())
		g.others, g.full = [2]float64{g.others[1], cores - ourCores}, cores >= 0.9*r.Cores
	}
	g.busy, g.busyAt = r.Busy, g.read
}

// crowding returns how many times more CPU a tree would use if it had the machine to
// itself. Without it, six builds that share the cores would each look like a small one.
func (g *gauge) crowding(busyTrees int) float64 {
	if g.Load == 0 && g.full {
		return float64(max(1, busyTrees))
	}
	return max(1, g.Load)
}

// limits returns the budget: the settings, or a share of the machine.
func (s *Scheduler) limits() policy.Limits {
	return policy.Limits{
		Memory: cmp.Or(int64(s.settings.Memory), s.gauge.Memory/4*3, unlimited),
		Cores:  cmp.Or(s.settings.CPUs, s.gauge.Cores-math.Floor(s.gauge.Cores/8)),
	}
}

const unlimited = 1 << 62

func (s *Scheduler) minFree() int64 {
	return cmp.Or(int64(s.settings.MinFree), policy.MinFree(s.gauge.Memory))
}

// room returns what the machine has for tend's trees, after all other programs.
func (s *Scheduler) room() policy.Limits {
	g := &s.gauge
	// A job that ended within a period looks like another program there, so one high period is not believed.
	room := policy.Limits{Memory: unlimited, Cores: max(g.Cores, s.settings.CPUs) - min(g.others[0], g.others[1])}
	if g.Memory > 0 {
		room.Memory = g.Available + g.ourMemory - s.minFree() - policy.MinFree(g.Memory) // with a margin for a wrong estimate
	}
	return room
}
