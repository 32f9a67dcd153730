// Package daemon serves the API on tend's private socket. It puts the store, the
// keeper and the registry together, and gives other parts a place to add routes.
package daemon

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/budget"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/sys/idlegc"
)

// An Extension adds routes, kinds, gates or observers to a server. It runs before the
// registry has recovered; work that needs the processes belongs in [Server.OnReady].
type Extension func(*Server) error

// Server is a daemon's parts.
type Server struct {
	Home     home.Dir
	Settings config.Settings
	Store    *store.Store
	Registry *registry.Registry
	Service  *service.Service
	Budget   *budget.Scheduler
	// Keeper describes the keeper; its Runs are left out.
	Keeper proto.Hello
	// Mux holds the API's routes. It checks no credentials: whoever serves it must.
	Mux *http.ServeMux

	routes  []Route
	onReady []func()
	// onShutdown is called before everything is stopped.
	onShutdown []func()
	started    time.Time
	life       life
	memory     idlegc.Releaser
}

// mount makes the registry and its policy, and adds the built-in routes, then the extensions'.
func (s *Server) mount(keeper backend.Keeper, extensions []Extension) (err error) {
	s.Registry = registry.New(context.Background(), registry.Options{
		Home: s.Home, Settings: s.Settings, Store: s.Store, Keeper: keeper, Machine: backend.ThisMachine(),
	})
	if s.Service, err = service.New(s.Registry); err != nil {
		return err
	}
	s.Mux = http.NewServeMux()
	s.Mux.HandleFunc("/", s.unknownRoute)
	mountProcesses(s)
	mountControl(s)
	for _, extend := range append([]Extension{mountBudget, mountAgents, mountProjects, mountResources, mountCompose, mountMetrics, mountHosts}, extensions...) {
		if err := extend(s); err != nil {
			return err
		}
	}
	return nil
}

// OnReady has start called, in a goroutine of its own, once the registry has recovered.
func (s *Server) OnReady(start func()) { s.onReady = append(s.onReady, start) }

type connKey struct{}

// PeerPID returns the pid of the process that made a request. It reports false for
// a request that didn't come over the private socket, or from another PID namespace.
func PeerPID(ctx context.Context) (int, bool) {
	conn, ok := ctx.Value(connKey{}).(net.Conn)
	if !ok {
		return 0, false
	}
	pid, err := home.PeerPID(conn)
	return pid, err == nil
}
