package tend

import (
	"context"

	"github.com/tend/tend/api"
)

// AgentConnection is one that [Client.ConnectAgent] has made with Request.
type AgentConnection struct {
	Client  *Client
	Request api.AgentConnectRequest
}

// Leave gives up the connection's grace time, so that the host's own copy of the agent ends as soon as it is closed.
func (c AgentConnection) Leave(ctx context.Context) error {
	_, err := call(withoutStarting(ctx), c.Client, api.AgentLeave, api.AgentConnectRequest{ID: c.Request.ID, Connection: c.Request.Connection})
	return err
}
