package dashboard

import (
	"net"
	"net/http"
	"os"
	"strconv"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/httpguard"
)

// A port is an open listener with the site behind it.
type port struct {
	server *http.Server
	// address opens the same port again, and base is its URL.
	address string
	base    string
	exposed bool
}

func openPort(address string, handler http.Handler, tokens *keyring) (*port, error) {
	listener, err := httpguard.Listen(address)
	if err != nil {
		return nil, api.Errorf(api.Failure, "%v", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	number := strconv.Itoa(bound.Port)
	host, _, _ := net.SplitHostPort(address)
	if host == "" {
		host = bound.IP.String()
	}
	p := &port{address: net.JoinHostPort(host, number), exposed: !bound.IP.IsLoopback()}
	p.base = "http://" + p.address
	s := &site{api: handler, tokens: tokens, hosts: []string{host}}
	if bound.IP.IsUnspecified() {
		p.base, s.hosts = "http://127.0.0.1:"+number, nil
		if name, err := os.Hostname(); err == nil {
			s.hosts = []string{name}
		}
	}
	p.server = s.server()
	go p.server.Serve(listener) //nolint:errcheck // it returns only once closed
	return p, nil
}

// answersTo reports whether opening address could have given this port.
func (p *port) answersTo(address string) bool {
	host, number, err := net.SplitHostPort(address)
	if err != nil {
		host, number = "", address
	}
	ownHost, ownNumber, _ := net.SplitHostPort(p.address)
	return (host == ownHost || host == "" && !p.exposed) && (number == ownNumber || number == "0")
}

// close leaves WebSockets open: they end when their token is revoked.
func (p *port) close() { _ = p.server.Close() }
