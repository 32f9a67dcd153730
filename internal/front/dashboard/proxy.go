package dashboard

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httputil"

	"github.com/tend/tend/api"
)

// Proxy serves the dashboard of the daemon that dial reaches, from this process and
// until ctx ends. The daemon's own machine opens no port.
func Proxy(ctx context.Context, address string, dial func(context.Context) (net.Conn, error)) (api.UI, error) {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }}
	daemon := &httputil.ReverseProxy{
		Rewrite:       func(*httputil.ProxyRequest) {},
		Transport:     transport,
		FlushInterval: -1,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			w.WriteHeader(api.Unavailable.HTTPStatus())
			_ = json.NewEncoder(w).Encode(api.Errorf(api.Unavailable, "cannot reach the daemon: %v", err))
		},
	}
	tokens := newKeyring(nil)
	p, err := openPort(cmp.Or(address, "0"), daemon, tokens)
	if err != nil {
		return api.UI{}, err
	}
	context.AfterFunc(ctx, func() {
		p.close()
		tokens.revoke(person)
		transport.CloseIdleConnections()
	})
	ui := tokens.describe(p.base)
	ui.Exposed = p.exposed
	return ui, nil
}
