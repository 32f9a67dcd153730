//go:build unix

package tree

import (
	"math"
	"slices"
	"time"
)

// entry is a row of the system's process table.
type entry struct {
	pid, parent, group, session int
	start                       int64
	threads                     int
	name                        string
	dead                        bool // a zombie, or about to be one
	background                  bool // it has a terminal, and another process group has the foreground there
	caught, ignored             signalSet
	// On Linux the row has what measure returns.
	cpu    time.Duration
	memory int64
}

type member struct {
	entry
	spared bool
}

func count(members []member) census {
	var c census
	for _, m := range members {
		switch {
		case m.dead:
		case m.spared:
			c.spared = append(c.spared, m.pid)
		default:
			c.live = append(c.live, m.pid)
		}
	}
	return c
}

// source is a view of the processes as a forest.
type source interface {
	tops(wanted []*Tree) []int
	lookup(pid int) (entry, bool)
	children(parent entry) []int
}

// snapshot is the whole process table at one moment.
type snapshot struct {
	number   int64
	roots    []int
	entries  map[int]entry
	byParent map[int][]int
}

func (s *snapshot) tops([]*Tree) []int          { return s.roots }
func (s *snapshot) children(parent entry) []int { return s.byParent[parent.pid] }

func (s *snapshot) lookup(pid int) (entry, bool) {
	e, ok := s.entries[pid]
	return e, ok
}

// source returns a view that is newer than table number after, and its own
// number. Stops that queued for the lock together so share their tables.
func (t *Tracker) source(after int64) (source, int64) {
	if t.adopts {
		return t.descendants(), after
	}
	for _, s := range t.tables {
		if s != nil && s.number > after {
			return s, s.number
		}
	}
	s := &snapshot{number: t.tablesRead.Add(1), entries: map[int]entry{}, byParent: map[int][]int{}}
	all := table()
	for _, e := range all {
		s.entries[e.pid] = e
	}
	for _, e := range all {
		// A parent that is younger than its child is another process with the same pid.
		if parent, ok := s.entries[e.parent]; ok && e.parent != e.pid && parent.start <= e.start {
			s.byParent[e.parent] = append(s.byParent[e.parent], e.pid)
		} else {
			s.roots = append(s.roots, e.pid)
		}
	}
	t.tables = [2]*snapshot{t.tables[1], s}
	return s, s.number
}

// pass is one walk over a source.
type pass struct {
	*Tracker
	from  source
	rule  sparing
	since int64 // no process older than this can be in a wanted tree
	found map[*Tree][]member
}

// scan returns the members of trees, zombies included, parents first. The caller holds the lock.
func (t *Tracker) scan(from source, rule sparing, trees ...*Tree) map[*Tree][]member {
	p := pass{Tracker: t, from: from, rule: rule, since: math.MaxInt64, found: make(map[*Tree][]member, len(trees))}
	for _, tr := range trees {
		p.found[tr], p.since = nil, min(p.since, tr.StartTime)
	}
	for _, pid := range from.tops(trees) {
		p.visit(pid, 0, nil, false)
	}
	for _, tr := range trees {
		if tr != t.strays {
			t.remember(tr, p.found[tr])
		}
	}
	return p.found
}

func (p *pass) wants(tr *Tree) bool {
	_, ok := p.found[tr]
	return ok
}

