package watch

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/cycles"
)

// The bounds of one visit.
const (
	visitTime  = 2 * time.Minute
	maxModules = 5000
	maxRoutes  = 20
	maxBody    = 8 << 20
	// complaintTime is how long a server is given to print why it has refused a page, and complaintPause the silence that ends its account.
	complaintTime  = 2 * time.Second
	complaintPause = 200 * time.Millisecond
)

// visit asks a dev server for its app. Such a server compiles only what a browser asks for,
// so its silence about an edit proves nothing. It is asked only for a call that waits.
type visit struct {
	// edits counts those so far, and routes holds the pages among them that have yet to pass.
	edits  int
	routes map[string]string // by file; empty for one that can't be asked for

	underWay bool
	arrived  *finding
	last     finding
}

// finding is the result of a visit that began after so many edits.
type finding struct {
	edits   int
	cycle   time.Time
	ended   time.Time
	from    int64
	verdict api.Verdict
	note    string
}

func (v *visit) note(e cycles.Edit) {
	v.edits++
	if route, isPage := routeOf(e.Path); e.Removed {
		delete(v.routes, e.Path)
	} else if isPage && len(v.routes) <= maxRoutes {
		if v.routes == nil {
			v.routes = map[string]string{}
		}
		v.routes[e.Path] = route
	}
}

// routeOf returns the address of the Next.js page that a file makes. It is empty if that takes a parameter, or is an API.
func routeOf(file string) (route string, isPage bool) {
	if !slices.Contains([]string{".js", ".jsx", ".ts", ".tsx"}, path.Ext(file)) {
		return "", false
	}
	parts := strings.Split(strings.TrimSuffix(file, path.Ext(file)), "/")
	top := slices.IndexFunc(parts[:len(parts)-1], func(dir string) bool { return dir == "app" || dir == "pages" })
	if top < 0 {
		return "", false
	}
	dirs, name := slices.Clone(parts[top+1:len(parts)-1]), parts[len(parts)-1]
	switch {
	case parts[top] == "app" && name == "route", len(dirs) > 0 && dirs[0] == "api":
		return "", true // a GET of it may do anything
	case parts[top] == "app" && name != "page" && name != "layout", strings.HasPrefix(name, "_"):
		return "", false
	case parts[top] == "pages" && name != "index":
		dirs = append(dirs, name)
	}
	route = "/" + strings.Join(slices.DeleteFunc(dirs, func(dir string) bool { return strings.HasPrefix(dir, "(") }), "/")
	if strings.ContainsAny(route, "[@") {
		return "", true
	}
	return route, true
}

// conclude gives the last cycle the verdict of a visit that has ended, unless an edit has overtaken it.
func (v *visit) conclude(m moment, tr *track) {
	found := v.arrived
	if v.arrived = nil; found == nil || found.edits != v.edits {
		return
	}
	c := tr.Last()
	if _, unanswered := tr.PassedOver(); unanswered {
		c.From = found.from
	} else if c.Verdict == api.VerdictFail && found.verdict != api.VerdictFail {
		found.verdict, found.note = api.VerdictFail, "" // a browser has asked for something that we didn't
	}
	tr.Conclude(found.verdict, m.now, m.Log.End)
	if v.last = *found; found.verdict == api.VerdictPass {
		clear(v.routes)
	}
	v.last.cycle, v.last.ended = c.Began, m.now
}

func (v *visit) stand(f *follower, m moment, tr *track, s Standing) Standing {
	if v.last.edits == v.edits && v.last.cycle.Equal(tr.Last().Began) {
		if left := v.last.untilExplained(m, tr); left > 0 {
			return awaiting(s, left, "%s has yet to say why it has refused a page", tr.Tool.Name)
		}
		if e, found := tr.PassedOver(); found {
			s.Notes = append(s.Notes, "no rebuild followed the change to "+named(e))
		}
		if v.last.note != "" {
			s.Notes = append(s.Notes, v.last.note)
		}
		return s
	}
	if !v.underWay {
		v.underWay = true
		found := finding{edits: v.edits, from: m.Log.End}
		how, address, routes, ports := tr.Tool.Pages, tr.Address, maps.Clone(v.routes), slices.Collect(maps.Values(f.listeners()))
		go func() {
			found.verdict, found.note = browse(f.ctx, how, address, ports, routes)
			f.mu.Lock()
			defer f.mu.Unlock()
			v.underWay, v.arrived = false, &found
			f.wake()
		}()
	}
	return awaiting(s, 0, "%s has yet to answer a request for its pages", tr.Tool.Name)
}

