package tend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/tend/tend/api"
)

// A Registration lists one piece of this program's work, until it is stopped or
// closed, or the program ends. It is listed again when the daemon restarts.
type Registration struct {
	client *Client
	add    json.RawMessage
	clean  func() error // runs the clean-up once
	id     atomic.Pointer[string]

	// life ends with Close, or once a stop has been answered.
	life context.Context
	end  context.CancelFunc
}

// registrationKey names the resource on its connection, where it is the only one.
const registrationKey = "1"

// Register lists work inside this program, such as a goroutine or a watcher,
// beside the workspace's commands. When someone stops it, cleanup runs once, on
// a goroutine of its own, and whoever asked is told its error. ctx bounds only
// this call; cleanup's context has its values. Work that is registered through a
// [Lease] is also stopped when that is closed.
func (c *Client) Register(ctx context.Context, resource api.Resource, cleanup func(context.Context) error) (*Registration, error) {
	if cleanup == nil {
		return nil, api.Errorf(api.Invalid, "cannot register a resource with no clean-up; pass the function that ends the work")
	}
	if resource.StartedAt.IsZero() {
		resource.StartedAt = time.Now()
	}
	// Encoded now, since the caller may go on to change its metadata.
	add, err := json.Marshal(api.ResourceMessage{Op: api.ResourceAdd, ID: registrationKey, Resource: &resource})
	if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot register a resource: %v; use metadata that JSON can hold", err)
	}
	if len(add) > api.LongestResourceMessage {
		return nil, api.Errorf(api.Limit, "cannot register a resource of %s; shorten its metadata", api.FormatSize(int64(len(add))))
	}
	if c.lease != nil && c.lease.ctx.Err() != nil {
		return nil, leaseClosed()
	}
	r := &Registration{client: c, add: add}
	r.clean = sync.OnceValue(func() error { return contain(context.WithoutCancel(ctx), cleanup) })
	r.life, r.end = context.WithCancel(context.WithoutCancel(ctx))
	conn, err := r.connect(ctx)
	for retry := newRetry(); transient(err); conn, err = r.connect(ctx) {
		if !retry.pause(ctx) {
			err = gaveUp(ctx, err)
			break
		}
	}
	if err != nil {
		r.end()
		return nil, err
	}
	go r.hold(conn)
	return r, nil
}

// ID returns the resource's id in the registry. A restart of the daemon changes it.
func (r *Registration) ID() string { return *r.id.Load() }

// Close takes the resource off the list without running its clean-up. Call it
// when the work ends by itself. It is harmless after, or during, a stop.
func (r *Registration) Close() error {
	r.end()
	return nil
}

// connect returns a connection on which the resource is listed.
func (r *Registration) connect(ctx context.Context) (*websocket.Conn, error) {
	address := "ws://tend" + api.ResourcesPath + "?" + r.client.identify(api.Caller{}).Query()
	//nolint:bodyclose // Dial closes it
	conn, response, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: &http.Client{Transport: r.client.http}})
	if err != nil {
		if known, ok := errors.AsType[*api.Error](err); ok {
			return nil, known
		}
		var refusal api.Error
		if response != nil && response.Body != nil && json.NewDecoder(response.Body).Decode(&refusal) == nil && refusal.Kind != "" {
			return nil, &refusal
		}
		return nil, err
	}
	var answer api.ResourceMessage
	if err = conn.Write(ctx, websocket.MessageText, r.add); err == nil {
		err = wsjson.Read(ctx, conn, &answer)
	}
	if err == nil && answer.Error != nil {
		err = answer.Error
	}
	if err != nil {
		_ = conn.CloseNow()
		return nil, err
	}
	r.id.Store(&answer.Process)
	return conn, nil
}

// hold keeps the resource listed until it is stopped or closed.
func (r *Registration) hold(conn *websocket.Conn) {
	defer r.end()
	if lease := r.client.lease; lease != nil {
		defer context.AfterFunc(lease.ctx, func() {
			if r.life.Err() == nil {
				_ = r.clean() // nobody is waiting to be told
				r.end()
			}
		})()
	}
	for conn != nil && !r.await(conn) {
		conn = r.reconnect()
	}
}

// reconnect returns nil once closed. It starts no daemon: one that was shut down is meant to stay so.
func (r *Registration) reconnect() *websocket.Conn {
	for pause := time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		select {
		case <-r.life.Done():
			return nil
		case <-time.After(pause):
		}
		if conn, err := r.connect(withoutStarting(r.life)); err == nil {
			return conn
		}
	}
}

// await waits for a stop and obeys it. It returns false if the connection ended first.
func (r *Registration) await(conn *websocket.Conn) (stopped bool) {
	defer conn.CloseNow() //nolint:errcheck // nothing is left to lose
	for message := (api.ResourceMessage{}); message.Op != api.ResourceStop; {
		if wsjson.Read(r.life, conn, &message) != nil {
			return false
		}
	}
	// Not r.life: a clean-up often leads to Close, which must not cut off its answer.
	ctx := context.WithoutCancel(r.life)
	answer := api.ResourceMessage{Op: api.ResourceRemove, ID: registrationKey}
	if err := r.clean(); err != nil {
		answer.Error = &api.Error{Kind: api.Failure, Message: err.Error()}
	}
	_ = wsjson.Write(ctx, conn, answer) // if the daemon has gone, so has its entry
	return true
}

// contain turns a panic into an error, so that a stop from outside cannot crash the program.
func contain(ctx context.Context, cleanup func(context.Context) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
		}
	}()
	return cleanup(ctx)
}
