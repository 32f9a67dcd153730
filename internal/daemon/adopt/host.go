package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/tree"
)

// maxSessions bounds what is remembered of a host's sessions. What further ones leave ends with the host.
const maxSessions = 1024

// host is an adopted host. It is remembered for as long as anything that it spawned is alive.
type host struct {
	hostFacts
	Sessions map[string]session `json:"sessions,omitempty"`
	// EndsAt is set once it has gone.
	EndsAt time.Time `json:"ends_at,omitzero"`
}

// hostFacts never change, and may be read without the registry's mutex.
type hostFacts struct {
	Mark    tree.Mark `json:"mark"`
	Boot    string    `json:"boot"`
	Process identity  `json:"process"`
	Client  string    `json:"client"`
	// Parent is the mark of the host that spawned it, if one did.
	Parent tree.Mark `json:"parent,omitempty"`

	Owner     string        `json:"owner"`
	Workspace string        `json:"workspace"`
	Grace     time.Duration `json:"grace"`

	// Recognized says that its process is the program that its client's name says, and so has that one's habits.
	Recognized   bool              `json:"recognized,omitempty"`
	OSSession    int               `json:"os_session"`
	Surroundings map[string]string `json:"surroundings,omitempty"`
}

type session struct {
	Workspace string `json:"workspace"`
	// EndsAt is set once a shared host has said that it is over.
	EndsAt time.Time `json:"ends_at,omitzero"`
}

func (h *hostFacts) kind() hostKind {
	kind, _ := kindOfClient(h.Client)
	return kind
}

func (h *host) key() string { return strconv.FormatInt(int64(h.Mark), 10) }

func (h *host) save(tx *registry.Tx) { tx.Batch.Put(storeScope, h.key(), h) }

