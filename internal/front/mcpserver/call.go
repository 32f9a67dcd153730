package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"reflect"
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
	// task is set if no request is held open for the call, so that it can wait for long.
	task   bool
	failed bool
}

var errShuttingDown = errors.New("tend mcp is shutting down")

// wait returns how long to block: what the model asked for, else fallback.
func (c *call) wait(asked *api.Duration, fallback api.Duration) api.Duration {
	switch {
	case asked == nil && c.task:
		return c.host.patience
	case asked == nil:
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

// handler runs a tool while its request waits.
func (s *server) handler(t tool) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if !s.admit() {
			return nil, errShuttingDown
		}
		defer s.calls.Done()
		w := s.agentWindow(ctx, request)
		c := &call{host: w.host}
		stopProgress := sendProgress(ctx, request)
		finished := s.execute(ctx, w, c, t, request.Params.Arguments)
		stopProgress()
		return s.answer(w, c, request, !finished), nil
	}
}

// execute fills in c's reply, and reports whether the call ran to its end without being cancelled.
func (s *server) execute(ctx context.Context, w *window, c *call, t tool, arguments []byte) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	defer w.onCancel(cancel)()
	if err := c.run(ctx, w, t, arguments); err != nil {
		c.reply, c.failed = reply{}, true
		c.line(t.Name + ": " + api.Brief(err.Error()))
	}
	if ignored := ignoredArguments(arguments, reflect.TypeOf(t.newArguments()).Elem()); len(ignored) > 0 {
		c.note(api.Brief(t.Name + " has no such argument, so it ignored: " + strings.Join(ignored, ", ")))
	}
	return ctx.Err() == nil
}

// answer makes a call's result, and settles its delivery once the transport has dealt with the request.
func (s *server) answer(w *window, c *call, request mcp.Request, cancelled bool) *mcp.CallToolResult {
	inherited := w.takeInherited()
	if len(inherited) > 0 {
		c.note("you have taken over from an earlier session; still running, and now yours: " + someNames(inherited))
	}
	for _, event := range c.delivery.Events {
		c.field("event", event.String())
	}
	if more := c.delivery.MoreEvents; more > 0 {
		c.field("more_events", fmt.Sprint(more, ", which come with your next replies"))
	}

	e := s.exchanges.find(request.GetExtra().Header)
	if cancelled {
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
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: c.String()}}, IsError: c.failed}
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
