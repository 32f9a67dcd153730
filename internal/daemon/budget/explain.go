package budget

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget/policy"
	"github.com/tend/tend/internal/daemon/registry"
)

// explain gives a waiting job's place, what it waits for, and about how long.
func (s *Scheduler) explain(v *registry.View, workspace string, job *policy.Job, d policy.Decision) string {
	behind := s.mention(v, workspace, d.Behind)
	why := fmt.Sprintf("place %d in line for the budget", d.Place)
	switch d.Obstacle {
	case policy.Deadlock:
		return fmt.Sprintf("it would wait for ever in the queue %q: %s has that, and waits for a queue that this command's parent has; take queues in one order", job.Queue, behind)
	case policy.QueueFull:
		why = fmt.Sprintf("place %d in the queue %q", d.Place, job.Queue)
	case policy.NoMemory:
		why += fmt.Sprintf(": it needs %s of memory and %s is free", api.FormatSize(job.Need.Memory), api.FormatSize(d.Free.Memory>>20<<20))
	case policy.NoCores:
		why += fmt.Sprintf(": it needs %.1f cores and they are busy", job.Need.Cores)
	}
	if d.Wait == 0 {
		return fmt.Sprintf("%s, behind %s; how long is unknown", why, behind)
	}
	return fmt.Sprintf("%s, behind %s; about %s", why, behind, shortTime(roughly(d.Wait)))
}

// mention names a job for a caller in the given workspace. An agent is told nothing of another's commands.
func (s *Scheduler) mention(v *registry.View, workspace string, job *policy.Job) string {
	const longest = 40
	switch other := s.listed(v, job); {
	case other.Workspace != workspace:
		return "a job of " + api.OneLine(other.Owner) + " in another workspace"
	case other.ID != "" && other.Name != other.ID:
		return strconv.Quote(other.Name)
	case len(other.Command) > longest:
		return strconv.Quote(strings.ToValidUTF8(other.Command[:longest], "") + "…")
	default:
		return strconv.Quote(other.Command)
	}
}

// roughly rounds an estimate, which also keeps its wording from changing every second.
func roughly(d time.Duration) time.Duration {
	switch {
	case d < 10*time.Second:
		return d.Round(time.Second)
	case d < 90*time.Second:
		return d.Round(5 * time.Second)
	default:
		return d.Round(time.Minute)
	}
}

func shortTime(d time.Duration) string {
	if d <= 90*time.Second {
		return fmt.Sprintf("%.0fs", d.Seconds())
	}
	return fmt.Sprintf("%.0fm", d.Minutes())
}
