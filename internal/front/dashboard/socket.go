package dashboard

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/tend/tend/api"
)

// One WebSocket carries all of a page's calls and streams, since a browser
// allows only six plain connections to a host, across all of its tabs.

const (
	mostExchanges = 8192
	longestOrder  = 4 << 20
)

// An order comes from the page. "open" and "more" are each answered by one
// frame, and "cancel" ends the exchange, whether or not its last frame has come.
type order struct {
	ID      int64           `json:"id"`
	Op      string          `json:"op"`
	Route   string          `json:"route"`
	Request json.RawMessage `json:"request"`
	// Key is the same for each try of a call that the page repeats after a cut.
	Key string `json:"key"`
	// Workspace is for a route that works on the caller's.
	Workspace string `json:"workspace"`
}

type answer struct {
	ID int64 `json:"id"`
	// Frame is an [api.Frame]. A call's has both its item and the end.
	Frame any `json:"frame"`
}

// An exchange is one call or stream.
type exchange struct {
	more   chan struct{}
	cancel context.CancelFunc
}

func (s *site) serveSocket(w http.ResponseWriter, r *http.Request) {
	// The page takes an open socket for a live daemon, which behind [Proxy] it need not be.
	for _, err := range s.forward(r.Context(), string(api.DaemonStatus), api.Caller{}, api.Empty{}) {
		if err != nil {
			http.Error(w, err.Error(), api.KindOf(err).HTTPStatus())
			return
		}
		break
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // nothing is left to lose
	conn.SetReadLimit(longestOrder)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()

	table, exchanges := routes(), map[int64]*exchange{}
	for {
		var o order
		if wsjson.Read(ctx, conn, &o) != nil {
			return
		}
		// With the socket's context: a write that is cancelled closes the connection.
		send := func(frame any) { _ = wsjson.Write(ctx, conn, answer{o.ID, frame}) }
		switch e := exchanges[o.ID]; {
		case o.Op == "open" && e == nil && len(exchanges) >= mostExchanges:
			send(failed(api.Errorf(api.Limit, "this page has %d requests open; reload it", mostExchanges)))
		case o.Op == "open" && e == nil:
			life, end := context.WithCancel(ctx)
			e = &exchange{more: make(chan struct{}, 1), cancel: end}
			exchanges[o.ID] = e
			running.Go(func() {
				err := s.run(life, table[o.Route], o, e.more, send)
				switch kind := api.KindOf(err); {
				case err == nil || life.Err() != nil:
				case kind == api.Unavailable || kind == api.Restarting:
					cancel()
				default:
					send(failed(err))
				}
			})
		case o.Op == "more" && e != nil:
			select {
			case e.more <- struct{}{}:
			default:
			}
		case o.Op == "cancel" && e != nil:
			e.cancel()
			delete(exchanges, o.ID)
		}
	}
}

func (s *site) run(ctx context.Context, route route, o order, more <-chan struct{}, send func(any)) error {
	if route.admit == nil {
		return api.Errorf(api.Forbidden, "the dashboard may not use %q; use the CLI", o.Route)
	}
	req, err := route.admit(o.Request)
	if err != nil {
		return err
	}
	for value, err := range s.forward(ctx, o.Route, api.Caller{Workspace: o.Workspace, Request: o.Key}, req) {
		switch {
		case err != nil:
			return err
		case !route.stream:
			send(api.Frame[json.RawMessage]{Item: &value, End: true})
			return nil
		case route.drops != nil && route.drops(o.Request, value):
			continue
		}
		send(value)
		select {
		case <-more:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

func failed(err error) api.Frame[api.Empty] { return api.Frame[api.Empty]{Error: api.ErrorOf(err)} }
