package tend

import (
	"context"

	"github.com/tend/tend/api"
)

// AttachHost says which host and agent the lease belongs to, and may have the host adopted.
func (l *Lease) AttachHost(ctx context.Context, req api.AttachRequest) (api.AttachResult, error) {
	return call(ctx, l.Client, api.AttachHost, req)
}

// AgentOfCall returns the subagent that a hook has reported for a tool call, or "" if none has.
func (l *Lease) AgentOfCall(ctx context.Context, id string) (string, error) {
	found, err := call(ctx, l.Client, api.AgentOfCall, api.ToolCall{ID: id})
	return found.Agent, err
}

// Hooks makes the calls of a host's hooks.
type Hooks struct{ Client *Client }

// Report reports a moment in an agent's work, and returns what the agent is to be told.
func (h Hooks) Report(ctx context.Context, req api.HookRequest) (api.HookResult, error) {
	return call(ctx, h.Client, api.Hook, req)
}

// Ack says that the events of a [Hooks.Report] have been handed to the host.
func (h Hooks) Ack(ctx context.Context, receipts api.HookReceipts) error {
	_, err := call(ctx, h.Client, api.HookAck, receipts)
	return err
}
