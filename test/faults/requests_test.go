//go:build linux

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

// oddity fills requests with values at and past the edges, and with names that exist, so that many get past validation.
type oddity struct{ *rand.Rand }

func pick[T any](o oddity, values ...T) T { return values[o.IntN(len(values))] }

func (o oddity) fill(field string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for f, value := range v.Fields() {
			// A health check would dial an odd port.
			if f.Name != "Health" && (f.Anonymous || strings.HasPrefix(f.Name, "Name") || f.Name == "Command" || o.IntN(4) == 0) {
				o.fill(f.Name, value)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		o.fill(field, v.Elem())
	case reflect.Slice:
		n := o.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			o.fill(field, v.Index(i))
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		o.fill(field, key)
		o.fill(field, value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(pick[int64](o, math.MinInt64, -1, 0, 1, 2, 3, 7, 1000, math.MaxInt32, math.MaxInt64))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(pick[uint64](o, 0, 3, 0x1b, 0xff))
	case reflect.String:
		v.SetString(o.text(field))
	}
}

func (o oddity) text(field string) string {
	plausible := map[string][]string{
		"Name": {"pipe", "terminal", "ended", "pending", "backoff"}, "Command": {"true", "cat", "echo é; exit 1"},
		"Until": {"exit", "ready", "input", "quiet", "event", "pattern"}, "Format": {"text", "raw", "masked", "terminal"},
		"Keys": {"Enter", "Up", "Escape"}, "Restart": {"always", "on-failure"}, "Action": {"hold", "clear", "status"}, "Path": {"file"},
	}
	plausible["Names"], plausible["DependsOn"], plausible["Process"] = plausible["Name"], plausible["Name"], plausible["Name"]
	if values := plausible[field]; values != nil && o.IntN(5) > 0 {
		return pick(o, values...)
	}
	return pick(o, "", " ", ".", "é", "^", "$", "(", `\b`, "x*", "-1", "\x00", "\n", "%s", strings.Repeat("é", 3000))
}

func oddCall[Req, Res any](route api.Call[Req, Res]) oddRoute {
	return oddRoute{string(route), reflect.TypeFor[Req]()}
}

func oddStream[Req, Item any](route api.Stream[Req, Item]) oddRoute {
	return oddRoute{string(route), reflect.TypeFor[Req]()}
}

type oddRoute struct {
	path    string
	request reflect.Type
}

func TestOddRequestsCrashNothing(t *testing.T) {
	r := newRig(t)
	_, lease := r.agent()
	r.write(r.work+"/file", "é\n")
	r.configure("[restart]\ndelay = '1h'\nmax_delay = '1h'\n")
	_, err := r.RestartDaemon(r.ctx())
	r.check(err)
	const talks = `seq 50; printf 'é\377\033[1m'; cat`
	r.start("pipe", talks)
	r.startSpec(api.Spec{Name: "terminal", Command: talks, Terminal: true, Ready: api.Readiness{Pattern: "never"}})
	r.startSpec(api.Spec{Name: "pending", Command: talks, DependsOn: []string{"terminal"}})
	r.startSpec(api.Spec{Name: "backoff", Command: "false", Restart: api.RestartAlways})
	r.start("ended", "seq 5000")
	before := r.status()

	routes := []oddRoute{
		oddCall(api.Start), oddCall(api.Exec), oddCall(api.Abandon), oddCall(api.Keep), oddCall(api.Background), oddCall(api.List),
		oddCall(api.Show), oddCall(api.Read), oddCall(api.Read), oddCall(api.Wait), oddCall(api.Wait), oddCall(api.Input), oddCall(api.Resize),
		oddCall(api.Monitor), oddCall(api.Tail), oddCall(api.Ack), oddCall(api.Interrupt),
		oddStream(api.Logs), oddStream(api.Logs), oddStream(api.Screens), oddStream(api.Watch), oddStream(api.Events),
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return r.Dial(ctx) }}
	defer transport.CloseIdleConnections()
	o, served := oddity{rand.New(rand.NewPCG(*seed, 0))}, 0
	for i := range *requests {
		if i == *requests*3/4 { // these come last, since they leave less to ask about
			routes = append(routes, oddCall(api.Stop), oddCall(api.Restart), oddCall(api.Prune))
		}
		route := pick(o, routes...)
		req := reflect.New(route.request)
		o.fill("", req.Elem())
		body, err := json.Marshal(req.Interface())
		r.check(err)
		caller := api.Caller{Workspace: r.work, Lease: pick(o, "", lease.ID, lease.ID, "unknown")}

		// Many would wait for ever. Leaving in the middle is one more odd thing to do.
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://tend"+route.path+"?"+caller.Query(), bytes.NewReader(body))
		if response, err := transport.RoundTrip(request); err == nil {
			answer, _ := io.ReadAll(response.Body)
			response.Body.Close()
			if bytes.Contains(answer, []byte(`"kind":"internal"`)) {
				t.Errorf("%s %.600s was answered %.300s", route.path, body, answer)
			} else if response.StatusCode == http.StatusOK {
				served++
			}
		}
		cancel()
		// This also paces the requests, however slow the machine.
		if r.status().DaemonPID != before.DaemonPID {
			t.Fatalf("the daemon died at or just before %s %.600s", route.path, body)
		}
	}
	if served == 0 {
		t.Error("every request was refused, so little was tried")
	}
	r.killDaemon() // what they stored must be readable too
	_, err = r.Interrupt(r.ctx(), api.InterruptRequest{Action: api.InterruptClear})
	r.check(err)
	r.works()
}
