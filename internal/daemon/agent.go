package daemon

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent"
	"github.com/tend/tend/internal/daemon/agent/catalog"
)

func mountAgents(s *Server) error {
	m, err := agent.New(agent.Options{
		Service: s.Service, Store: s.Store, Files: s.agentFiles(), Settings: s.Settings.Agents,
		MaxLine: int(s.Settings.Limits.Request), KeeperLife: s.Keeper.Life,
	})
	if err != nil {
		return err
	}
	s.OnReady(m.Resume)

	Handle(s, api.AgentList, m.List)
	Handle(s, api.AgentReload, m.Reload)
	Handle(s, api.AgentShow, m.Show)
	Handle(s, api.AgentStart, m.Start)
	Handle(s, api.AgentRestart, m.Restart)
	Handle(s, api.AgentStop, m.Stop)
	Handle(s, api.AgentConfigure, m.Configure)
	Handle(s, api.AgentCall, m.Call)
	Handle(s, api.AgentLeave, m.Leave)
	Handle(s, api.AgentCrashes, m.Crashes)
	Handle(s, api.AgentImport, m.Import)
	Handle(s, api.AgentUninstall, m.Uninstall)
	HandleStream(s, api.AgentInstall, m.Install)
	s.Mux.HandleFunc("POST "+api.AgentConnect, func(w http.ResponseWriter, r *http.Request) {
		var req api.AgentConnectRequest
		err := s.guarded(w, r, &req, func() error {
			return m.Connect(context.WithoutCancel(r.Context()), api.CallerOf(r.URL.Query()), req, func() (io.ReadWriteCloser, error) { return upgrade(w) })
		})
		if err != nil {
			WriteError(w, err)
		}
	})
	mountInstalls(s, m)
	mountNotifications(s, m)
	return nil
}

func mountNotifications(s *Server, m *agent.Manager) {
	Handle(s, api.NotificationList, func(context.Context, api.Caller, api.Empty) (api.NotificationListResult, error) {
		return m.Inbox.List(), nil
	})
	changed := func() {
		s.Service.Feed.Broadcast(api.Event{Type: api.EventNotificationsChanged, Message: "the notifications have changed"})
	}
	handleForPerson(s, api.NotificationClear, func(_ api.Caller, req api.ClearRequest) (api.ClearResult, error) {
		defer changed()
		return m.Inbox.Clear(req.IDs)
	})
	handleForPerson(s, api.NotificationRead, func(_ api.Caller, req api.MarkReadRequest) (api.Empty, error) {
		defer changed()
		return api.Empty{}, m.Inbox.MarkRead(req.IDs)
	})
	handleForPerson(s, api.NotificationRespond, m.Inbox.Respond)
	handleForPerson(s, api.NotificationForget, func(_ api.Caller, req api.ForgetRequest) (api.ForgetResult, error) {
		defer changed()
		forgotten, err := m.Inbox.Forget(req)
		return api.ForgetResult{Forgotten: forgotten}, err
	})
}

// handleForPerson keeps a route from agents, and from whatever tend runs. It guards
// against accidents: any program of the same user could get round it.
func handleForPerson[Req, Res any](s *Server, route api.Call[Req, Res], serve func(api.Caller, Req) (Res, error)) {
	Handle(s, route, func(ctx context.Context, c api.Caller, req Req) (res Res, err error) {
		if pid, known := PeerPID(ctx); c.Lease != "" || known && s.Service.InsideTree(pid) {
			return res, api.Errorf(api.Forbidden, "only a person deals with notifications, and this comes from an agent or from something that tend runs; "+
				"use tend notifications in your own terminal, or tend ui")
		}
		return serve(c, req)
	})
}

// agentFiles reads the settings' paths, which may begin with ~ or be relative to the state folder.
func (s *Server) agentFiles() catalog.Files {
	resolve := func(path string) string {
		if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
			return filepath.Join(home, path[1:])
		} else if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(string(s.Home), path)
	}
	return catalog.Files{Dir: resolve(cmp.Or(os.Getenv("TEND_AGENTS_DIR"), s.Settings.AgentsDir, ".")), Manifest: resolve(s.Settings.Manifest)}
}

// upgrade takes over a request's connection.
func upgrade(w http.ResponseWriter) (net.Conn, error) {
	// The client sends nothing more until it has read the answer, so nothing is left in the buffer.
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, api.Errorf(api.Unsupported, "this connection cannot carry an agent: %v", err)
	}
	// If the write fails, so does the first read.
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: jsonrpc\r\n\r\n")
	return conn, nil
}