// Attach adopts the host of an MCP server, or says why not. Doing so again changes nothing.
func (a *Adopter) Attach(c api.Caller, req api.AttachRequest) error {
	kind, known := kindOfClient(req.Client)
	switch {
	case runtime.GOOS == "windows":
		return errors.New("no host can be adopted on Windows")
	case !known:
		return fmt.Errorf("the client %.60q is not a known host that runs in a terminal", req.Client)
	case req.Boot != a.r.Machine.BootID():
		return errors.New("the host is on another machine, or in another container")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	all := parentsFirst(a.machine.Scan(func(tree.Mark) bool { return true }))
	family := descendants(all, req.Host)
	if _, found := family[req.Adopt]; !found || req.Adopt == req.Host {
		return errors.New("the host has gone, or is not the server's ancestor")
	}
	process, details := family[req.Host], a.machine.DetailsOf(req.Host)
	if holdsPersonsWork(details.Args) {
		return fmt.Errorf("the server was started by %s, whose other children are the person's", process.Name)
	}

	h := &host{hostFacts: hostFacts{
		Mark: tree.NewMark(), Boot: req.Boot, Process: identify(process), Client: req.Client,
		Owner: c.Owner, Workspace: c.Workspace, Grace: req.Grace.Std(),
		Recognized: kind.runs(details.Args), OSSession: process.Session, Surroundings: surroundingsOf(details),
	}}
	sessionID := cmp.Or(req.Session, a.machine.DetailsOf(req.Adopt).Getenv(kind.sessionVariable))
	if sessionID == details.Getenv(kind.sessionVariable) {
		sessionID = "" // it is that of an outer host
	}
	err := a.r.Attempt(func(tx *registry.Tx) error {
		if earlier := a.liveHost(req.Speaker); earlier != nil && earlier.Process == h.Process {
			h = earlier
		} else if h.Parent = a.hostBehind(tx.View, process.Mark); h.Parent == 0 && process.Mark != 0 || details.Getenv(tree.RunVariable) != "" {
			return errors.New("the host is in a tree that a tend already looks after")
		}
		a.hosts[h.Mark] = h
		h.noteSession(sessionID, session{Workspace: c.Workspace})
		h.save(tx)
		return nil
	})
	if err != nil {
		return err
	}
	if process.Mark != h.Mark && !a.machine.Remark(process, h.Mark) {
		a.r.Update(func(tx *registry.Tx) { a.forget(tx, h) })
		return errors.New("the host cannot be marked, since its hard limit on file locks has been lowered")
	}
	if process.Mark != h.Mark {
		a.markEarlyChildren(h, process, details)
	}
	a.SurveySoon()
	return nil
}

// markEarlyChildren marks what the host spawned before it was marked itself. That is only what is surely
// its own, its servers and its commands: after "server & exec claude", the person's server is its child too.
func (a *Adopter) markEarlyChildren(h *host, process tree.Entry, own tree.Details) {
	variable := h.kind().sessionVariable
	all := parentsFirst(a.machine.Scan(func(mark tree.Mark) bool { return mark == process.Mark }))
	for _, child := range all {
		if child.Parent != process.PID {
			continue
		}
		if d := a.machine.DetailsOf(child.PID); d.Piped() && d.Stdin != own.Stdin || d.Getenv(variable) != own.Getenv(variable) {
			for _, e := range descendants(all, child.PID) {
				a.machine.Remark(e, h.Mark)
			}
		}
	}
}

// hostBehind returns the mark of the host whose mark, or whose row's, is the given one. It returns 0 if there is none.
func (a *Adopter) hostBehind(v *registry.View, mark tree.Mark) tree.Mark {
	if a.hosts[mark] != nil {
		return mark
	}
	for _, p := range v.Where(isActiveRow) {
		if p.Current.Mark == mark {
			return rows.Of(v, p).Host
		}
	}
	return 0
}

func (a *Adopter) liveHost(who api.Speaker) *host {
	for _, h := range a.hosts {
		if h.Process.PID == who.Host && h.Boot == who.Boot && h.EndsAt.IsZero() {
			return h
		}
	}
	return nil
}

func (a *Adopter) forget(tx *registry.Tx, h *host) {
	delete(a.hosts, h.Mark)
	tx.Batch.Delete(storeScope, h.key())
}

// OnHook takes in a moment that a host's hook has reported.
func (a *Adopter) OnHook(c api.Caller, req api.HookRequest) {
	a.r.Update(func(tx *registry.Tx) {
		h := a.liveHost(req.Speaker)
		if h == nil {
			return
		}
		now := session{Workspace: cmp.Or(h.Sessions[req.Session].Workspace, c.Workspace)}
		// Other hosts also end a session that goes on: at /clear, or in the background.
		if req.Moment == api.MomentEnd && h.kind().shared {
			now.EndsAt = time.Now().Add(h.Grace)
		}
		if h.noteSession(req.Session, now) {
			h.save(tx)
			announce(tx)
		}
		tx.Later(a.SurveySoon)
	})
}

func (h *host) noteSession(id string, now session) (changed bool) {
	old, known := h.Sessions[id]
	if id == "" || known && old == now || !known && len(h.Sessions) >= maxSessions {
		return false
	}
	if h.Sessions == nil {
		h.Sessions = map[string]session{}
	}
	h.Sessions[id] = now
	return true
}

// announce tells watchers that the time at which rows end may have changed.
func announce(tx *registry.Tx) {
	for _, p := range tx.Where(isActiveRow) {
		tx.Changed(p)
	}
}

// endOf returns when the work of a host's session is to be stopped, or zero if that is not in sight.
// The work lives on with a host that has resumed the session, or that this one has handed over to.
func (a *Adopter) endOf(h *host, sessionID string) time.Time {
	if h == nil {
		return time.Time{}
	}
	ends := h.ownEnd(sessionID)
	for _, other := range a.hosts {
		if ends.IsZero() {
			break
		}
		if _, resumed := other.Sessions[sessionID]; resumed || a.isHeir(other, h) {
			if later := other.ownEnd(sessionID); later.IsZero() || later.After(ends) {
				ends = later
			}
		}
	}
	return ends
}

func (h *host) ownEnd(sessionID string) time.Time {
	if ends := h.Sessions[sessionID].EndsAt; !ends.IsZero() && (h.EndsAt.IsZero() || ends.Before(h.EndsAt)) {
		return ends
	}
	return h.EndsAt
}

// isHeir reports whether a host descends from another of its kind, as a session that goes on in the background does.
func (a *Adopter) isHeir(heir, h *host) bool {
	for ; heir != nil && heir.kind() == h.kind(); heir = a.hosts[heir.Parent] {
		if heir.Parent == h.Mark {
			return true
		}
	}
	return false
}

// markOfSession returns the mark of the host whose session a process's variables name, or 0.
func (a *Adopter) markOfSession(d tree.Details) tree.Mark {
	return registry.Get(a.r, func(*registry.View) tree.Mark {
		for _, h := range a.hosts {
			if _, known := h.Sessions[d.Getenv(h.kind().sessionVariable)]; known {
				return h.Mark
			}
		}
		return 0
	})
}
