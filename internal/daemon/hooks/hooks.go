// Package hooks answers the hooks of agents' hosts. A hook has no lease of its own, so
// this keeps track of which agent each lease speaks for, and hands a hook that agent's events.
package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
)

const (
	storeScope = "speaker"
	// remembered bounds the tool calls and the compactions that wait to be asked about.
	remembered = 256
	// maxID bounds the ids that a host gives.
	maxID = 256
)

// Table knows the agent behind each lease. It is guarded by the registry's mutex.
type Table struct {
	svc       *service.Service
	speakers  map[string]api.Speaker // by lease
	calls     []api.ToolCall
	compacted []api.Speaker
}

// Load reads what an earlier daemon knew.
func Load(svc *service.Service) (*Table, error) {
	t := &Table{svc: svc, speakers: map[string]api.Speaker{}}
	return t, svc.Registry.Store.Each(storeScope, func(lease string, value json.RawMessage) error {
		var who api.Speaker
		err := json.Unmarshal(value, &who)
		t.speakers[lease] = who
		return err
	})
}

// SpeakerOf returns the agent that a lease speaks for, or the zero value.
func (t *Table) SpeakerOf(_ *registry.View, lease string) api.Speaker { return t.speakers[lease] }

func checkIDs(ids ...string) error {
	if slices.ContainsFunc(ids, func(id string) bool { return len(id) > maxID }) {
		return api.Errorf(api.Limit, "an id of a host, session, agent or call may have %d bytes; give a shorter one", maxID)
	}
	return nil
}

// Attach records whose the caller's lease is.
func (t *Table) Attach(c api.Caller, req api.AttachRequest) error {
	if err := checkIDs(req.Boot, req.Session, req.Agent, req.Client); err != nil {
		return err
	}
	return t.svc.Registry.Attempt(func(tx *registry.Tx) error {
		if !t.svc.Leases.IsOpen(tx.View, c.Lease) {
			return api.Errorf(api.Invalid, "only an open lease can be attached to a host; open one first")
		}
		for lease := range t.speakers {
			if !t.svc.Leases.IsOpen(tx.View, lease) {
				delete(t.speakers, lease)
				tx.Batch.Delete(storeScope, lease)
			}
		}
		t.set(tx, c.Lease, req.Speaker)
		return nil
	})
}

func (t *Table) set(tx *registry.Tx, lease string, who api.Speaker) {
	t.speakers[lease] = who
	tx.Batch.Put(storeScope, lease, who)
}

// AgentOfCall fills in the subagent that a hook has reported for a call, if one has.
func (t *Table) AgentOfCall(_ context.Context, _ api.Caller, call api.ToolCall) (api.ToolCall, error) {
	call.Agent = ""
	t.svc.Registry.View(func(*registry.View) {
		if i := slices.IndexFunc(t.calls, func(known api.ToolCall) bool { return known.ID == call.ID }); i >= 0 {
			call = t.calls[i]
		}
	})
	return call, nil
}

// Report takes in a moment of an agent's work, and returns what the agent is to be told.
func (t *Table) Report(ctx context.Context, c api.Caller, req api.HookRequest) (res api.HookResult, err error) {
	if err := checkIDs(req.Boot, req.Session, req.Agent, req.Call); err != nil {
		return res, err
	}
	var leases []string
	brief := req.Moment == api.MomentStart
	t.svc.Registry.Update(func(tx *registry.Tx) {
		switch req.Moment {
		case api.MomentCall:
			t.calls = events.Newest(append(t.calls, api.ToolCall{ID: req.Call, Agent: req.Agent}), remembered)
		case api.MomentCompact:
			t.compacted = events.Newest(append(t.compacted, req.Speaker), remembered)
		case api.MomentAgentEnd:
			t.handToParent(tx, req.Speaker)
		case api.MomentStart, api.MomentAfterTool:
			brief = brief || slices.Contains(t.compacted, req.Speaker)
			t.compacted = slices.DeleteFunc(t.compacted, func(who api.Speaker) bool { return who == req.Speaker })
			leases = t.leasesOf(req.Speaker)
		}
	})
	if brief {
		list, err := t.svc.List(ctx, c, api.ListRequest{})
		if err != nil {
			return res, err
		}
		res.Running = slices.DeleteFunc(list.Processes, func(p api.Process) bool { return p.State.Ended() || p.Foreground })
	}
	res.Receipts = map[string]api.Receipt{}
	for _, lease := range leases {
		if news := t.svc.Deliver(api.Caller{Lease: lease}); len(news.Events) > 0 {
			res.Events, res.Receipts[lease] = append(res.Events, news.Events...), news.Receipt
		}
	}
	slices.SortFunc(res.Events, func(a, b api.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	res.Events = slices.CompactFunc(res.Events, func(a, b api.Event) bool { return a.Seq == b.Seq })
	return res, nil
}

// leasesOf returns the leases of an agent. One that names no session is of all its host's sessions.
func (t *Table) leasesOf(who api.Speaker) (leases []string) {
	for lease, has := range t.speakers {
		if has.Host == who.Host && has.Boot == who.Boot && has.Agent == who.Agent && (has.Session == "" || has.Session == who.Session) {
			leases = append(leases, lease)
		}
	}
	return leases
}

// handToParent has the main agent's hooks carry the events of a subagent that has finished.
func (t *Table) handToParent(tx *registry.Tx, subagent api.Speaker) {
	for _, lease := range t.leasesOf(subagent) {
		who := t.speakers[lease]
		who.Agent = ""
		t.set(tx, lease, who)
	}
}

// Ack records that a hook has handed its events to the host.
func (t *Table) Ack(ctx context.Context, _ api.Caller, req api.HookReceipts) (api.Empty, error) {
	for lease, receipt := range req.Receipts {
		if _, err := t.svc.Leases.Ack(ctx, api.Caller{Lease: lease}, receipt); err != nil {
			return api.Empty{}, err
		}
	}
	return api.Empty{}, nil
}
