package dashboard

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/tend/tend/api"
)

const (
	personToken = "PERSON"
	pageToken   = "PAGE"
	pageOrigin  = "http://localhost:5173"
	otherOrigin = "http://localhost:3000"
)

// echo answers with the request that reached it, which is what these tests are about.
func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_ = json.NewEncoder(w).Encode(map[string]any{"item": map[string]string{"query": r.URL.RawQuery, "body": string(body)}})
}

func testPort(t *testing.T, handler http.HandlerFunc) (*port, *keyring) {
	t.Helper()
	tokens := newKeyring(map[string]string{person: personToken, pageOrigin: pageToken, otherOrigin: "OTHER"})
	p, err := openPort("0", handler, tokens)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.close)
	return p, tokens
}

func get(t *testing.T, address, host, origin string) (int, http.Header, string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.Host, r.Close = host, true
	if origin != "" {
		r.Header.Set("Origin", origin)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(body)
}

func TestEachGuardRefusesEachRoute(t *testing.T) {
	p, _ := testPort(t, echo)
	if !strings.HasPrefix(p.address, "127.0.0.1:") || p.exposed {
		t.Errorf("listening on %s", p.address)
	}
	// TOKEN stands for the token, and each route has what it answers to the person.
	for route, passed := range map[string]int{
		"/?token=TOKEN":       http.StatusOK,
		"/socket?token=TOKEN": http.StatusUpgradeRequired,
		"/files/TOKEN/internal/front/dashboard/ui/main.js": http.StatusOK,
		"/files/TOKEN/page/index.js":                       http.StatusOK,
		"/files/TOKEN/page/embed.go":                       http.StatusNotFound,
		"/v1/resources?token=TOKEN":                        http.StatusForbidden,
		"/v1/processes/list?token=TOKEN":                   http.StatusNotFound,
	} {
		for _, try := range []struct {
			token, host, origin string
			want                int
		}{
			{personToken, "", "", passed},
			{personToken, "", p.base, passed},
			{"WRONG", "", "", http.StatusUnauthorized},
			{personToken, "rebound.example", "", http.StatusForbidden},
			{personToken, "", pageOrigin, http.StatusForbidden},
			{personToken, "", "null", http.StatusForbidden},
			{personToken, "", person, http.StatusForbidden},
			{pageToken, "", otherOrigin, http.StatusForbidden},
			{pageToken, "", p.base, http.StatusForbidden},
		} {
			if got, _, body := get(t, p.base+strings.Replace(route, "TOKEN", try.token, 1), try.host, try.origin); got != try.want {
				t.Errorf("%s with %+v: got %d: %.100s", route, try, got, body)
			}
		}
	}
	for _, route := range []string{"/", "/socket", "/log?id=x", "/v1/resources", "/launch/x", "/page/index.js", "/anything"} {
		if got, _, _ := get(t, p.base+route, "", ""); got != http.StatusUnauthorized {
			t.Errorf("%s with no token: got %d", route, got)
		}
	}
}

func TestPageTokenReachesOnlyItsResourcesAndThePackage(t *testing.T) {
	p, _ := testPort(t, echo)
	for _, route := range []string{"/?token=PAGE", "/socket?token=PAGE", "/log?token=PAGE", "/files/PAGE/internal/front/dashboard/ui/main.js"} {
		for _, origin := range []string{"", pageOrigin} {
			if got, _, _ := get(t, p.base+route, "", origin); got != http.StatusForbidden {
				t.Errorf("%s from %q: got %d", route, origin, got)
			}
		}
	}
	if got, header, _ := get(t, p.base+"/files/PAGE/page/index.js", "", pageOrigin); got != http.StatusOK || header.Get("Access-Control-Allow-Origin") != pageOrigin {
		t.Errorf("the package: got %d, %v", got, header)
	}
	_, _, body := get(t, p.base+"/v1/resources?token=PAGE&workspace=/w&lease=l&origin=forged", "", pageOrigin)
	if want := `"query":"origin=` + url.QueryEscape(pageOrigin) + `"`; !strings.Contains(body, want) {
		t.Errorf("the daemon got %s, want %s", body, want)
	}
}

type testFrame = api.Frame[map[string]any]

func dialSocket(t *testing.T, p *port) (send func(order), next func() (int64, testFrame, error)) {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), p.base+"/socket?token="+personToken, nil) //nolint:bodyclose // Dial closes it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	send = func(o order) {
		if err := wsjson.Write(t.Context(), conn, o); err != nil {
			t.Fatal(err)
		}
	}
	return send, func() (int64, testFrame, error) {
		var frame testFrame
		a := answer{Frame: &frame}
		err := wsjson.Read(t.Context(), conn, &a)
		return a.ID, frame, err
	}
}

