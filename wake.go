package tend

import (
	"context"

	"github.com/tend/tend/api"
)

// Wake waits until there is something to wake an idle agent for. Each event wakes a session once.
func (c *Client) Wake(ctx context.Context, req api.WakeRequest) (api.WakeResult, error) {
	return call(ctx, c, api.Wake, req)
}
