package proto

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tend/tend/internal/sys/tree"
)

// Client is the daemon's end of the link to its keeper. Its methods are safe
// for concurrent use, and a slow one never delays another. Once the keeper has
// died they return ErrGone.
type Client struct {
	wire    *Wire
	hello   Hello
	notices chan Notice
	arrived chan struct{}
	done    chan struct{}

	mu      sync.Mutex
	lastID  uint64
	calls   map[uint64]chan *Reply
	backlog []Notice
}

// Connect opens the link that this process inherited from the keeper that started it.
func Connect() (*Client, error) {
	conn, err := InheritedLink()
	if err != nil {
		return nil, fmt.Errorf("cannot reach the keeper: %w; only the keeper starts the daemon, so run `tend serve`", err)
	}
	return NewClient(conn)
}

// NewClient greets the keeper at the other end of conn.
func NewClient(conn io.ReadWriteCloser) (*Client, error) {
	c := &Client{
		wire:    NewWire(conn),
		notices: make(chan Notice),
		arrived: make(chan struct{}, 1),
		done:    make(chan struct{}),
		calls:   map[uint64]chan *Reply{},
	}
	go c.receive()
	go c.deliver()
	r, err := c.call(Request{Op: OpHello})
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r.Hello.Runs = c.hello.Runs
	c.hello = r.Hello
	return c, nil
}

// Hello returns the keeper's state at the moment of Connect. Every later change
// comes as a notice. The runs are handed over once, so that their Meta can be freed.
func (c *Client) Hello() Hello {
	c.mu.Lock()
	defer c.mu.Unlock()
	hello := c.hello
	c.hello.Runs = nil
	return hello
}

// Up tells the keeper that the daemon is listening. It releases the client
// that launched the keeper; a daemon that ends without it has failed to start.
func (c *Client) Up() error { return c.wire.Send(Request{Op: OpUp}) }

// Notices delivers notices in order, but for Output, which may overtake. The
// receiver may call the client, and may be slow. The channel is closed after the
// last notice of a dead keeper.
func (c *Client) Notices() <-chan Notice { return c.notices }

// Done is closed when the keeper has died.
func (c *Client) Done() <-chan struct{} { return c.done }

// Spawn starts a run. A folder that can't be entered or a program that can't be
// found is reported as the shell does: in the log, with exit code 126 or 127.
func (c *Client) Spawn(spec Spec) (Started, error) {
	r, err := c.call(Request{Op: OpSpawn, Spec: &spec, Args: len(spec.Argv)}, spec.parts()...)
	return r.Started, err
}

// Stop sends sig (TERM if empty) to a run's tree, and KILL after grace; with no
// grace, KILL at once. It returns when the tree is gone or given up on, and goes
// on if the daemon dies. A second call joins the first, and a shorter grace
// brings KILL forward. Leftovers named in spare are left alone: see tree.Tracker.Stop.
func (c *Client) Stop(run string, sig tree.Signal, grace time.Duration, spare []string) (Stopped, error) {
	r, err := c.call(Request{Op: OpStop, Run: run, Signal: sig, Grace: grace, Spare: spare})
	return r.Stopped, err
}

// Signal sends sig where a key such as Ctrl-C would: to a terminal's foreground
// job, else to the members that haven't detached, else to the whole tree.
func (c *Client) Signal(run string, sig tree.Signal) error {
	_, err := c.call(Request{Op: OpSignal, Run: run, Signal: sig})
	return err
}

// Input queues data, whole or not at all, and then end of file if eof is set.
// It doesn't wait for the run to read. An id that was used lately writes nothing
// again; an empty id is never a duplicate.
func (c *Client) Input(run, id string, data []byte, eof bool) (Typed, error) {
	r, err := c.call(Request{Op: OpInput, Run: run, InputID: id, EOF: eof}, data)
	return r.Typed, err
}

// Resize changes the size of a run's terminal.
func (c *Client) Resize(run string, size Size) error {
	_, err := c.call(Request{Op: OpResize, Run: run, Size: size})
	return err
}

// Probe looks at what runs are doing. Unknown runs are left out.
func (c *Client) Probe(runs ...string) (map[string]Probe, error) {
	r, err := c.call(Request{Op: OpProbe, Runs: runs})
	return r.Probes, err
}

// Members is the cheap part of Probe: each run's live pids, parents first.
func (c *Client) Members(runs ...string) (map[string][]int, error) {
	r, err := c.call(Request{Op: OpMembers, Runs: runs})
	return r.Members, err
}

// Usage measures runs' trees, at the cost of Members. Unknown runs are left out. Without
// FeatureUsage it returns tree.Measure of the live members, whose CPU time can fall.
func (c *Client) Usage(runs ...string) (map[string]tree.Usage, error) {
	if c.Has(FeatureUsage) {
		r, err := c.call(Request{Op: OpUsage, Runs: runs})
		return r.Usage, err
	}
	members, err := c.Members(runs...)
	usage := make(map[string]tree.Usage, len(members))
	for run, pids := range members {
		usage[run] = tree.Measure(pids)
	}
	return usage, err
}

