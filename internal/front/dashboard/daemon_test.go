//go:build linux

package dashboard

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func newClient(t *testing.T) *tend.Client {
	return must(tend.New(tend.Options{Home: testenv.Home(t), Binary: testenv.Binary(t), Workspace: t.TempDir()}))
}

func portsOf(pid int) []int { return tree.Ports(must(tree.Listeners()), []int{pid}) }

func expectStatus(t *testing.T, address string, want int) {
	t.Helper()
	if got, _, body := get(t, address, "", ""); got != want {
		t.Errorf("%s: got %d, want %d: %.200s", address, got, want, body)
	}
}

func TestPortIsOpenOnlyWhileAskedFor(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	expectPorts := func(when string, want int) {
		t.Helper()
		if ports := portsOf(must(c.Status(ctx)).DaemonPID); len(ports) != want {
			t.Errorf("%s, the daemon listens on %v", when, ports)
		}
	}
	expectPorts("at first", 0)
	first := must(c.OpenUI(ctx, api.UIRequest{}))
	page := must(c.OpenUI(ctx, api.UIRequest{PageOrigin: pageOrigin}))
	expectPorts("once asked", 1)
	if _, header, _ := get(t, first.URL, "", ""); !strings.Contains(header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("the page has the headers %v", header)
	}
	expectStatus(t, first.LaunchURL, http.StatusSeeOther)
	expectStatus(t, first.LaunchURL, http.StatusUnauthorized)

	must(c.RestartDaemon(ctx))
	if again := must(c.OpenUI(ctx, api.UIRequest{})); again.URL != first.URL {
		t.Errorf("a restart changed %s to %s", first.URL, again.URL)
	}

	must(0, c.Shutdown(ctx, api.ShutdownRequest{}))
	expectPorts("under a new keeper", 0)
	must(c.OpenUI(ctx, api.UIRequest{}))
	expectStatus(t, first.URL, http.StatusUnauthorized)
	expectStatus(t, page.Module, http.StatusOK)

	must(0, c.CloseUI(ctx, api.UICloseRequest{}))
	expectPorts("once closed", 0)
	must(c.RestartDaemon(ctx))
	expectPorts("closed, after a restart", 0)
	must(c.OpenUI(ctx, api.UIRequest{}))
	expectStatus(t, page.Module, http.StatusUnauthorized)
}

func TestAnotherPortIsTakenIfTheLastIsInUse(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	first := must(c.OpenUI(ctx, api.UIRequest{PageOrigin: pageOrigin}))
	must(0, c.CloseUI(ctx, api.UICloseRequest{}))
	address := strings.TrimPrefix(first.URL, "http://")
	defer must(net.Listen("tcp", address)).Close()
	if _, err := c.OpenUI(ctx, api.UIRequest{Listen: address}); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("asking for that port: %v", err)
	}
	expectStatus(t, must(c.OpenUI(ctx, api.UIRequest{})).URL, http.StatusOK)
}

func TestAgentsGetNoDashboardToken(t *testing.T) {
	lease := must(newClient(t).OpenLease(t.Context(), api.LeaseRequest{Agent: true}))
	defer lease.Close()
	if _, err := lease.OpenUI(t.Context(), api.UIRequest{}); api.KindOf(err) != api.Forbidden {
		t.Errorf("got %v", err)
	}
}

// A tab is a page's connection.
type tab struct {
	ctx  context.Context
	conn *websocket.Conn
}

func openTab(t *testing.T, c *tend.Client, origin string) tab {
	ui := must(c.OpenUI(t.Context(), api.UIRequest{PageOrigin: origin}))
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}
	conn, _, err := websocket.Dial(t.Context(), ui.URL+api.ResourcesPath+"?workspace=/w&token="+ui.Token, options) //nolint:bodyclose // Dial closes it
	must(0, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return tab{t.Context(), conn}
}

func (p tab) send(message string) {
	must(0, p.conn.Write(p.ctx, websocket.MessageText, []byte(message)))
}

func (p tab) add(id, resource string) (answer api.ResourceMessage) {
	p.send(fmt.Sprintf(`{"op":"add","id":%q,"resource":%s}`, id, resource))
	must(0, wsjson.Read(p.ctx, p.conn, &answer))
	return answer
}

func listed(t *testing.T, c *tend.Client) []api.Process {
	return must(c.List(t.Context(), api.ListRequest{Everywhere: true})).Processes
}

