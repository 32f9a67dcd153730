//go:build unix

package tree

import (
	"slices"

	"golang.org/x/sys/unix"
)

// These bound how long one sweep keeps reaping paused. Each zombie slows the next
// pass, so a chain that has got ahead would stay ahead, and use up the machine's pids.
const (
	maxPasses  = 32
	maxZombies = 16
)

// sweep looks at a tree and sends sig, if any, to its members.
//
// One empty pass proves nothing: a process can fork and exit between two reads.
// With reaping paused it leaves a zombie, so the tree is empty once two passes in
// a row find no live member, and the second only zombies that were seen dead before.
func (t *Tracker) sweep(tr *Tree, sig Signal, rule sparing) census {
	c := t.sweepPaused(tr, sig, rule)
	if c.unsettled {
		t.reap() // so that the caller's next try starts level
	}
	return c
}

func (t *Tracker) sweepPaused(tr *Tree, sig Signal, rule sparing) census {
	asked := t.tablesRead.Load()
	t.mu.Lock()
	defer t.mu.Unlock()
	wasDead := map[int]bool{} // has every pid that an earlier pass met
	for passes, calm := 1, false; ; passes++ {
		var from source
		from, asked = t.source(asked)
		members := t.scan(from, rule, tr)[tr]
		if t.leads(tr.PID) && !tr.reaped && !slices.ContainsFunc(members, func(m member) bool { return m.pid == tr.PID }) {
			// The system may hide a process that has changed its user, but an unreaped child is there.
			members = append(members, member{entry: entry{pid: tr.PID, group: tr.PID, session: tr.PID}})
		}
		c, news, stirred := count(members), false, false
		for _, m := range members {
			dead, met := wasDead[m.pid]
			// One that has died since we last looked may have forked after this pass's listing.
			news, stirred = news || !met && !m.spared, stirred || !dead && !m.spared
			wasDead[m.pid] = m.dead
		}
		if sig != "" && news {
			if len(c.live) > 0 || passes > 1 {
				tr.sent(sig)
			}
			if sig == Kill {
				t.deliver(tr, members, unix.SIGKILL)
			} else {
				t.deliver(tr, members, sig.number(), unix.SIGCONT)
			}
		}
		// Only KILL chases what is born later: that may be a handler cleaning up.
		if len(c.live) > 0 && (sig != Kill || !news) {
			return c
		}
		if calm && !stirred && len(c.live) == 0 {
			return c
		}
		outrun := passes > 1 && news && len(members)-len(c.live)-len(c.spared) > maxZombies
		if calm = len(c.live) == 0; outrun || passes == maxPasses {
			c.unsettled = true
			return c
		}
	}
}

// deliver signals members that aren't spared. Where it can it signals a whole
// group, since that also reaches a child that is being forked.
func (t *Tracker) deliver(tr *Tree, members []member, signals ...unix.Signal) {
	done := map[int]bool{}
	for _, m := range members {
		switch {
		case m.spared || done[m.group] || m.pid <= 1 || m.pid == t.self:
		case t.ownsGroup(tr, m, members):
			done[m.group] = true
			for _, sig := range signals {
				_ = unix.Kill(-m.group, sig)
			}
		case !m.dead:
			signalProcess(m.entry, signals)
		}
	}
}

// ownsGroup reports whether all of m's process group may be signalled. A group
// lies within a session, and a session that a descendant is in holds only descendants.
func (t *Tracker) ownsGroup(tr *Tree, m member, members []member) bool {
	descends := t.adopts || (m.session == tr.PID && t.bySession[tr.PID] == tr)
	if !descends || tr == t.strays || m.group <= 1 || m.group == unix.Getpgrp() {
		return false
	}
	if slices.ContainsFunc(members, func(other member) bool { return other.spared && other.group == m.group }) {
		return false
	}
	if t.leads(m.pid) {
		return true
	}
	now, ok := lookup(m.pid)
	return ok && now.start == m.start && now.group == m.group
}

// checkAndKill signals a process that still has the start time it was seen with.
func checkAndKill(e entry, signals []unix.Signal) {
	if now, ok := lookup(e.pid); ok && now.start == e.start {
		for _, sig := range signals {
			_ = unix.Kill(e.pid, sig)
		}
	}
}