// visit walks a subtree. owner is the tree of its parent, if that has one.
func (p *pass) visit(pid, parent int, owner *Tree, spared bool) {
	if seen := p.known[pid]; seen.child && !p.wants(seen.tree) {
		return
	}
	e, ok := p.from.lookup(pid)
	if !ok || (parent != 0 && e.parent != parent && e.parent != p.self) {
		return // gone, and its pid perhaps reused, since its parent listed it
	}
	if pid <= 1 || pid == p.self || pid == p.parent {
		owner = nil
	} else if owner != nil || p.adopts || e.start >= p.since {
		var mark Mark
		if p.marks && !p.leads(pid) {
			mark = readMark(pid)
		}
		switch {
		case mark == exemptMark && !p.adopts:
			owner = nil // it may be the dying keeper of a wanted tree, so its children are judged by their own signs
		case mark == exemptMark || !p.marks && isDetachedKeeper(e):
			return
		case owner == nil:
			owner = p.claim(e, mark)
		}
	}

	switch {
	case owner == nil && p.adopts && p.wants(p.strays):
		p.found[p.strays] = append(p.found[p.strays], member{entry: e})
	case owner == nil:
	case !p.wants(owner):
		p.note(owner, e)
		return
	default:
		detached := p.rule.attachedToo || e.session != owner.PID
		spared = spared || (detached && !e.dead && p.rule.covers(pid, e.name))
		p.found[owner] = append(p.found[owner], member{e, spared})
	}
	// One that is still ending has yet to hand its children on.
	for _, child := range p.from.children(e) {
		p.visit(child, pid, owner, spared)
	}
}

// leads reports whether pid is the first process of one of our trees.
func (t *Tracker) leads(pid int) bool {
	seen := t.known[pid]
	return seen.child && seen.tree.PID == pid && !seen.tree.reaped
}

// claim returns the tree that a process's own signs put it in.
func (t *Tracker) claim(e entry, mark Mark) *Tree {
	if seen, ok := t.known[e.pid]; ok && (seen.child || seen.start == e.start) {
		return seen.tree
	}
	if tr := t.byMark[mark]; tr != nil {
		return tr
	}
	// With an unknown mark, an equal run id is another tend's.
	if tr := t.byRun[readRun(e.pid)]; tr != nil && (mark == 0 || t.adopts) {
		return tr
	}
	if tr := t.bySession[e.session]; tr != nil && (e.pid != tr.PID || e.start == tr.StartTime) {
		return tr
	}
	if t.adopts && mark == 0 && len(t.bySlack) > 0 {
		// A slack is used again, so it says nothing of a process that is older than the tree.
		if tr := t.bySlack[readSlack(e.pid)]; tr != nil && e.start >= tr.StartTime {
			return tr
		}
	}
	return nil
}

// note records an orphan of a tree that nobody asked about, so that later passes can skip it.
func (t *Tracker) note(tr *Tree, e entry) {
	if t.adopts && e.parent == t.self {
		tr.members = append(tr.members, e.pid)
		t.known[e.pid] = knownMember{tree: tr, start: e.start, child: true}
	}
}

// remember replaces what is known of a tree's members.
func (t *Tracker) remember(tr *Tree, members []member) {
	present := make(map[int]bool, len(members))
	for _, m := range members {
		present[m.pid] = true
		if t.leads(m.pid) || (m.pid == tr.PID && m.parent == t.self && tr.reaped && !t.adopts) {
			continue // the second is an older table's word on a process reaped since
		}
		seen := t.known[m.pid]
		if seen.tree != tr || seen.start != m.start {
			seen = knownMember{tree: tr, start: m.start}
		}
		seen.child = t.adopts && m.parent == t.self
		if t.watcher != nil && (tr.reaped || reportsForks) && !m.dead && !seen.watched {
			seen.watched = true
			t.watcher.watch(m.entry)
		}
		t.known[m.pid] = seen
	}
	for _, pid := range tr.members {
		if !present[pid] && t.known[pid].tree == tr && !t.leads(pid) {
			delete(t.known, pid)
		}
	}
	tr.members = tr.members[:0]
	for _, m := range members {
		tr.members = append(tr.members, m.pid)
	}
	// Once a session has no member its number is free for a stranger's.
	inSession := func(m member) bool { return m.session == tr.PID }
	if tr.reaped && t.bySession[tr.PID] == tr && !slices.ContainsFunc(members, inSession) {
		delete(t.bySession, tr.PID)
	}
}
