package mcpserver

import (
	"context"
	"time"

	"github.com/tend/tend/api"
)

type tailArguments struct {
	Path        string        `arg:"path,required"`
	StartOffset *int64        `arg:"start_offset,signed" doc:"0 for the start, or an earlier end_offset. Default: the end."`
	Follow      *api.Duration `arg:"follow_seconds" doc:"Collect new bytes for this long. Default 10, 60 at most."`
}

// run lays the bytes out as agent-box does.
func (a *tailArguments) run(ctx context.Context, c *call) error {
	result, err := c.lease.Tail(ctx, api.TailRequest{
		Path:        a.Path,
		StartOffset: a.StartOffset,
		Follow:      c.wait(a.Follow, api.Duration(10*time.Second)),
	})
	if err != nil {
		return err
	}
	c.delivery = result.Delivery
	c.field("path", result.Path)
	c.field("start_offset", result.StartOffset)
	c.field("end_offset", result.EndOffset)
	c.field("bytes_returned", len(result.Data))
	c.field("truncated", result.Truncated)
	c.field("follow_seconds", seconds(result.Follow))
	c.note(result.Notes...)
	c.section("content", string(result.Data))
	return nil
}
