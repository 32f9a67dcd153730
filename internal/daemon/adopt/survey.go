package adopt

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// lastLook is how long after its grace time a host is still remembered. A scan
// can miss a process that forks and exits meanwhile, so one empty scan proves little.
const lastLook = time.Second

// A survey is one look at everything that adopted hosts have spawned.
type survey struct {
	*Adopter
	began   time.Time
	known   map[tree.Mark]*host
	alive   map[*host]tree.Entry
	rows    map[tree.Mark]*subtree
	byFirst map[identity]*subtree
	// all has the rows, and then the subtrees that are none yet.
	all []*subtree
}

// Survey brings the rows up to date, and stops those whose time has come.
func (a *Adopter) Survey() { a.survey() }

// SurveySoon has a survey made without waiting for it. Calls that come before it has begun share it.
func (a *Adopter) SurveySoon() {
	if !a.surveyDue.Swap(true) {
		go a.survey()
	}
}

func (a *Adopter) survey() *survey {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.surveyDue.Store(false)
	s := registry.Get(a.r, a.beginSurvey)
	if len(s.known)+len(s.rows) == 0 || a.r.Context().Err() != nil {
		return s
	}
	s.scan()
	summaries := map[*subtree]summary{}
	a.r.View(s.spareOtherSessions)
	for _, sub := range s.all {
		if len(sub.members) > 0 {
			summaries[sub] = sub.summarize(a.machine)
		}
	}
	var notices []proto.Notice
	var next time.Time
	a.r.Update(func(tx *registry.Tx) {
		s.noteGoneHosts(tx)
		for _, sub := range s.all {
			notices = append(notices, s.record(tx, sub, summaries[sub])...)
		}
		s.forgetHosts(tx)
		next = s.nextAlarm()
	})
	for _, sub := range s.rows {
		_ = a.r.AwaitSpawn(sub.process) // so that the observers know of it; its back end never fails
	}
	for _, notice := range notices {
		a.r.Notice(notice)
	}
	s.markAndWatch()
	a.setAlarm(next)
	return s
}

func (a *Adopter) beginSurvey(v *registry.View) *survey {
	s := &survey{Adopter: a, began: time.Now(), known: maps.Clone(a.hosts), alive: map[*host]tree.Entry{}, rows: map[tree.Mark]*subtree{}, byFirst: map[identity]*subtree{}}
	for _, p := range v.Where(isActiveRow) {
		r := rows.Of(v, p)
		// A row whose host's record is damaged is listed until it ends or is stopped by name.
		sub := &subtree{host: cmp.Or(a.hosts[r.Host], &host{}), process: p, mark: p.Current.Mark, session: r.Session}
		s.rows[sub.mark], s.byFirst[r.First], s.all = sub, sub, append(s.all, sub)
	}
	return s
}

// scan sorts the marked processes into subtrees.
func (s *survey) scan() {
	boot := s.r.Machine.BootID()
	for _, h := range s.known {
		if e, found := s.machine.Lookup(h.Process.PID); found && identify(e) == h.Process && h.Boot == boot {
			s.alive[h] = e
		}
	}
	members, within := map[int]*member{}, map[int]*subtree{}
	for _, e := range parentsFirst(s.machine.Scan(func(mark tree.Mark) bool { return s.known[mark] != nil || s.rows[mark] != nil })) {
		h, sub := s.known[e.Mark], s.rows[e.Mark]
		if h != nil && identify(e) == h.Process {
			continue
		}
		m := &member{Entry: e, Details: s.machine.DetailsOf(e.PID)}
		// One that still has its host's mark was born, or its row stored, before its row's mark reached it.
		if above := within[e.Parent]; sub == nil && above != nil && above.host == h {
			sub = above
		}
		if sub = cmp.Or(sub, s.byFirst[identify(e)]); sub == nil {
			sub = &subtree{host: h, session: m.Getenv(h.kind().sessionVariable)}
			s.all = append(s.all, sub)
		}
		if within[e.Parent] == sub {
			m.parent = members[e.Parent]
		}
		members[e.PID], within[e.PID], sub.members = m, sub, append(sub.members, m)
	}
	for _, sub := range s.all {
		sub.judge(s.r.Settings.Spare)
	}
}

// spareOtherSessions spares the orphans that a daemon of the host may have spawned for another
// session: those that are younger than the daemon, and name a session that the host is not known to have had.
func (s *survey) spareOtherSessions(*registry.View) {
	daemons := map[*host]int64{}
	for _, sub := range s.all {
		for _, m := range sub.members {
			if since, seen := daemons[sub.host]; m.spared == hostsOwn && (!seen || m.Start < since) {
				daemons[sub.host] = m.Start
			}
		}
	}
	for _, sub := range s.all {
		since, hasDaemon := daemons[sub.host]
		for _, m := range sub.members {
			id := m.Getenv(sub.host.kind().sessionVariable)
			if _, own := sub.host.Sessions[id]; hasDaemon && id != "" && !own && m.Start >= since {
				m.spared = cmp.Or(m.spared, otherSession)
			}
		}
	}
}

