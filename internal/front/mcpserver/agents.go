package mcpserver

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

const (
	// maxAgents bounds the leases of one connection. Further agents share the first one's.
	maxAgents = 256
	// adoptionWait is how long a handshake is held back so that the host is marked before its first command.
	adoptionWait = 3 * time.Second
)

// attached returns an opener that also tells the daemon whose lease it has opened.
func (s *server) attached(client string, who api.Speaker) Opener {
	return func(ctx context.Context, owner string) (*tend.Lease, error) {
		lease, err := s.open(ctx, owner)
		if err == nil {
			s.attach(ctx, lease, client, who)
		}
		return lease, err
	}
}

// attach ignores a failure: the tools work without hooks and adoption, and the daemon logs why it did not adopt.
func (s *server) attach(ctx context.Context, lease *tend.Lease, client string, who api.Speaker) {
	if req := s.parent; req.Host != 0 {
		req.Client, req.Session, req.Agent = client, who.Session, who.Agent
		_, _ = lease.AttachHost(ctx, req)
	}
}

// agentWindow returns the window of the agent that makes a call. Hosts send the calls of
// subagents down one connection, and those must not stop or consume what is another's.
func (s *server) agentWindow(ctx context.Context, request *mcp.CallToolRequest) *window {
	first := s.windowOf(request)
	who := s.speakerOf(ctx, first, request.Params.Meta)
	if who == (api.Speaker{}) {
		return first
	}
	key := windowKey{s.connectionOf(request.GetSession().ID(), clientName(request)), who}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.windows[key] == nil {
		if len(s.windows) >= maxAgents {
			return first
		}
		w := newWindow(s.life, s.attached(first.name, who), first.name)
		if who.Agent != "" {
			// Under the parent's name, a later session might take over this lease in place of the parent's.
			w.name += "/subagent"
		}
		s.windows[key] = w
	}
	return s.windows[key]
}

// speakerOf returns the zero value for the connection's first agent, and where the host gives no identity.
func (s *server) speakerOf(ctx context.Context, first *window, meta mcp.Meta) api.Speaker {
	if s.parent.Host == 0 {
		return api.Speaker{}
	}
	// Claude Code names only the call. Its hook has told the daemon whose that is.
	if call, ok := meta["claudecode/toolUseId"].(string); ok {
		var who api.Speaker
		if lease, err := first.lease(ctx); err == nil {
			who.Agent, _ = lease.AgentOfCall(ctx, call) // failing that, the call is the main agent's
		}
		return who
	}
	// Codex names the session and the thread, which are the same but for a subagent.
	session, _ := meta["sessionId"].(string)
	thread, _ := meta["threadId"].(string)
	if session == "" {
		return api.Speaker{}
	}
	if thread != "" && thread != session {
		return api.Speaker{Session: session, Agent: thread}
	}
	if !s.firstSession.CompareAndSwap(nil, &session) {
		if session == *s.firstSession.Load() {
			return api.Speaker{}
		}
		return api.Speaker{Session: session}
	}
	if lease, err := first.lease(ctx); err == nil {
		s.attach(ctx, lease, first.name, api.Speaker{Session: session})
	}
	return api.Speaker{}
}
