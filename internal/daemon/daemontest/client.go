package daemontest

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/service"
)

// Grace is the grace time of every agent's lease.
const Grace = 2 * time.Minute

// Client is a person, or an agent with a lease.
type Client struct {
	Caller api.Caller
	Lease  api.Lease
	// Leave closes an agent's connection.
	Leave func()

	w *World
}

// Person returns a client with no lease. All clients share a workspace, unless a test changes Caller.
func (w *World) Person() *Client {
	return &Client{w: w, Caller: api.Caller{Workspace: filepath.Dir(string(w.Home)), Owner: "ada"}}
}

// Agent returns a client with a new lease.
func (w *World) Agent(owner string) *Client {
	c := w.Person()
	c.Caller.Owner, c.Caller.Lease = owner, rand.Text()
	c.Connect()
	return c
}

// Connect holds an agent's lease, as it must again after a reboot.
func (c *Client) Connect() {
	ctx, cancel := context.WithCancel(c.w.T.Context())
	c.Leave = func() { cancel(); synctest.Wait() }
	go func(s *service.Service) {
		_ = s.Hold(ctx, c.Caller, api.LeaseRequest{Grace: api.Duration(Grace), Agent: true}, func(l api.Lease) error { c.Lease = l; return nil })
	}(c.w.Service)
	synctest.Wait()
}

// Try makes a call, and acknowledges its result as a front would.
func Try[Req, Res any](c *Client, route func(context.Context, api.Caller, Req) (Res, error), req Req) (Res, error) {
	caller := c.Caller
	caller.Request = rand.Text()
	res, err := route(c.w.T.Context(), caller, req)
	if carrier, ok := any(&res).(interface{ Delivered() *api.Delivery }); ok && err == nil {
		_, err = c.w.Leases.Ack(c.w.T.Context(), caller, carrier.Delivered().Receipt)
	}
	return res, err
}

// Do is [Try] for a call that must succeed.
func Do[Req, Res any](c *Client, route func(context.Context, api.Caller, Req) (Res, error), req Req) Res {
	c.w.T.Helper()
	res, err := Try(c, route, req)
	c.w.Must(err)
	return res
}

// Start starts the command "run NAME" under that name.
func (c *Client) Start(name string, adjust ...func(*api.StartRequest)) api.Process {
	c.w.T.Helper()
	req := api.StartRequest{Spec: api.Spec{Name: name, Command: "run " + name}}
	for _, f := range adjust {
		f(&req)
	}
	p := Do(c, c.w.Start, req).Process
	synctest.Wait()
	return p
}

// Waiting begins a wait of 45 s, and returns a way to get its result.
func (c *Client) Waiting(req api.WaitRequest) func() api.WaitResult {
	req.Wait = api.Seconds(45)
	return Meanwhile(func() api.WaitResult { return Do(c, c.w.Wait, req) })
}

// News returns the events that the client's next result carries, as lines.
func (c *Client) News() string {
	var lines []string
	for _, event := range Do(c, c.w.List, api.ListRequest{}).Events {
		lines = append(lines, event.String())
	}
	return strings.Join(lines, "\n")
}