func (s *survey) noteGoneHosts(tx *registry.Tx) {
	for _, h := range s.known {
		if _, alive := s.alive[h]; !alive && h.EndsAt.IsZero() {
			h.EndsAt = time.Now().Add(h.Grace)
			h.save(tx)
			announce(tx)
		}
	}
}

// record makes or updates a subtree's row. It returns what the registry is to be told of the row's run.
func (s *survey) record(tx *registry.Tx, sub *subtree, now summary) []proto.Notice {
	due := isPast(s.endOf(s.hosts[sub.host.Mark], sub.session))
	if sub.process == nil && (!due && !sub.worthListing() || !s.createRow(tx, sub)) {
		return nil
	}
	p, r := sub.process, rows.Of(tx.View, sub.process)
	if len(sub.members) > 0 && !r.summary.equal(now) {
		r.summary = now
		tx.Changed(p)
	}
	switch running := p.Life.Phase == api.Running; {
	case running && len(sub.members) == 0:
		return []proto.Notice{{Kind: proto.Exited, Run: p.Run.ID(), Exit: &proto.Exit{Time: time.Now()}}}
	case running && due && !p.Keep && now.spared == notSpared:
		tx.Step(p, lifecycle.StopRequested{Reason: api.ReasonLeaseEnded})
	case p.Ended() && p.Life.Stop == nil && !slices.Equal(p.Leftovers(), slices.Sorted(slices.Values(pidsOf(sub.members)))):
		return []proto.Notice{{Kind: proto.Leftovers, Run: p.Run.ID(), Leftovers: pidsOf(sub.members)}}
	}
	return nil
}

func isPast(t time.Time) bool { return !t.IsZero() && !t.After(time.Now()) }

func (s *survey) createRow(tx *registry.Tx, sub *subtree) (created bool) {
	h, top, face := sub.host, sub.members[0], sub.faces()[0]
	def := registry.Definition{
		Kind: api.KindAdopted, Owner: h.Owner, Workspace: h.Workspace,
		Spec:    api.Spec{Name: nameFor(face), Args: face.Args, Cwd: face.Dir, Description: "spawned by the host itself, so it has no log or restart"},
		Environ: api.NewEnviron(face.Env), // for the secrets to mask
		Streams: proto.Split,              // so that no start takes it for its twin
	}
	if h.kind().shared {
		def.Workspace = cmp.Or(h.Sessions[sub.session].Workspace, h.Workspace)
	}
	if tx.LiveNamed(def.Workspace, def.Name) != nil {
		def.Name = "" // its id will do
	}
	p, err := tx.Create(def, func(p *registry.Process) {
		*rows.Of(tx.View, p) = row{Host: h.Mark, Session: sub.session, First: identify(top.Entry)}
	})
	if err != nil {
		slog.Warn("cannot adopt a process", "pid", top.PID, "error", err)
		return false
	}
	p.Life.Started = time.Now().Add(-top.Age)
	tx.Touch(p)
	sub.process, sub.mark = p, p.Current.Mark
	s.rows[sub.mark] = sub
	return true
}

// forgetHosts drops the hosts and sessions that are over and have left nothing.
func (s *survey) forgetHosts(tx *registry.Tx) {
	for _, h := range s.known {
		inUse := map[string]bool{}
		for _, sub := range s.all {
			if sub.host == h {
				inUse[sub.session] = true
			}
		}
		over := func(ends time.Time) bool { return !ends.IsZero() && isPast(ends.Add(lastLook)) }
		if len(inUse) == 0 && over(s.endOf(h, "")) {
			s.forget(tx, h)
			continue
		}
		before := len(h.Sessions)
		maps.DeleteFunc(h.Sessions, func(id string, one session) bool { return !inUse[id] && over(one.EndsAt) })
		if len(h.Sessions) < before {
			h.save(tx)
		}
	}
}

// nextAlarm returns the next time at which a survey could find something due, or zero.
func (s *survey) nextAlarm() (next time.Time) {
	consider := func(ends time.Time) {
		for _, t := range []time.Time{ends, ends.Add(lastLook)} {
			// One that has passed since this survey began may have been missed by it.
			if !ends.IsZero() && t.After(s.began) && (next.IsZero() || t.Before(next)) {
				next = t
			}
		}
	}
	for _, h := range s.hosts {
		consider(h.EndsAt)
		for _, one := range h.Sessions {
			consider(one.EndsAt)
		}
	}
	return next
}

func (a *Adopter) setAlarm(at time.Time) {
	if a.alarm != nil {
		a.alarm.Stop()
	}
	if !at.IsZero() {
		a.alarm = time.AfterFunc(time.Until(at), a.SurveySoon)
	}
}

// markAndWatch gives each row's members its mark, and has the end of a host or of a row's outermost member bring a survey.
func (s *survey) markAndWatch() {
	watched := map[identity]bool{}
	watch := func(e tree.Entry) {
		if watched[identify(e)] = true; !s.watched[identify(e)] {
			s.machine.AwaitExit(e, s.SurveySoon)
		}
	}
	for _, e := range s.alive {
		watch(e)
	}
	for mark, sub := range s.rows {
		for _, m := range sub.members {
			if m.Mark != mark {
				s.machine.Remark(m.Entry, mark)
			}
			if m.parent == nil {
				watch(m.Entry)
			}
		}
	}
	s.watched = watched
}