func TestSocketRefusesUnmaskedOutputAndNewCommands(t *testing.T) {
	p, _ := testPort(t, echo)
	send, next := dialSocket(t, p)
	for i, try := range []struct {
		route, request string
		want           api.ErrorKind
	}{
		{string(api.Lines), `{}`, ""},
		{string(api.Logs), `{"format":"raw"}`, api.Forbidden},
		{string(api.Lines) + "?x", `{}`, api.Forbidden},
		{string(api.Lines), `[]`, api.Invalid},
		{string(api.Start), `{}`, api.Forbidden},
		{string(api.Exec), `{}`, api.Forbidden},
		{string(api.Tail), `{}`, api.Forbidden},
		{string(api.UIOpen), `{}`, api.Forbidden},
		{string(api.AgentCall), `{}`, api.Forbidden},
		{string(api.AgentImport), `{}`, api.Forbidden},
		{api.AgentConnect, `{}`, api.Forbidden},
		{string(api.AgentInstall), `{"from":"/tmp/x"}`, api.Forbidden},
		{string(api.AgentStart), `{"origin":{}}`, api.Forbidden},
		{string(api.AgentStart), `{"origin":null,"ORIGIN":{}}`, api.Forbidden},
	} {
		send(order{ID: int64(i), Op: "open", Route: try.route, Request: json.RawMessage(try.request)})
		_, frame, err := next()
		if err != nil {
			t.Fatal(err)
		}
		var got api.ErrorKind
		if frame.Error != nil {
			got = frame.Error.Kind
		}
		if got != try.want {
			t.Errorf("%s %s: got %+v, want %q", try.route, try.request, frame, try.want)
		}
	}
}

func TestStreamWaitsForItsReaderWithoutHoldingUpOthers(t *testing.T) {
	ended := make(chan struct{})
	p, _ := testPort(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case string(api.Watch):
			defer close(ended)
			for n := 0; json.NewEncoder(w).Encode(map[string]any{"item": map[string]int{"n": n}}) == nil; {
				n++
			}
		case string(api.Keep):
			w.WriteHeader(http.StatusNotFound)
			_ = json.NewEncoder(w).Encode(api.Errorf(api.NotFound, "no such process"))
		default:
			echo(w, r)
		}
	})
	send, next := dialSocket(t, p)
	expect := func(o order) testFrame {
		t.Helper()
		o.Request = json.RawMessage("{}")
		send(o)
		id, frame, err := next()
		if err != nil || id != o.ID {
			t.Fatalf("after %+v: got a frame for %d, %v", o, id, err)
		}
		return frame
	}
	expect(order{ID: 1, Op: "open", Route: string(api.Watch)})
	if frame := expect(order{ID: 2, Op: "open", Route: string(api.Keep)}); frame.Error == nil || frame.Error.Kind != api.NotFound {
		t.Errorf("a failing call gave %+v", frame)
	}
	if frame := expect(order{ID: 3, Op: "open", Route: string(api.Show)}); !frame.End || frame.Item == nil {
		t.Errorf("a call gave %+v", frame)
	}
	if frame := expect(order{ID: 1, Op: "more"}); (*frame.Item)["n"] != 1.0 {
		t.Errorf("the second frame is %v", *frame.Item)
	}
	send(order{ID: 1, Op: "cancel"})
	<-ended
}

func TestRevokingATokenClosesItsSockets(t *testing.T) {
	p, tokens := testPort(t, echo)
	_, next := dialSocket(t, p)
	tokens.revoke(person)
	if _, frame, err := next(); err == nil {
		t.Errorf("got %+v", frame)
	}
}

func TestLaunchCodeWorksOnceWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens := newKeyring(nil)
		code := func() string { return strings.TrimPrefix(tokens.describe("").LaunchURL, "/launch/") }
		prompt, late := code(), code()
		if target, _ := tokens.redeem(prompt); target != tokens.describe("").URL {
			t.Errorf("it leads to %q", target)
		}
		if _, ok := tokens.redeem(prompt); ok {
			t.Error("it worked twice")
		}
		time.Sleep(launchLife + time.Second)
		if _, ok := tokens.redeem(late); ok {
			t.Error("it worked late")
		}
	})
}

func TestOrigins(t *testing.T) {
	for address, want := range map[string]string{
		"http://localhost:5173/app?x": "http://localhost:5173",
		" HTTPS://Example.com:443 ":   "https://example.com",
		"http://[::1]:80":             "http://[::1]",
		"chrome-extension://abc/":     "chrome-extension://abc",
		"localhost:5173":              "",
		"*":                           "",
		"https://*.example.com":       "",
		"null":                        "",
		"file:///index.html":          "",
		person:                        "",
	} {
		if got, err := originOf(address); got != want || (want == "") != (err != nil) {
			t.Errorf("%q: got %q, %v", address, got, err)
		}
	}
}

func FuzzOrigin(f *testing.F) {
	f.Add("http://LOCALHOST:80/x")
	f.Add("https://[::1]:8443")
	f.Fuzz(func(t *testing.T, address string) {
		if origin, err := originOf(address); err == nil {
			if again, err := originOf(origin); again != origin {
				t.Errorf("%q gives %q, which gives %q, %v", address, origin, again, err)
			}
		}
	})
}
