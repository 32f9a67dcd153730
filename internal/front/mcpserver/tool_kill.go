package mcpserver

import (
	"cmp"
	"context"
	"errors"

	"github.com/tend/tend/api"
)

type killArguments struct {
	Name       string `arg:"name"`
	Force      bool   `arg:"force" doc:"KILL at once."`
	Capability string `arg:"capability" doc:"Stop those of yours that were started with this label."`
	All        bool   `arg:"all" doc:"Stop all of yours."`
}

func (a *killArguments) run(ctx context.Context, c *call) error {
	request := api.StopRequest{Force: a.Force}
	switch {
	case a.Name != "" && (a.Capability != "" || a.All):
		return errors.New("name selects one process, capability and all several; pass only one of them")
	case a.Name != "":
		request.Names = []string{a.Name}
	case a.Capability != "":
		request.Capability = a.Capability
	case a.All:
		request.All = true
	default:
		return errors.New("name is missing; pass it, or capability or all")
	}
	result, err := c.lease.Stop(ctx, request)
	if err != nil {
		return err
	}
	c.delivery = result.Delivery
	if a.Name == "" {
		c.field("stopped", len(result.Stopped))
	}
	c.outcomes(result)
	return nil
}

// outcome lays out one stop. The first five lines are agent-box's.
func (r *reply) outcome(o api.Outcome) {
	r.field("name", o.Name)
	r.field("pid", o.PID)
	r.field("signal", cmp.Or(o.Signal, "none"))
	r.field("exited", o.Gone)
	r.field("log_path", o.LogPath)
	r.fieldIf("survivors", numbers(o.Survivors))
	if o.Exit != nil && o.Exit.Reason != api.ReasonRequested {
		r.note("it had already ended: " + summary(o.Process))
	}
}
