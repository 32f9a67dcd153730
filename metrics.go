package tend

import (
	"context"

	"github.com/tend/tend/api"
)

// Meter reads the figures that "tend metrics" prints.
type Meter struct{ Client *Client }

// Read returns the figures of all workspaces together.
func (m Meter) Read(ctx context.Context) (api.Metrics, error) {
	return call(ctx, m.Client, api.ReadMetrics, api.Empty{})
}
