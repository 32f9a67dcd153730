package dashboard

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/httpguard"
)

// contentPolicy lets the page run its own files and nothing else, and build no markup from strings.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// site is what the port serves. Every route needs a token. Tokens travel in
// addresses, never in cookies, which a browser would send to every other port of localhost.
type site struct {
	api    http.Handler
	tokens *keyring
	// hosts are the names that the port goes by, beside loopback.
	hosts []string
}

func (s *site) server() *http.Server {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.forPerson(serveIndex))
	mux.Handle("GET /socket", s.forPerson(s.serveSocket))
	mux.Handle("GET /log", s.forPerson(s.serveLog))
	mux.Handle("GET /files/{token}/internal/front/dashboard/{path...}", s.forPerson(serveUIFile))
	mux.Handle("GET /files/{token}/page/{path...}", s.forAnyone(servePageFile))
	mux.Handle("GET "+api.ResourcesPath, s.forPage(s.serveResources))
	mux.Handle("GET /launch/{code}", httpguard.Guard{Hosts: s.hosts}.WrapPublic(http.HandlerFunc(s.serveLaunch)))
	mux.Handle("/", s.forPerson(http.NotFound))
	return &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			header := w.Header()
			header.Set("Content-Security-Policy", contentPolicy)
			header.Set("Cross-Origin-Opener-Policy", "same-origin")
			header.Set("Referrer-Policy", "no-referrer")
			header.Set("X-Content-Type-Options", "nosniff")
			header.Set("Cache-Control", "no-store")
			mux.ServeHTTP(w, r)
		}),
	}
}

func (s *site) forPerson(next http.HandlerFunc) http.Handler {
	return s.guard(next, func(g *grant, _ string) bool { return g.origin == person })
}

func (s *site) forPage(next http.HandlerFunc) http.Handler {
	return s.guard(next, func(g *grant, origin string) bool { return g.origin != person && g.origin == origin })
}

// forAnyone lets a page leave out its origin, as a browser does when it fetches a style sheet.
func (s *site) forAnyone(next http.HandlerFunc) http.Handler {
	return s.guard(next, func(g *grant, origin string) bool { return g.origin == person || origin == "" || g.origin == origin })
}

// guard checks the host, then the origin, then the token. A foreign origin passes
// only with the token that was made for it. A request ends when its token is revoked.
func (s *site) guard(next http.HandlerFunc, allows func(g *grant, origin string) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g, origin := s.tokens.find(tokenOf(r)), r.Header.Get("Origin")
		guard := httpguard.Guard{Hosts: s.hosts, AllowOrigin: func(*url.URL) bool { return g != nil && g.origin == origin }}
		guard.WrapPublic(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case g == nil:
				http.Error(w, `the token is missing or wrong; run "tend ui" for the dashboard's address`, http.StatusUnauthorized)
			case !allows(g, origin):
				http.Error(w, "this token is not for that: a page's token only lists the resources of pages of its origin", http.StatusForbidden)
			default:
				if g.origin != person {
					w.Header().Set("Access-Control-Allow-Origin", g.origin)
				}
				ctx, cancel := context.WithCancel(r.Context())
				defer cancel()
				defer context.AfterFunc(g.life, cancel)()
				next(w, r.WithContext(ctx))
			}
		})).ServeHTTP(w, r)
	})
}

// tokenOf also looks in the path, since a module's imports keep that and lose the query.
func tokenOf(r *http.Request) string {
	for _, token := range []string{r.PathValue("token"), r.URL.Query().Get("token")} {
		if token != "" {
			return token
		}
	}
	return httpguard.Bearer(r)
}

func (s *site) serveLaunch(w http.ResponseWriter, r *http.Request) {
	target, ok := s.tokens.redeem(r.PathValue("code"))
	if !ok {
		http.Error(w, `this address works once, within a minute; use the one that "tend ui" printed`, http.StatusUnauthorized)
		return
	}
	if workspace := r.URL.Query().Get("workspace"); workspace != "" {
		target += "&workspace=" + url.QueryEscape(workspace)
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}

// serveResources replaces the whole query, so that a page can claim no workspace or lease.
func (s *site) serveResources(w http.ResponseWriter, r *http.Request) {
	r = r.Clone(r.Context())
	r.URL.RawQuery = url.Values{api.ResourceOrigin: {r.Header.Get("Origin")}}.Encode()
	r.Header.Del(api.HeaderVersion)
	r.Header.Del(api.HeaderBinary)
	s.api.ServeHTTP(w, r)
}