// LowerPriority puts a run's tree behind other programs for good: see tree.Tracker.LowerPriority.
func (c *Client) LowerPriority(run string) error {
	if err := c.Require(FeaturePriority); err != nil {
		return err
	}
	_, err := c.call(Request{Op: OpLower, Run: run})
	return err
}

// Hold says that a reader has yet to read a log from offset on. The keeper then keeps
// that output whatever the log's limit, and makes a run that gets far ahead wait, as
// a pipe does. A log has one hold, which may come before its first run, and which
// lapses once the run has waited for HoldPatience: call Hold again as the reader moves
// on, and while it is behind. Hold doesn't wait, and without FeatureHold does nothing.
func (c *Client) Hold(log string, offset int64) error {
	return c.wire.Send(Request{Op: OpHold, Log: log, Offset: offset})
}

// Unhold ends a log's hold. It doesn't wait.
func (c *Client) Unhold(log string) error { return c.wire.Send(Request{Op: OpUnhold, Log: log}) }

// Strays lists the keeper's descendants that belong to no run.
func (c *Client) Strays() ([]int, error) {
	r, err := c.call(Request{Op: OpStrays})
	return r.Strays, err
}

// Watch asks for one Output notice as soon as the log's end is past offset,
// which may be at once, or in a later run. Watches of one log merge into the
// lowest, so whoever still waits after the notice must watch again.
func (c *Client) Watch(log string, offset int64) error {
	return c.wire.Send(Request{Op: OpWatch, Log: log, Offset: offset})
}

// Note appends text to a log, whether or not a run is writing to it. Output
// that is still on its way from a run may come after the note.
func (c *Client) Note(log string, limit int64, text []byte) error {
	_, err := c.call(Request{Op: OpNote, Log: log, Limit: limit}, text)
	return err
}

// Shrink drops the middle of a log, whether or not a run is writing to it: see logfile.Writer.Shrink.
func (c *Client) Shrink(log string, size int64) error {
	if err := c.Require(FeatureShrink); err != nil {
		return err
	}
	_, err := c.call(Request{Op: OpShrink, Log: log, Limit: size})
	return err
}

// Release lets the keeper forget a run whose exit is stored and whose tree is
// empty. It doesn't wait, and does nothing to a run that is unknown or running.
func (c *Client) Release(run string) error {
	return c.wire.Send(Request{Op: OpRelease, Run: run})
}

// Renew asks a keeper whose Hello says Renewable to become the daemon's own
// program, once the daemon has exited and if no run is alive then. It keeps its
// pid, so a service manager notices nothing.
func (c *Client) Renew() error {
	_, err := c.call(Request{Op: OpRenew})
	return err
}

// Shutdown ends every run and stray, and returns when they are gone. The
// daemon should then exit; the keeper follows it.
func (c *Client) Shutdown() error {
	_, err := c.call(Request{Op: OpShutdown})
	return err
}

// Close hangs up, which the keeper takes for the end of this daemon.
func (c *Client) Close() error { return c.wire.Close() }

// call returns a reply that is never nil.
func (c *Client) call(req Request, parts ...[]byte) (*Reply, error) {
	answer := make(chan *Reply, 1)
	c.mu.Lock()
	c.lastID++
	req.ID = c.lastID
	c.calls[req.ID] = answer
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		delete(c.calls, req.ID)
		c.mu.Unlock()
	}()

	if err := c.wire.Send(req, parts...); err != nil {
		return &Reply{}, err
	}
	var r *Reply
	select {
	case r = <-answer:
	case <-c.done:
		select {
		case r = <-answer:
		default:
			return &Reply{}, ErrGone
		}
	}
	if r.Error != nil {
		return r, r.Error
	}
	return r, nil
}

func (c *Client) receive() {
	defer close(c.arrived)
	defer close(c.done)
	defer c.wire.Close()
	for {
		r := new(Reply)
		if _, err := c.wire.Receive(r); err != nil {
			return
		}
		c.mu.Lock()
		answer := c.calls[r.ID]
		c.hello.Runs = append(c.hello.Runs, r.Runs...)
		c.backlog = append(c.backlog, r.Notices...)
		c.mu.Unlock()
		if answer != nil {
			answer <- r
		}
		if len(r.Notices) > 0 {
			select {
			case c.arrived <- struct{}{}:
			default:
			}
		}
	}
}

// deliver stands between receive and the daemon, so that replies still flow
// while the daemon handles a notice.
func (c *Client) deliver() {
	defer close(c.notices)
	for range c.arrived {
		c.mu.Lock()
		batch := c.backlog
		c.backlog = nil
		c.mu.Unlock()
		for _, notice := range batch {
			c.notices <- notice
		}
	}
}
