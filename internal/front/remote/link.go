package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/tend/tend/api"
)

const (
	// firstLoginLimit leaves a person as long to type a password as sshd does.
	firstLoginLimit = 2 * time.Minute
	laterLoginLimit = 20 * time.Second
	// slowLogin is when the person is told what the login has printed so far.
	slowLogin = 10 * time.Second
	// Logins that fail are spaced out ever more, since a server may take them for an attack.
	leastPause = 250 * time.Millisecond
	mostPause  = 8 * time.Second
)

// Options adjust a [Link].
type Options struct {
	// Workspace is resolved on the far side. The default is that of the login's directory.
	Workspace string
	// Slow, if set, is given what a first login that takes long has printed, such as an address to visit.
	Slow func(said string)
	// Unattended is for one link among many: no login asks for a password, and Ctrl-C ends the link.
	Unattended bool
}

// A Link is one login to another machine, made again whenever it has dropped.
type Link struct {
	// Machine is what the far side said at the first login.
	Machine

	// Ahead is how far the far side's clock is ahead of ours, to within a round trip.
	Ahead time.Duration

	host       Host
	unattended bool
	// open ends at Close, and with it any login in progress.
	open  context.Context
	close context.CancelFunc

	// turn is a lock that a wait can be cancelled on. It guards the fields below.
	turn      chan struct{}
	carrier   *carrier
	conn      *http.ClientConn
	lastLogin time.Time
	pause     time.Duration
}

// Open logs in to a host. It starts no daemon there.
func Open(ctx context.Context, host Host, options Options) (*Link, error) {
	if host.IsSelector() {
		return nil, api.Errorf(api.Invalid, "%s may be several pods, and this command works on one; write k8s://NAMESPACE/POD", host)
	}
	l := &Link{host: host, unattended: options.Unattended, turn: make(chan struct{}, 1)}
	l.open, l.close = context.WithCancel(context.Background())
	ctx, cancel := context.WithTimeout(ctx, firstLoginLimit)
	defer cancel()
	if err := l.login(ctx, options.Unattended, options.Slow); err != nil {
		return nil, api.Errorf(api.Unavailable, "%v", err)
	}
	query := url.Values{"dir": {host.dir}, "workspace": {options.Workspace}}
	if err := call(ctx, l.conn, routeMachine+"?"+query.Encode(), &l.Machine); err != nil {
		l.Close()
		if _, answered := errors.AsType[*api.Error](err); !answered {
			err = api.Errorf(api.Unavailable, "%v", l.carrier.explain(host))
		}
		return nil, fmt.Errorf("cannot reach %s: %w", host, err)
	}
	if !l.Time.IsZero() {
		l.Ahead = time.Until(l.Time)
	}
	return l, nil
}

func (l *Link) login(ctx context.Context, batch bool, slow func(string)) error {
	l.lastLogin = time.Now()
	c, err := startCarrier(l.host.argv(batch), !l.unattended)
	if err != nil {
		return fmt.Errorf("cannot reach %s: %w", l.host, err)
	}
	if slow != nil {
		defer time.AfterFunc(slowLogin, func() {
			if said := c.said.String(); said != "" {
				slow(said)
			}
		}).Stop()
	}
	var conn *http.ClientConn
	if err = c.awaitGreeting(ctx); err == nil {
		transport := &http.Transport{
			Protocols:   protocols(),
			HTTP2:       http2Config(),
			DialContext: func(context.Context, string, string) (net.Conn, error) { return stdioConn{c}, nil },
		}
		conn, err = transport.NewClientConn(ctx, "http", "tend:80")
	}
	switch {
	case err == nil:
		l.carrier, l.conn, l.pause = c, conn, leastPause
		return nil
	case errors.Is(err, errEndlessBanner):
		c.abort()
	case ctx.Err() != nil:
		c.abort()
		err = fmt.Errorf("gave up on the login after %v", time.Since(l.lastLogin).Round(time.Second))
	default:
		c.Close()
		err = c.explain(l.host)
	}
	return fmt.Errorf("cannot reach %s: %w", l.host, err)
}

// connection returns the live connection, logging in again if there is none.
func (l *Link) connection(ctx context.Context) (*http.ClientConn, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.open.Err() != nil {
		return nil, api.Errorf(api.Unavailable, "the link to %s is closed", l.host)
	}
	if l.conn.Err() == nil {
		return l.conn, nil
	}
	l.carrier.abort()
	ctx, cancel := context.WithTimeout(ctx, l.pause+laterLoginLimit)
	defer cancel()
	defer context.AfterFunc(l.open, cancel)()
	select {
	case <-time.After(time.Until(l.lastLogin.Add(l.pause))):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	l.pause = min(2*l.pause, mostPause)
	// No password is asked for now: attach or run is reading the same terminal,
	// and would type it into the process.
	err := l.login(ctx, true, nil)
	return l.conn, err
}

// Dial connects to the far side's daemon, starting one if it must and may.
// An [api.Error] is the far side's answer; after any other error, a later try may work.
func (l *Link) Dial(ctx context.Context, start bool) (net.Conn, error) {
	conn, err := l.connection(ctx)
	if err != nil {
		return nil, err
	}
	route := routeDaemon
	if start {
		route += "?start"
	}
	// ctx bounds the dial, and must not end the connection afterwards.
	stream, end := context.WithCancel(context.WithoutCancel(ctx))
	near, far := net.Pipe()
	hangUp := func() {
		far.Close()
		end()
	}
	defer context.AfterFunc(ctx, hangUp)()
	body, err := post(stream, conn, route, readHalf{far})
	if err != nil {
		hangUp()
		return nil, err
	}
	go func() {
		_, _ = io.Copy(far, body) // the client sees any failure as a closed connection
		hangUp()
		body.Close()
	}()
	return near, nil
}

// readHalf is a connection as a request's body. The transport closes that when the
// stream ends, which must end a blocked read, yet let the rest of the answer be written.
type readHalf struct{ net.Conn }

func (h readHalf) Close() error { return h.SetReadDeadline(time.Unix(1, 0)) }

// Shutdown ends the far side's daemon, if it has one, and returns once its keeper has gone.
func (l *Link) Shutdown(ctx context.Context, request api.ShutdownRequest) error {
	conn, err := l.connection(ctx)
	if err != nil {
		return err
	}
	route := routeShutdown
	if request.Confirmed {
		route += "?confirmed"
	}
	return call(ctx, conn, route, &api.Empty{})
}

// Close ends the link, and returns once its command has gone.
func (l *Link) Close() error {
	l.close()
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.conn.Close()
	return l.carrier.Close()
}

func call(ctx context.Context, conn *http.ClientConn, route string, result any) error {
	body, err := post(ctx, conn, route, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(body).Decode(result)
}

// post returns the body of a good answer.
func post(ctx context.Context, conn *http.ClientConn, route string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://tend"+route, body)
	if err != nil {
		return nil, err
	}
	response, err := conn.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := new(api.Error)
	if json.NewDecoder(response.Body).Decode(refusal) != nil {
		return nil, api.Errorf(api.Unsupported, "the far side answered %s; install the same version of tend on both machines", response.Status)
	}
	return nil, refusal
}
