package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tend/tend/api"
)

type agentArguments struct {
	Agent   string          `arg:"agent" doc:"Its id."`
	Method  string          `arg:"method" doc:"Such as ping, tools/list or tools/call."`
	Params  json.RawMessage `arg:"params"`
	Timeout *api.Duration   `arg:"timeout_seconds" doc:"Default 30."`
	budget
}

func (a *agentArguments) run(ctx context.Context, c *call) error {
	switch {
	case a.Agent == "" && a.Method == "":
		return c.listAgents(ctx, a.budget)
	case a.Agent == "":
		return errors.New("agent is missing; pass its id, or no arguments to list the agents")
	case a.Method == "":
		return errors.New("method is missing; pass the JSON-RPC method to call")
	}
	result, err := c.lease.CallAgent(ctx, api.AgentCallRequest{ID: a.Agent, Method: a.Method, Params: a.Params, Timeout: c.wait(a.Timeout, 0)})
	if err != nil {
		return err
	}
	c.delivery = result.Delivery
	limit := cmp.Or(a.MaxBytes, api.DefaultMaxBytes)
	if e := result.Error; e != nil {
		detail := strings.TrimSpace(e.Message + " " + string(e.Data))
		return fmt.Errorf("%q answered %s with error %d: %s", a.Agent, a.Method, e.Code, shorten(detail, limit))
	}
	c.field("agent", a.Agent)
	c.field("method", a.Method)
	text := unescapeHTML(result.Result)
	if len(text) > limit {
		c.field("truncated", true)
		c.note(fmt.Sprintf("the result has %d bytes; if the call is safe to repeat, pass that as max_bytes", len(text)))
	}
	c.section("output", cut(text, limit))
	return nil
}

// unescapeHTML undoes the escapes that Go's encoder puts into JSON on its way
// here, which make code and markup hard to read and dear in tokens.
func unescapeHTML(raw json.RawMessage) string {
	return strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(raw))
}

func (c *call) listAgents(ctx context.Context, b budget) error {
	result, err := c.lease.Agents(ctx)
	if err != nil {
		return err
	}
	c.delivery = result.Delivery
	c.field("agents", len(result.Agents))
	rest := fit(&c.reply, c.room(b)-countRoom, result.Agents, func(r *reply, agent api.Agent) {
		state := cmp.Or(string(agent.State), "not started")
		if !agent.Installed && !agent.Running {
			state = "not installed"
		}
		r.field("agent", strings.TrimSpace(fmt.Sprintf("%s (%s, %s) %s", agent.ID, agent.Protocol, state, shorten(agent.Description, maxListedText))))
	})
	if len(rest) > 0 {
		c.field("left_out", fmt.Sprint(len(rest), " more; a larger max_bytes lists them"))
	}
	if len(result.Agents) == 0 {
		c.note("a person can declare agents in " + result.Manifest + `, or run "tend agent import"`)
	}
	return nil
}
