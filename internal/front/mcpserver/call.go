package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// progressInterval is well inside the shortest timeout that progress resets.
const progressInterval = 2 * time.Second

// A call is one use of a tool. The tool writes its result into reply.
type call struct {
	reply
	lease *tend.Lease
	host  host
	// delivery is what the daemon's result used up.
	delivery api.Delivery
	// cutShort is set if the model asked for a longer wait than its host allows.
	cutShort bool
}

// wait returns how long to block: what the model asked for, else fallback.
func (c *call) wait(asked *api.Duration, fallback api.Duration) api.Duration {
	if asked == nil {
		return fallback
	}
	c.cutShort = *asked > c.host.limit
	return min(*asked, c.host.limit)
}

// woke adds why a wait ended, if there was one.
func (c *call) woke(why api.Woke) {
	c.fieldIf("woke", string(why))
	if why == api.WokeTimeout && c.cutShort {
		c.note(fmt.Sprintf("the wait was cut to %s s, which is all that your host allows; wait again", seconds(c.host.limit)))
	}
}

// handler runs a tool, and settles its delivery once the transport has dealt with the reply.
func (s *server) handler(t tool) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if !s.admit() {
			return nil, errors.New("tend mcp is shutting down")
		}
		defer s.calls.Done()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		w := s.windowOf(request)
		defer w.onCancel(cancel)()

		c := &call{host: w.host}
		stopProgress := sendProgress(ctx, request)
		err := c.run(ctx, w, t, request.Params.Arguments)
		stopProgress()
		if err != nil {
			c.reply = reply{}
			c.line(t.Name + ": " + err.Error())
		}

		inherited := w.takeInherited()
		if len(inherited) > 0 {
			c.note("you have taken over from an earlier session; still running, and now yours: " + strings.Join(inherited, ", "))
		}
		for _, event := range c.delivery.Events {
			c.field("event", event.String())
		}

		e := s.exchanges.find(request.Extra.Header)
		if ctx.Err() != nil {
			e.cancel()
		}
		settled := w.replying()
		e.answer(func(written bool) {
			defer settled()
			c.settle(written)
			if !written {
				w.returnInherited(inherited)
			}
		})
		// Text alone: given structured content too, some hosts show the model only that.
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: c.String()}}, IsError: err != nil}, nil
	}
}

func (c *call) run(ctx context.Context, w *window, t tool, raw []byte) error {
	args := t.newArguments()
	err := decodeArguments(raw, args)
	if err != nil {
		return err
	}
	if c.lease, err = w.lease(ctx); err != nil {
		return err
	}
	return args.run(ctx, c)
}

func (c *call) settle(written bool) {
	switch {
	case c.lease == nil:
	case written:
		c.lease.Ack(c.delivery)
	default:
		c.lease.Unread(c.delivery)
	}
}

// sendProgress keeps a host's timeout from running out while a call blocks.
// Nothing is sent once stop has returned.
func sendProgress(ctx context.Context, request *mcp.CallToolRequest) (stop func()) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	began := time.Now()
	timer := time.AfterFunc(progressInterval, func() {
		defer close(done)
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			waited := time.Since(began)
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token,
				Progress:      waited.Round(time.Millisecond).Seconds(),
				Message:       "waited " + waited.Round(time.Second).String(),
			})
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		if !timer.Stop() {
			<-done
		}
	}
}