// untilExplained returns how much longer to wait for the output about a failure, which may come after the response.
func (found finding) untilExplained(m moment, tr *track) time.Duration {
	if found.verdict != api.VerdictFail || found.note == "" {
		return 0
	}
	left := complaintTime - m.now.Sub(found.ended)
	if tr.LastFailure > found.from {
		left = min(left, complaintPause-m.now.Sub(m.Reader.TimeAt(m.Log.End-1)))
	}
	return left
}

// browser makes the requests of one visit.
type browser struct {
	ctx       context.Context
	transport *http.Transport
	base      *url.URL
}

func browse(ctx context.Context, how cycles.Pages, address string, ports []int, routes map[string]string) (api.Verdict, string) {
	// The address is a program's output, so it is trusted only as far as the program's own port.
	base, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, base.Hostname()) ||
		!slices.ContainsFunc(ports, func(port int) bool { return fmt.Sprint(port) == base.Port() }) {
		return api.VerdictUnknown, "it compiles only what a browser asks for, and has named no local address of its own"
	}
	ctx, cancel := context.WithTimeout(ctx, visitTime)
	defer cancel()
	// Dev servers sign their own certificates, and nothing is sent or trusted here.
	b := browser{ctx, &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}, base}
	defer b.transport.CloseIdleConnections()
	if how == cycles.Modules {
		return b.modules()
	}
	return b.routes(routes)
}

// get returns no verdict for a page that is served, or that isn't there.
func (b browser) get(target string) (body []byte, found bool, verdict api.Verdict, note string) {
	request, err := http.NewRequestWithContext(b.ctx, http.MethodGet, b.base.Scheme+"://"+b.base.Host+target, nil)
	var response *http.Response
	if err == nil {
		response, err = b.transport.RoundTrip(request)
	}
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxBody))
	}
	switch {
	case err != nil:
		return nil, false, api.VerdictUnknown, fmt.Sprintf("it compiles only what a browser asks for, and a request for %.200q failed: %v", target, err)
	case response.StatusCode == http.StatusInternalServerError:
		return nil, true, api.VerdictFail, fmt.Sprintf("it answers a request for %.200q with status 500", target)
	default:
		return body, response.StatusCode < http.StatusMultipleChoices, "", ""
	}
}

// imports finds the addresses in a page's scripts and links, and in a module's imports, which Vite has made absolute.
var imports = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:<script[^>]*\ssrc=["']\.?|<link[^>]*\shref=["']|\bfrom\s*["']|\bimport\s*\(?\s*["'])(/[^"'\s]+|[\w-][\w./-]*\.[jt]sx?)["']`)
})

func (b browser) modules() (api.Verdict, string) {
	first := path.Join("/", b.base.Path, "index.html")
	queue, seen := []string{first}, map[string]bool{first: true}
	for i := 0; i < len(queue); i++ {
		body, found, verdict, note := b.get(queue[i])
		switch {
		case verdict != "":
			return verdict, note
		case i == 0 && !found:
			return api.VerdictUnknown, "it compiles only what a browser asks for, and has no index.html to begin with"
		case i == maxModules:
			return api.VerdictUnknown, fmt.Sprintf("it compiles only what a browser asks for, and the first %d modules compile", maxModules)
		}
		for _, match := range imports().FindAllSubmatch(body, -1) {
			target := string(match[1])
			if !strings.HasPrefix(target, "/") {
				target = path.Join(path.Dir(first), target)
			}
			if !seen[target] && !strings.Contains(target, "/node_modules/") && !strings.Contains(target, "/@vite/") {
				seen[target], queue = true, append(queue, target)
			}
		}
	}
	return api.VerdictPass, "this says that index.html and what it imports compile; types are not checked"
}

func (b browser) routes(edited map[string]string) (api.Verdict, string) {
	var served []string
	for _, route := range slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Values(edited)), "/")))) {
		if route == "" {
			continue
		}
		_, found, verdict, note := b.get((&url.URL{Path: route}).EscapedPath())
		if verdict != "" {
			return verdict, note
		} else if found {
			served = append(served, route)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(edited)) {
		if !slices.Contains(served, edited[file]) || len(edited) > maxRoutes {
			return api.VerdictUnknown, fmt.Sprintf("it compiles only what a browser asks for, and tend could not ask for %.200q", file)
		}
	}
	if len(served) == 0 {
		return api.VerdictUnknown, "it compiles only what a browser asks for, and serves no page at /"
	}
	return api.VerdictPass, fmt.Sprintf("this says that it serves %.400q; other pages and types are not checked", served)
}