func TestAPageManagesOnlyItsOwnResources(t *testing.T) {
	c := newClient(t)
	command := must(c.Start(t.Context(), api.StartRequest{Spec: api.Spec{Command: "sleep 300"}})).Process
	mine, sibling := openTab(t, c, pageOrigin), openTab(t, c, pageOrigin)
	theirs := sibling.add("a", `{}`).Process
	for _, id := range []string{"a", theirs, command.ID} {
		mine.send(fmt.Sprintf(`{"op":"remove","id":%q}`, id))
		mine.send(fmt.Sprintf(`{"op":"stop","id":%q,"process":%[1]q}`, id))
	}
	mine.add("a", `{"metadata":{"origin":"https://bank.example"},"started_at":"9999-12-31T23:59:59-23:00"}`)
	all := listed(t, c)
	if len(all) != 3 || all[0].State != api.Running || all[1].State != api.Running {
		t.Fatalf("listed: %+v", all)
	}
	if p := all[2]; p.Workspace != "" || p.Metadata["origin"] != pageOrigin || p.StartedAt.Year() == 9999 {
		t.Errorf("the page's resource is %+v", p)
	}

	must(0, c.CloseUI(t.Context(), api.UICloseRequest{PageOrigin: pageOrigin}))
	testenv.Eventually(t, "a revoked page's resources have gone", func() bool { return len(listed(t, c)) == 1 })
}

func TestBadResourcesAreRefusedAndTheConnectionGoesOn(t *testing.T) {
	page := openTab(t, newClient(t), pageOrigin)
	page.add("taken", `{}`)
	for _, try := range [][2]string{
		{"taken", `{}`},
		{"", `{}`},
		{"x", `null`},
		{"x", `{`},
		{"x", `{"kind":"command"}`},
		{"x", `{"metadata":[]}`},
		{"x", `{"started_at":"noon"}`},
		{"x", `{"metadata":{"big":"` + strings.Repeat("x", 20_000) + `"}}`},
	} {
		if answer := page.add(try[0], try[1]); answer.Op != api.ResourceRefused || answer.Error.Kind == api.Internal {
			t.Errorf("%.50q: got %+v", try, answer)
		}
	}
	if answer := page.add("x", `{}`); answer.Op != api.ResourceAdded {
		t.Errorf("a good one: got %+v", answer)
	}
}

func TestOneOriginCannotFillTheRegistry(t *testing.T) {
	c := newClient(t)
	page := openTab(t, c, pageOrigin)
	for i := range 1000 {
		if answer := page.add(fmt.Sprint(i), `{}`); answer.Error != nil {
			t.Fatal(answer.Error)
		}
	}
	if answer := openTab(t, c, pageOrigin).add("x", `{}`); answer.Error == nil || answer.Error.Kind != api.Limit {
		t.Errorf("past the limit: got %+v", answer)
	}
	page.send(`{"op":"remove","id":"0"}`)
	for _, p := range []tab{page, openTab(t, c, otherOrigin)} {
		if answer := p.add("x", `{}`); answer.Error != nil {
			t.Error(answer.Error)
		}
	}
}

func TestAStopReportsAPageThatDoesNotAnswer(t *testing.T) {
	c := newClient(t)
	id := openTab(t, c, pageOrigin).add("x", `{}`).Process
	res := must(c.Stop(t.Context(), api.StopRequest{Names: []string{id}}))
	if res.Stopped[0].Gone || !strings.Contains(fmt.Sprint(res.Notes), "did not answer") {
		t.Errorf("got %+v", res)
	}
}

func TestProxyServesADaemonThatOpensNoPort(t *testing.T) {
	c := newClient(t)
	started := must(c.Start(t.Context(), api.StartRequest{Spec: api.Spec{Command: "echo up; sleep 300", Ready: api.Readiness{Pattern: "up"}}, Wait: api.Forever}))
	ui := must(Proxy(t.Context(), "", c.Dial))
	if _, _, body := get(t, strings.Replace(ui.URL, "/?", "/log?id="+started.Process.ID+"&", 1), "", ""); body != "up\n" {
		t.Errorf("the log is %q", body)
	}
	expectStatus(t, strings.Replace(ui.URL, "/?", "/log?id=unknown&", 1), http.StatusNotFound)
	if ports := portsOf(must(c.Status(t.Context())).DaemonPID); len(ports) > 0 {
		t.Errorf("the daemon listens on %v", ports)
	}
}
