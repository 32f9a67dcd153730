// Package dashboard serves the Active Processes page, and the socket over which
// other pages list their resources, on a TCP port that is opened on request.
package dashboard

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon"
)

const storeScope, storeKey = "dashboard", "port"

// saved lets open pages outlive a daemon.
type saved struct {
	// Address is where the port was last opened.
	Address string `json:"address"`
	// OpenFor is the life of the keeper under which it is open. Under another, nobody has asked for it.
	OpenFor string            `json:"open_for"`
	Tokens  map[string]string `json:"tokens"`
}

type service struct {
	daemon *daemon.Server
	// restore runs before the first request, whichever of that and the daemon's readiness comes first.
	restore func()

	mu      sync.Mutex
	address string
	tokens  *keyring
	port    *port
}

// Mount adds the routes that open and close the dashboard's port, and opens it
// again if the daemon that this one replaces had it open.
func Mount(s *daemon.Server) error {
	d := &service{daemon: s}
	d.restore = sync.OnceFunc(d.load)
	s.OnReady(d.restore)
	daemon.Handle(s, api.UIOpen, d.open)
	daemon.Handle(s, api.UIClose, d.close)
	return nil
}

func (d *service) load() {
	var state saved
	if _, err := d.daemon.Store.Get(storeScope, storeKey, &state); err != nil {
		slog.Error("cannot read the dashboard's tokens", "error", err)
	}
	d.address, d.tokens = state.Address, newKeyring(state.Tokens)
	if state.OpenFor == d.daemon.Keeper.Life {
		var err error
		if d.port, err = openPort(d.address, d.daemon.Mux, d.tokens); err != nil {
			slog.Error("cannot open the dashboard's port again", "error", err)
		}
	}
	// While the port is not ours, an open page offers the token to whoever has it.
	if d.port == nil && d.tokens.revoke(person) {
		if err := d.save(); err != nil {
			slog.Error("cannot revoke the dashboard's token", "error", err)
		}
	}
}

func (d *service) save() error {
	state := saved{Address: d.address, Tokens: d.tokens.tokens()}
	if d.port != nil {
		state.OpenFor = d.daemon.Keeper.Life
	}
	return d.daemon.Store.Put(storeScope, storeKey, state)
}

func (d *service) open(ctx context.Context, c api.Caller, req api.UIRequest) (ui api.UI, err error) {
	origin := person
	if req.PageOrigin != "" {
		if origin, err = originOf(req.PageOrigin); err != nil {
			return ui, err
		}
	}
	// A dev server's script may fetch a page's token, which can do no harm.
	if origin == person || req.Listen != "" {
		if err := d.requirePerson(ctx, c); err != nil {
			return ui, err
		}
	}
	d.restore()
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.listen(req.Listen); err != nil {
		return ui, err
	}
	if origin == person {
		ui = d.tokens.describe(d.port.base)
	} else {
		token := d.tokens.issue(origin)
		ui = api.UI{URL: d.port.base, Token: token, Origin: origin, Module: d.port.base + "/files/" + token + "/page/index.js"}
	}
	ui.Exposed = d.port.exposed
	return ui, d.save()
}

// listen makes sure that the port is open, at address if that is given.
func (d *service) listen(address string) (err error) {
	if d.port != nil {
		if address != "" && !d.port.answersTo(address) {
			return api.Errorf(api.Conflict, "the dashboard already listens on %s; run tend ui --off first to move it", d.address)
		}
		return nil
	}
	// The last port, where pages are still knocking; but only loopback, unless asked.
	_, last, _ := net.SplitHostPort(d.address)
	d.port, err = openPort(cmp.Or(address, last, "0"), d.daemon.Mux, d.tokens)
	if err != nil && address == "" {
		d.port, err = openPort("0", d.daemon.Mux, d.tokens)
	}
	if err == nil {
		d.address = d.port.address
	}
	return err
}

func (d *service) close(ctx context.Context, c api.Caller, req api.UICloseRequest) (api.Empty, error) {
	if err := d.requirePerson(ctx, c); err != nil {
		return api.Empty{}, err
	}
	d.restore()
	d.mu.Lock()
	defer d.mu.Unlock()
	if req.PageOrigin != "" {
		origin, err := originOf(req.PageOrigin)
		if err != nil {
			return api.Empty{}, err
		}
		// A retry finds its own work done.
		if !d.tokens.revoke(origin) && c.Elapsed == 0 {
			return api.Empty{}, api.Errorf(api.NotFound, "%s has no token; check its scheme and port", origin)
		}
		return api.Empty{}, d.save()
	}
	if d.port != nil {
		d.port.close()
		d.port = nil
	}
	for origin := range d.tokens.tokens() {
		d.tokens.revoke(origin)
	}
	return api.Empty{}, d.save()
}

func (d *service) requirePerson(ctx context.Context, c api.Caller) error {
	if pid, known := daemon.PeerPID(ctx); c.Lease != "" || known && d.daemon.Service.InsideTree(pid) {
		return api.Errorf(api.Forbidden, "the dashboard answers agents' permission requests, so it is not for what tend runs; run tend ui in a terminal of your own")
	}
	return nil
}
