package tend

import (
	"bufio"
	"context"
	"iter"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/quickjson"
)

// stream yields a route's items. When it is cut it asks again, with the request
// as advance has left it. Items for which advance returns false are not yielded.
func stream[Req, Item any](ctx context.Context, c *Client, route api.Stream[Req, Item], first Req, advance func(*Req, Item) bool) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		req, ctx := first, ctx
		for retry := newRetry(); ; {
			received := false
			err := streamOnce(ctx, c, route, req, func(item Item) bool {
				received = true
				return advance != nil && !advance(&req, item) || yield(item, nil)
			})
			if received {
				retry.reset()
			}
			if transient(err) {
				if retry.pause(ctx) {
					continue
				}
				err = gaveUp(ctx, err)
			}
			if err != nil {
				var none Item
				yield(none, err)
			}
			return
		}
	}
}

// streamOnce returns nil when the stream ends or visit returns false.
func streamOnce[Req, Item any](ctx context.Context, c *Client, route api.Stream[Req, Item], req Req, visit func(Item) bool) error {
	response, err := c.post(ctx, string(route), req, api.Caller{})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		var frame api.Frame[Item]
		switch err := quickjson.Unmarshal(line, &frame); {
		case err != nil:
			return err
		case frame.Error != nil:
			return frame.Error
		case frame.End, frame.Item != nil && !visit(*frame.Item):
			return nil
		}
	}
}

// Logs streams a process's output. No byte is lost or repeated across a cut connection.
func (c *Client) Logs(ctx context.Context, req api.LogsRequest) iter.Seq2[api.Chunk, error] {
	return stream(ctx, c, api.Logs, req, func(req *api.LogsRequest, chunk api.Chunk) bool {
		req.Cursor = &chunk.Cursor
		if chunk.Process != nil {
			req.Name = chunk.Process.ID // the name may be another's by the time we are back
		}
		return true
	})
}

// Events streams events in order, each once. It consumes none of any lease's.
func (c *Client) Events(ctx context.Context, req api.EventsRequest) iter.Seq2[api.Event, error] {
	return stream(ctx, c, api.Events, req, func(req *api.EventsRequest, event api.Event) bool {
		if event.Seq > 0 || event.Type == api.EventPosition {
			req.After = &event.Seq
		}
		return event.Type != api.EventPosition
	})
}

// Watch streams the list of processes, then every change to it.
func (c *Client) Watch(ctx context.Context, req api.WatchRequest) iter.Seq2[api.Change, error] {
	return stream(ctx, c, api.Watch, req, nil)
}

// Screens streams a terminal's screen each time that it changes, until the process ends.
func (c *Client) Screens(ctx context.Context, name string) iter.Seq2[api.Screen, error] {
	return stream(ctx, c, api.Screens, api.Target{Name: name}, nil)
}
