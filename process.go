package tend

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/tend/tend/api"
)

// Start starts a process, and waits for it to be ready if req says how to tell and how long to wait.
func (c *Client) Start(ctx context.Context, req api.StartRequest) (res api.Result, err error) {
	req.Origin = c.origin(req.Origin)
	return call(ctx, c, api.Start, req)
}

// Exec runs a command until it ends or moves to the background. Cancelling ctx stops it.
func (c *Client) Exec(ctx context.Context, req api.ExecRequest) (res api.ExecResult, err error) {
	req.Origin = c.origin(req.Origin)
	id := rand.Text()
	err = c.callAs(ctx, id, string(api.Exec), req, &res)
	if err != nil && ctx.Err() != nil {
		// The daemon can't take a closed connection for a cancellation: it may be a dropped link.
		ctx, cancel := context.WithTimeout(withoutStarting(context.WithoutCancel(ctx)), 5*time.Second)
		defer cancel()
		_, _ = call(ctx, c, api.Abandon, api.AbandonRequest{Request: id}) // failing that, it ends with its lease
	}
	return res, err
}

// Stop ends processes with their whole trees, and returns once they are gone.
func (c *Client) Stop(ctx context.Context, req api.StopRequest) (api.StopResult, error) {
	return call(ctx, c, api.Stop, req)
}

// Restart stops a process and starts it again with the same owner, environment and lifetime.
func (c *Client) Restart(ctx context.Context, req api.RestartRequest) (api.Result, error) {
	return call(ctx, c, api.Restart, req)
}

// Keep makes a process outlive the leases that hold it.
func (c *Client) Keep(ctx context.Context, name string) (api.Process, error) {
	return call(ctx, c, api.Keep, api.Target{Name: name})
}

// Background releases the call that is blocked on a foreground command. The command goes on.
func (c *Client) Background(ctx context.Context, name string) (api.Process, error) {
	return call(ctx, c, api.Background, api.Target{Name: name})
}

// Prune deletes ended processes and their logs, and returns them.
func (c *Client) Prune(ctx context.Context, req api.PruneRequest) (api.ListResult, error) {
	return call(ctx, c, api.Prune, req)
}

// List returns the workspace's processes, oldest first.
func (c *Client) List(ctx context.Context, req api.ListRequest) (api.ListResult, error) {
	return call(ctx, c, api.List, req)
}

// Show returns one process with its tree, ports, CPU and memory.
func (c *Client) Show(ctx context.Context, name string) (api.Detail, error) {
	return call(ctx, c, api.Show, api.Target{Name: name})
}

// Read returns a digest of a process's output.
func (c *Client) Read(ctx context.Context, req api.ReadRequest) (api.Result, error) {
	return call(ctx, c, api.Read, req)
}

// Wait blocks until something happens, and says what. Running out of time is no error.
func (c *Client) Wait(ctx context.Context, req api.WaitRequest) (api.WaitResult, error) {
	return call(ctx, c, api.Wait, req)
}

// Input types into a process, and returns its answer if req allows time for one.
func (c *Client) Input(ctx context.Context, req api.InputRequest) (api.Result, error) {
	return call(ctx, c, api.Input, req)
}

// Resize changes the size of a process's terminal.
func (c *Client) Resize(ctx context.Context, name string, size api.Size) error {
	_, err := call(ctx, c, api.Resize, api.ResizeRequest{Name: name, Size: size})
	return err
}

// Monitor arms or removes the caller's monitor on a process.
func (c *Client) Monitor(ctx context.Context, req api.MonitorRequest) (api.Result, error) {
	return call(ctx, c, api.Monitor, req)
}

// Tail returns the bytes of one of tend's logs, or of a file in the workspace.
func (c *Client) Tail(ctx context.Context, req api.TailRequest) (api.TailResult, error) {
	return call(ctx, c, api.Tail, req)
}

// Interrupt releases the workspace's blocked calls, as when a person has typed a message.
func (c *Client) Interrupt(ctx context.Context, req api.InterruptRequest) (api.InterruptResult, error) {
	return call(ctx, c, api.Interrupt, req)
}
