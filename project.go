package tend

import (
	"context"

	"github.com/tend/tend/api"
)

// PlanUp checks a Procfile or tend.toml, and returns what [Client.Up] would start.
func (c *Client) PlanUp(ctx context.Context, req api.ProjectRequest) (res api.ProjectPlan, err error) {
	req.Origin = c.origin(req.Origin)
	return call(ctx, c, api.PlanUp, req)
}

// Up starts the processes that a Procfile or tend.toml declares, and takes those that are live as they are.
func (c *Client) Up(ctx context.Context, req api.UpRequest) (res api.UpResult, err error) {
	req.Origin = c.origin(req.Origin)
	return call(ctx, c, api.Up, req)
}

// Down stops a project's processes, each before what it depends on.
func (c *Client) Down(ctx context.Context, req api.DownRequest) (res api.StopResult, err error) {
	req.Origin = c.origin(req.Origin)
	return call(ctx, c, api.Down, req)
}
