package inbox

import (
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// Respond gives a person's answer to a permission request.
func (in *Inbox) Respond(c api.Caller, req api.RespondRequest) (api.Notification, error) {
	if req.Answer != api.Allow && req.Answer != api.Deny {
		return api.Notification{}, api.Errorf(api.Invalid, "%q is no answer; give allow or deny", req.Answer)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if done := in.find(func(r *record) bool { return c.Request != "" && r.Request == c.Request }); done != nil {
		return done[0].Notification, nil
	}
	r, err := in.pending(req.ID)
	if err != nil {
		return api.Notification{}, err
	}
	if req.Remember {
		if err := in.remember(api.Remembered{Agent: r.Agent, Tool: r.subject(), Answer: req.Answer, Time: time.Now().UTC()}); err != nil {
			return api.Notification{}, err
		}
	}
	r.Read, r.Request = true, c.Request
	in.answer(r, req.Answer, c.Owner, req.Remember)
	for _, other := range in.records {
		if req.Remember && other.Pending && other.Agent == r.Agent && other.subject() == r.subject() {
			in.answer(other, req.Answer, "remembered", true)
		}
	}
	return r.Notification, nil
}

// pending finds the request that an id means: tend's own, else the agent's.
func (in *Inbox) pending(id string) (*record, error) {
	found := in.find(func(r *record) bool { return r.ID == id })
	if found == nil {
		own := func(r *record) bool { return strings.Trim(string(r.OwnID), `"`) == id }
		if found = in.find(func(r *record) bool { return own(r) && r.Pending }); len(found) > 1 {
			return nil, api.Errorf(api.Conflict, "several requests are called %q; use the id from tend notifications", id)
		} else if found == nil {
			found = in.find(own)
		}
	}
	if found == nil {
		return nil, unknown(id)
	}
	switch r := found[len(found)-1]; {
	case r.Pending:
		return r, nil
	case r.Type != api.PermissionRequest:
		return nil, api.Errorf(api.Conflict, "%s is no permission request, and takes no answer", id)
	case r.Answer != "":
		return nil, api.Errorf(api.Conflict, "%s was already answered: %s (%s)", id, r.Answer, r.AnsweredBy)
	default:
		return nil, api.Errorf(api.Conflict, "%s can no longer be answered: the run of %q that asked has ended", id, r.Agent)
	}
}

// answer stores the decision before it sends it, so that a crash can repeat an answer but never change it.
func (in *Inbox) answer(r *record, answer api.Answer, by string, remember bool) {
	r.Answer, r.AnsweredBy = answer, by
	r.Owed = jsonrpc.Encode(jsonrpc.Object{"notification_id": r.OwnID, "action": answer, "remember": remember})
	in.settle(r)
	in.deliver(r)
}

func (in *Inbox) settle(r *record) {
	if r.Pending = false; r.timer != nil {
		r.timer.Stop()
	}
	in.save(r)
	in.options.Announce(r.Notification)
}

func (in *Inbox) deliver(r *record) {
	if in.options.Deliver(r.Run, r.Owed) == nil {
		r.Owed = nil
		in.save(r)
	}
}

// ResumeRun sends a run the answers that it could not be sent, as when the daemon was restarting.
func (in *Inbox) ResumeRun(run string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.find(func(r *record) bool { return r.Run == run && r.Owed != nil }) {
		in.deliver(r)
	}
}

// EndRun closes the requests of a run that has ended.
func (in *Inbox) EndRun(run string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.find(func(r *record) bool { return r.Run == run && r.Pending }) {
		in.settle(r)
	}
}

func rememberedKey(r api.Remembered) string { return r.Agent + "/" + r.Tool }

func (in *Inbox) recall(agent, subject string) int {
	return slices.IndexFunc(in.remembered, func(r api.Remembered) bool { return r.Agent == agent && r.Tool == subject })
}

func (in *Inbox) remember(r api.Remembered) error {
	if err := in.options.Store.Put(scopeRemembered, rememberedKey(r), r); err != nil {
		return err
	}
	if i := in.recall(r.Agent, r.Tool); i >= 0 {
		in.remembered[i] = r
	} else {
		in.remembered = append(in.remembered, r)
	}
	return nil
}

// Forget drops remembered answers, and returns them.
func (in *Inbox) Forget(req api.ForgetRequest) ([]api.Remembered, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	var forgotten []api.Remembered
	var err error
	in.remembered = slices.DeleteFunc(in.remembered, func(r api.Remembered) bool {
		if err != nil || r.Agent != req.Agent || req.Tool != "" && r.Tool != req.Tool {
			return false
		}
		forgotten, err = append(forgotten, r), in.options.Store.Delete(scopeRemembered, rememberedKey(r))
		return err == nil
	})
	if forgotten == nil {
		err = api.Errorf(api.NotFound, "no such answer is remembered for %q; see tend notifications remembered", req.Agent)
	}
	return forgotten, err
}
