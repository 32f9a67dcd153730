// Package httpguard keeps web pages and other users away from tend's TCP
// listeners. Whoever passes it can run commands, so it checks the Host header
// (against DNS rebinding), then the Origin header, then a token.
package httpguard

import (
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Guard says which requests may pass. With no Token, none may.
type Guard struct {
	Token string
	// Hosts are the names that the listener goes by, beside loopback and its own address.
	Hosts []string
	// AllowOrigin, if set, admits pages of origins other than the listener's own.
	AllowOrigin func(origin *url.URL) bool
}

// Wrap returns next behind all three checks, with the token as a bearer token.
func (g Guard) Wrap(next http.Handler) http.Handler {
	return g.WrapPublic(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.Accepts(Bearer(r)) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="tend"`)
			http.Error(w, `the token is missing or wrong; send the header "Authorization: Bearer TOKEN"`, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

// WrapPublic returns next behind the Host and Origin checks alone: for static
// files, and for handlers that take the token another way and call [Guard.Accepts].
func (g Guard) WrapPublic(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !g.knowsHost(r):
			http.Error(w, fmt.Sprintf("this server is not called %q; reach it as localhost or by its address", r.Host), http.StatusForbidden)
		case !g.knowsOrigin(r):
			http.Error(w, fmt.Sprintf("pages from %q may not use this server", r.Header.Get("Origin")), http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// Accepts reports whether token is the right one, in a time that does not tell how close it came.
func (g Guard) Accepts(token string) bool {
	return g.Token != "" && subtle.ConstantTimeCompare([]byte(token), []byte(g.Token)) == 1
}

// Bearer returns the token of a request's Authorization header, if it has one.
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// IsLoopback reports whether host, a name or address with no port, can only mean this machine.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// knowsHost ignores the port, which a tunnel or a container's port map changes.
func (g Guard) knowsHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if IsLoopback(host) || slices.ContainsFunc(g.Hosts, func(name string) bool { return strings.EqualFold(name, host) }) {
		return true
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.Equal(net.ParseIP(host))
}

// knowsOrigin passes a request with no Origin: it is not a cross-site request
// that a browser would let a page read, or make with a token.
func (g Guard) knowsOrigin(r *http.Request) bool {
	values := r.Header.Values("Origin")
	if len(values) == 0 {
		return true
	}
	origin, err := url.Parse(values[0])
	if err != nil || len(values) > 1 || origin.Host == "" {
		return false
	}
	own := (origin.Scheme == "http" || origin.Scheme == "https") && strings.EqualFold(origin.Host, r.Host)
	return own || g.AllowOrigin != nil && g.AllowOrigin(origin)
}
