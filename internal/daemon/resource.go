package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/service"
)

const (
	// mostPerOrigin keeps one site from using up the limit on live processes.
	mostPerOrigin = 1000

	longestResourceKey  = 128
	longestCleanupError = 1000
)

// resources counts what the pages of each origin hold.
type resources struct {
	server *Server
	mu     sync.Mutex
	held   map[string]int
}

// A holder is one page's or program's connection.
type holder struct {
	*resources
	conn   *websocket.Conn
	caller api.Caller
	// origin is empty for a program.
	origin string
	// entries is keyed by the holder's own ids. Only the goroutine that reads conn uses it.
	entries map[string]*heldResource
}

type heldResource struct {
	process string
	// listed is closed once the holder has been told so, and removed once failure is set.
	listed, removed chan struct{}
	failure         error
}

func mountResources(s *Server) error {
	s.Mux.Handle("GET "+api.ResourcesPath, &resources{server: s, held: map[string]int{}})
	return nil
}

func (rs *resources) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := rs.server.life.admit(r); err != nil {
		WriteError(w, err)
		return
	}
	// Pages are foreign by nature. The dashboard's port has matched their origin to their token.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // nothing is left to lose
	conn.SetReadLimit(api.LongestResourceMessage)
	query := r.URL.Query()
	h := &holder{resources: rs, conn: conn, caller: api.CallerOf(query), origin: query.Get(api.ResourceOrigin), entries: map[string]*heldResource{}}
	defer func() {
		for key := range h.entries {
			h.remove(key, nil)
		}
	}()
	for {
		_, text, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		var message api.ResourceMessage
		if err = json.Unmarshal(text, &message); err != nil {
			err = badJSON(err)
		} else if message.Op == api.ResourceAdd {
			err = h.add(r.Context(), message.ID, message.Resource)
		} else if message.Op == api.ResourceRemove {
			h.remove(message.ID, message.Error)
		}
		if err != nil {
			h.send(r.Context(), api.ResourceMessage{Op: api.ResourceRefused, ID: message.ID, Error: api.ErrorOf(err)})
		}
	}
}

// send leaves a broken connection for its reader to find.
func (h *holder) send(ctx context.Context, message api.ResourceMessage) {
	_ = wsjson.Write(ctx, h.conn, message)
}

func (h *holder) add(ctx context.Context, key string, res *api.Resource) error {
	if res == nil || key == "" || len(key) > longestResourceKey || h.entries[key] != nil {
		return api.Errorf(api.Invalid, "cannot register a resource: send it with an id of 1 to %d bytes that is not in use", longestResourceKey)
	}
	if !h.count(1) {
		return api.Errorf(api.Limit, "cannot register a resource: pages of %s hold the limit of %d; stop some first", h.origin, mostPerOrigin)
	}
	metadata := map[string]any{}
	maps.Copy(metadata, res.Metadata)
	if h.origin != "" {
		metadata[api.ResourceOrigin] = h.origin
	}
	// A clock that is far out could give a time that JSON cannot hold, and so break every list.
	if res.StartedAt.After(time.Now()) || res.StartedAt.Unix() < 0 {
		res.StartedAt = time.Time{}
	}
	entry := &heldResource{listed: make(chan struct{}), removed: make(chan struct{})}
	p, err := h.server.Service.Register(service.Resource{
		Kind: cmp.Or(res.Kind, api.KindCustom), Workspace: h.caller.Workspace, Owner: cmp.Or(res.Owner, h.caller.Owner, h.origin),
		Capability: res.Capability, Description: res.Description, Metadata: metadata, StartedAt: res.StartedAt.UTC(),
		Cleanup: func(ctx context.Context) error { return h.stop(ctx, key, entry) },
	})
	if err != nil {
		h.count(-1)
		return api.Errorf(api.KindOf(err), "cannot register a resource: %v", err)
	}
	entry.process, h.entries[key] = p.ID, entry
	h.send(ctx, api.ResourceMessage{Op: api.ResourceAdded, ID: key, Process: p.ID})
	close(entry.listed)
	return nil
}

func (h *holder) stop(ctx context.Context, key string, entry *heldResource) error {
	select {
	case <-entry.listed:
		h.send(ctx, api.ResourceMessage{Op: api.ResourceStop, ID: key})
	case <-ctx.Done():
	}
	select {
	case <-entry.removed:
		return entry.failure
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *holder) remove(key string, failure *api.Error) {
	entry := h.entries[key]
	if entry == nil {
		return
	}
	delete(h.entries, key)
	h.count(-1)
	if failure != nil {
		message := []rune(failure.Message)
		entry.failure = errors.New("its clean-up failed: " + string(message[:min(len(message), longestCleanupError)]))
	}
	close(entry.removed)
	h.server.Service.Unregister(entry.process)
}

// count changes the tally of the holder's origin, unless that would pass its limit.
func (h *holder) count(change int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.origin != "" && h.held[h.origin]+change > mostPerOrigin {
		return false
	}
	h.held[h.origin] += change
	return true
}
