package proxy

import (
	"context"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/registry"
)

const (
	// patience is how long a request waits for a run to begin, and how long a run has to open its port.
	patience = 30 * time.Second
	// reopenTime is how long a port may stay closed after that, as it does while nodemon restarts its child.
	reopenTime = 5 * time.Second
	// The system tells nobody when a port opens, so a waiting request looks this often.
	lookTime = 25 * time.Millisecond
	// trustTime is how long a port that was found to be the run's is used without looking again.
	trustTime = 250 * time.Millisecond

	nodeDebuggerPort = 9229
)

var errDown = errors.New("the server is down")

// An upstream finds where a target's server listens now.
type upstream struct {
	r     *registry.Registry
	ports *observe.Ports
	target
	last atomic.Pointer[servedPort]
}

// A servedPort is a port that a run was seen to serve on.
type servedPort struct {
	run  *registry.Run
	port int
	time time.Time
}

// process returns nil unless the name's newest process has asked for the proxy.
func (u *upstream) process(v *registry.View) *registry.Process {
	if p := v.Named(u.Workspace, u.Name); p != nil && p.Proxy {
		return p
	}
	return nil
}

// awaitRun returns the current run, once there is one that is not being stopped.
func (u *upstream) awaitRun(ctx context.Context) (*registry.Run, error) {
	for began := time.Now(); ; {
		var run *registry.Run
		var coming bool
		u.r.View(func(v *registry.View) {
			p := u.process(v)
			if coming = p != nil && !p.Ended() && p.Life.Phase != api.Watching; coming && p.Life.Phase == api.Running {
				run = p.Run
			}
		})
		if run != nil {
			return run, nil
		}
		if !coming || time.Since(began) >= patience {
			return nil, errDown
		}
		if err := u.r.Pause(ctx, lookTime); err != nil {
			return nil, err
		}
	}
}

// dial connects to the server, and waits for one that is on its way.
func (u *upstream) dial(ctx context.Context) (net.Conn, error) {
	for began := time.Now(); ; {
		run, err := u.awaitRun(ctx)
		if err != nil {
			return nil, err
		}
		port, starting := u.portOf(run)
		if port != 0 {
			if conn, err := dialLoopback(ctx, port); err == nil {
				return conn, nil
			}
		}
		// Each run of a crash loop is a new start, so those are bounded too.
		if waited := time.Since(began); !starting && waited >= reopenTime || waited >= patience {
			return nil, errDown
		}
		if err := u.r.Pause(ctx, lookTime); err != nil {
			return nil, err
		}
	}
}

// portOf returns the port that a run serves on, or 0, and whether the run has yet to serve for the first time.
// The port is never another process's: that may well be the same server on another branch.
func (u *upstream) portOf(run *registry.Run) (port int, starting bool) {
	last := u.last.Load()
	served := last != nil && last.run == run
	if served && time.Since(last.time) < trustTime {
		return last.port, false
	}
	p := run.Process
	var own, others []int
	for l, holder := range u.ports.Refresh() {
		if holder == p {
			own = append(own, l.Port)
		} else if holder != nil {
			others = append(others, l.Port)
		}
	}
	slices.Sort(own)
	var ready bool
	u.r.View(func(*registry.View) {
		ready, starting = p.Current.Ready, !served && time.Since(p.Life.Started) < patience
	})
	named := readyPort(p.Ready)
	given, _ := strconv.Atoi(p.Environ.Map()["PORT"])
	switch {
	case starting && !ready && !p.Ready.IsZero() && !probesThroughProxy(p.Ready):
	case slices.Contains(own, given):
		port = given
	case slices.Contains(own, named), named != 0 && ready && !slices.Contains(others, named): // Docker listens for its container
		port = named
	case served && slices.Contains(own, last.port):
		port = last.port
	case named == 0:
		if i := slices.IndexFunc(own, func(port int) bool { return port != nodeDebuggerPort }); i >= 0 {
			port = own[i]
		}
	}
	if port != 0 {
		u.last.Store(&servedPort{run, port, time.Now()})
	}
	return port, starting
}

// probesThroughProxy reports whether a readiness may be waiting for a request that the proxy holds back.
func probesThroughProxy(ready api.Readiness) bool {
	return strings.Contains(ready.Command, "TEND_URL_") || strings.Contains(ready.Command, suffix)
}

// readyPort returns the port of this machine that a readiness names, or 0.
func readyPort(ready api.Readiness) int {
	if ready.Port != nil && *ready.Port != 0 {
		return *ready.Port
	}
	u, err := url.Parse(ready.URL)
	if err != nil || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return 0
	}
	port, _ := strconv.Atoi(u.Port())
	return port
}

// dialLoopback tries both addresses, since a server that is told "localhost" takes only one of them.
func dialLoopback(ctx context.Context, port int) (conn net.Conn, err error) {
	for _, address := range []string{"127.0.0.1", "::1"} {
		if conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(port))); err == nil {
			break
		}
	}
	return conn, err
}
