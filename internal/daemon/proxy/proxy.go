// Package proxy gives processes addresses that never change, such as
// http://web.fix-login.shop.localhost:12345, and serves them on one loopback port.
// Browsers and curl resolve every name under localhost by themselves.
package proxy

import (
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

const portScope, portKey = "proxy", "port"

// The port is picked from these, which are below those of "--port auto" and of outgoing connections.
const firstPort, portCount = 11000, 8000

// Proxy is the one proxy of a daemon. It is safe for concurrent use.
type Proxy struct {
	r     *registry.Registry
	ports *observe.Ports

	// mu is taken under the registry's mutex, and so never the other way round.
	mu     sync.Mutex
	names  *names
	port   int
	server *http.Server
}

// New adds a proxy to a registry that has yet to recover. It listens only once a process asks for it.
func New(r *registry.Registry, ports *observe.Ports) (*Proxy, error) {
	x := &Proxy{r: r, ports: ports, port: int(r.Settings.ProxyPort)}
	var err error
	if x.names, err = loadNames(r.Store); err == nil && x.port == 0 {
		_, err = r.Store.Get(portScope, portKey, &x.port)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the proxy's addresses: %w", err)
	}
	r.AddObserver(registry.Observer{Describe: x.describe, Spawning: x.keepName, Recovered: x.recovered, Attach: func(tx *registry.Tx, run *registry.Run) {
		if run.Process.Proxy {
			tx.Go(x.reopen)
		}
	}})
	return x, nil
}

// URL returns the address of a workspace's process of that name, which is its own until [Proxy.Forget].
func (x *Proxy) URL(workspace, name string) (string, error) {
	site := siteOf(workspace) // it reads files, so it comes before the mutex
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.pickPort(); err != nil {
		return "", err
	}
	host, err := x.names.assign(target{workspace, name}, site)
	return x.url(host), err
}

func (x *Proxy) url(host string) string {
	return "http://" + net.JoinHostPort(host, strconv.Itoa(x.port))
}

// URLs returns the addresses that a workspace's processes have been given, by name.
func (x *Proxy) URLs(workspace string) map[string]string {
	x.mu.Lock()
	defer x.mu.Unlock()
	urls := map[string]string{}
	for name, host := range x.names.hosts[workspace] {
		urls[name] = x.url(host)
	}
	return urls
}

// Forget frees the addresses of some of a workspace's processes.
func (x *Proxy) Forget(workspace string, names []string) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.names.forget(workspace, names)
}

// keepName is for the restart of a process whose address has been forgotten.
func (x *Proxy) keepName(run *registry.Run, _ *proto.Spec) {
	if p := run.Process; p.Proxy {
		if _, err := x.URL(p.Workspace, p.Name); err != nil {
			slog.Error("cannot give a process its address", "name", p.Name, "error", err)
		}
	}
}

// pickPort starts from the state folder's path, so that two users of a machine do not compete for one port.
func (x *Proxy) pickPort() error {
	if x.port != 0 {
		return nil
	}
	listeners, _ := x.r.Machine.Listeners() // where they cannot be listed, Open finds out
	// Projects' ports are multiples of 10, unless they ask for others.
	port := firstPort + int(crc32.ChecksumIEEE([]byte(x.r.Home))%portCount)
	for port%10 == 0 || slices.ContainsFunc(listeners, func(l tree.Listener) bool { return l.Port == port }) {
		port++
	}
	if err := x.r.Store.Put(portScope, portKey, port); err != nil {
		return err
	}
	x.port = port
	return nil
}

// Open makes the proxy listen, unless it does.
func (x *Proxy) Open() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.server != nil {
		return nil
	}
	if err := x.pickPort(); err != nil {
		return err
	}
	listeners, err := listenOnLoopback(x.port)
	if err != nil {
		return api.Errorf(api.Conflict, "the proxy cannot listen on port %d: %v; free that port, or set proxy_port in config.toml and run tend daemon restart", x.port, err)
	}
	x.server = &http.Server{Handler: x, ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)}
	for _, listener := range listeners {
		go x.server.Serve(listener) //nolint:errcheck // it returns only with the daemon's end
	}
	return nil
}

// listenOnLoopback takes the port on both addresses that a name under localhost has, or
// on 127.0.0.1 alone where there is no IPv6. Browsers try ::1 first, so nobody else may be there.
func listenOnLoopback(port int) ([]net.Listener, error) {
	v4, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	v6, err := net.Listen("tcp", net.JoinHostPort("::1", strconv.Itoa(port)))
	if err == nil {
		return []net.Listener{v4, v6}, nil
	}
	if probe, noIPv6 := net.Listen("tcp", "[::1]:0"); noIPv6 == nil {
		return nil, errors.Join(errors.Unwrap(err), probe.Close(), v4.Close())
	}
	return []net.Listener{v4}, nil
}

func (x *Proxy) reopen() {
	if err := x.Open(); err != nil {
		slog.Error("cannot open the proxy", "error", err)
	}
}

// recovered listens again if the daemon that this one replaces did.
func (x *Proxy) recovered(tx *registry.Tx) {
	life := x.r.Keeper.Hello().Life
	used, asked := map[string]bool{}, false
	for p := range tx.All() {
		used[p.Workspace], asked = true, asked || p.Proxy && p.Current.Keeper == life
	}
	if asked {
		tx.Later(x.reopen)
	}
	tx.Go(func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		if err := x.names.forgetDeleted(func(workspace string) bool { return used[workspace] }); err != nil {
			slog.Error("cannot forget the addresses of deleted worktrees", "error", err)
		}
	})
}

func (x *Proxy) describe(_ *registry.View, p *registry.Process, _ string, out *api.Process) {
	if !p.Proxy {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if host := x.names.hosts[p.Workspace][p.Name]; host != "" {
		out.URL = x.url(host)
	}
}
