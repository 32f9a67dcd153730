package output

import (
	"cmp"
	"slices"
	"time"

	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/files/config"
)

// freshTime is how long after a result its caller may well come back for the rest of the log.
// Only the newest quarter of the records that may be kept count as fresh.
const freshTime = 10 * time.Minute

// cuts is what must go for the limits to hold.
type cuts struct {
	discard []*registry.Process
	shrink  map[*registry.Process]int64 // to this size
}

// A claim is how much an ended process's record is still wanted.
type claim int

const (
	claimRead   claim = iota // its caller has had the result, or has dismissed it
	claimUnread              // it is still listed
	claimFresh               // it is fresh, and has not failed
	claimFailed              // it is still listed, and has failed
)

// planCuts takes what has been read first. Then live logs give way, down to a quarter of the
// limit for all of them, and only then does an unread result go. No ended log keeps more than half.
func planCuts(v *registry.View, limits config.Limits) cuts {
	room, plan := int64(limits.AllLogs), cuts{shrink: map[*registry.Process]int64{}}
	sizeOf := func(p *registry.Process) int64 { return diskUses.Of(v, p).size }
	live := v.Where((*registry.Process).Active)
	ended := v.Where(func(p *registry.Process) bool { return !p.Active() })
	slices.SortStableFunc(ended, func(a, b *registry.Process) int { return a.Life.Ended.Compare(b.Life.Ended) })
	fresh := map[*registry.Process]bool{}
	for _, p := range ended[max(0, len(ended)-limits.Ended/4):] {
		fresh[p] = time.Since(p.Life.Ended) < freshTime
	}
	claims := sortLeastWantedFirst(ended, fresh)
	var liveSize, endedSize int64
	for _, p := range live {
		liveSize += sizeOf(p)
	}
	for _, p := range ended {
		endedSize += min(sizeOf(p), room/2)
	}
	for _, p := range ended {
		forLive := liveSize
		if claims[p] != claimRead {
			forLive = min(liveSize, room/4)
		}
		// The fresh are a quarter at most, so old failures can always make room for them.
		tooMany := len(ended)-len(plan.discard) > limits.Ended && !fresh[p]
		if tooMany || endedSize+forLive > room && sizeOf(p) > 0 || time.Since(p.Life.Ended) > limits.EndedAge.Std() {
			plan.discard, endedSize = append(plan.discard, p), endedSize-min(sizeOf(p), room/2)
		} else if sizeOf(p) > room/2 {
			plan.shrink[p] = room * 3 / 8
		}
	}
	if endedSize+liveSize > room {
		// Less than all that is free, so that the next line of output needs no new cut.
		share := (room - endedSize) * 3 / 4
		slices.SortFunc(live, func(a, b *registry.Process) int { return cmp.Compare(sizeOf(a), sizeOf(b)) })
		for i, p := range live {
			even := share / int64(len(live)-i)
			if share -= min(sizeOf(p), even); sizeOf(p) > even {
				plan.shrink[p] = even
			}
		}
	}
	return plan
}

// sortLeastWantedFirst sorts by claim. Among those with one claim, the workspace with
// the most records goes first, so that one agent's flood costs the others nothing.
func sortLeastWantedFirst(ended []*registry.Process, fresh map[*registry.Process]bool) map[*registry.Process]claim {
	claims, crowd := make(map[*registry.Process]claim, len(ended)), map[string]int{}
	for _, p := range ended {
		crowd[p.Workspace]++
		switch exit := p.Life.Exit; {
		case p.Listed() && exit != nil && !exit.Clean():
			claims[p] = claimFailed
		case fresh[p]:
			claims[p] = claimFresh
		case p.Listed():
			claims[p] = claimUnread
		}
	}
	slices.SortStableFunc(ended, func(a, b *registry.Process) int {
		return cmp.Or(cmp.Compare(claims[a], claims[b]), cmp.Compare(crowd[b.Workspace], crowd[a.Workspace]))
	})
	return claims
}
