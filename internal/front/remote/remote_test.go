//go:build unix

package remote

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// The test binary is also the far side, with a daemon that echoes.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == Verb {
		if Serve(os.Stdin, os.Stdout, echoMachine{}) != nil {
			os.Exit(1)
		}
		return
	}
	testenv.Main(m)
}

type echoMachine struct{}

func (echoMachine) Describe(_, workspace string) (Machine, error) {
	return Machine{Workspace: "far/" + workspace}, nil
}

func (echoMachine) Dial(_ context.Context, start bool) (net.Conn, error) {
	if !start {
		return nil, api.Errorf(api.Unavailable, "not running")
	}
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(far, far) }()
	return near, nil
}

func (echoMachine) Shutdown(context.Context, api.ShutdownRequest) error { return nil }

func open(t *testing.T) *Link {
	t.Helper()
	host, err := ParseHost("exec:exec " + os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	link, err := Open(t.Context(), host, Options{Workspace: "a b&c"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { link.Close() })
	return link
}

func echo(ctx context.Context, link *Link, size int) error {
	// The connection must outlive the context that it was dialled with.
	dialing, dialed := context.WithCancel(ctx)
	conn, err := link.Dial(dialing, true)
	dialed()
	if err != nil {
		return err
	}
	defer conn.Close()
	sent, got := make([]byte, size), make([]byte, size)
	rand.Read(sent)
	go func() { _, _ = conn.Write(sent) }()
	if _, err := io.ReadFull(conn, got); err != nil || bytes.Equal(got, sent) {
		return err
	}
	return api.Errorf(api.Internal, "the bytes changed on their way")
}

func TestAStalledConnectionHoldsUpNoOther(t *testing.T) {
	link := open(t)
	if link.Workspace != "far/a b&c" {
		t.Errorf("workspace is %q", link.Workspace)
	}
	stalled, err := link.Dial(t.Context(), true)
	if err != nil {
		t.Fatal(err)
	}
	defer stalled.Close()
	go func() { _, _ = stalled.Write(make([]byte, 32<<20)) }()

	var group errgroup.Group
	for range 260 {
		group.Go(func() error { return echo(t.Context(), link, 20<<10) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "closed connections have given up their streams", func() bool { return link.conn.InFlight() == 1 })
}

func TestADroppedLinkIsMadeAgain(t *testing.T) {
	link := open(t)
	conn, err := link.Dial(t.Context(), true)
	if err != nil {
		t.Fatal(err)
	}
	if err := link.carrier.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		t.Fatal("a connection outlived its link")
	}
	if err := echo(t.Context(), link, 10); err != nil {
		t.Fatal(err)
	}
}

func TestTheFarSidesRefusalKeepsItsKind(t *testing.T) {
	link := open(t)
	if _, err := link.Dial(t.Context(), false); api.KindOf(err) != api.Unavailable || err.Error() != "not running" {
		t.Errorf("got %v", err)
	}
	link.Close()
	if _, err := link.Dial(t.Context(), true); api.KindOf(err) != api.Unavailable {
		t.Errorf("a closed link gives %v", err)
	}
}

func TestParseHost(t *testing.T) {
	const ssh = "ssh -T -o RemoteCommand=none "
	for text, want := range map[string]struct{ argv, dir string }{
		"ssh://box":                                       {ssh + "-- box tend bridge", ""},
		" ssh://ada@box:2222/ ":                           {ssh + "-l ada -p 2222 -- box tend bridge", ""},
		"ssh://ada@corp@[::1]/srv/a%20b":                  {ssh + "-l ada@corp -- ::1 tend bridge", "/srv/a b"},
		"ssh://box/~/src?tend=~/go/tend":                  {ssh + "-- box ~/go/tend bridge", "src"},
		"ssh://box/~?tend=/it's/$x":                       {ssh + `-- box '/it'\''s/$x' bridge`, ""},
		"exec:docker exec -i box":                         {"/bin/sh -c docker exec -i box tend bridge", ""},
		"docker://site_web-1":                             {"docker exec -i site_web-1 tend bridge", ""},
		"docker://node@dev/app?context=ci&tend=/opt/tend": {"docker --context ci exec -i -u node dev /opt/tend bridge", "/app"},
		"k8s://team/agent-0":                              {"kubectl exec -i -n team agent-0 -- tend bridge", ""},
		"k8s://team/agent-0/srv/a?container=tools&context=arn:aws:eks:1:cluster/x": {"kubectl --context arn:aws:eks:1:cluster/x exec -i -n team agent-0 -c tools -- tend bridge", "/srv/a"},
	} {
		host, err := ParseHost(text)
		if got := strings.Join(host.argv(false), " "); err != nil || got != want.argv || host.dir != want.dir {
			t.Errorf("%q gives %q in %q, %v", text, got, host.dir, err)
		}
	}
	for text, want := range map[string]string{
		"box":                              "write ssh://",
		"ssh://":                           "write ssh://",
		"tcp://box":                        "write ssh://",
		"ssh://box:src":                    "write ssh://",
		"ssh://-v":                         "may not begin",
		"ssh://-v@box":                     "may not begin",
		"ssh://a%20b@box":                  "spaces or shell syntax",
		"ssh://box:70000":                  "1 to 65535",
		"ssh://box?key=x":                  "the only option",
		"ssh://ada:secret@box":             "holds a password",
		"docker://":                        "write ssh://",
		"docker://--privileged":            "may not begin",
		"docker://box:2375":                "no port",
		"docker://box?tty=1":               "the options are",
		"k8s://team":                       "write either",
		"k8s://team/a?selector=app":        "write either",
		"k8s://team?selector=":             "with a value",
		"k8s://team?selector=a&selector=b": "each once",
		"k8s://team?selector=-A":           "may not begin",
		"k8s://team/--help":                "may not begin",
		"exec:" + strings.Repeat("x", maxHostLength): "limit of 8 KiB",
		"exec: ": "no command",
	} {
		_, err := ParseHost(text)
		if api.KindOf(err) != api.Invalid || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestALaterLoginAsksForNoPassword(t *testing.T) {
	if argv := (Host{way: sshLogin{name: "box"}}).argv(true); !slices.Contains(argv, "BatchMode=yes") {
		t.Errorf("got %q", argv)
	}
}

func FuzzParseHost(f *testing.F) {
	for _, seed := range []string{"ssh://ada@box:22/dir?tend=x", "ssh://%2dv", "ssh://[::1%25eth0]", "exec:env", "docker://u@box/app?context=c", "k8s://ns/pod?container=c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, _ := ParseHost(text)
		var words []string
		switch w := host.way.(type) {
		case sshLogin:
			words = []string{w.user, w.name, w.port}
		case container:
			words = []string{w.user, w.name, w.context}
		case pod:
			words = []string{w.namespace, w.name, w.container, w.context}
		}
		for _, word := range words {
			if strings.HasPrefix(word, "-") || strings.ContainsAny(word, " \t\n;&|$`'\"()<>") {
				t.Errorf("%q passes %q on", text, word)
			}
		}
	})
}

func FuzzSkipBanner(f *testing.F) {
	f.Add("Welcome\r\nno newline")
	f.Add("tend link \x00\xff")
	f.Fuzz(func(t *testing.T, banner string) {
		if strings.Contains(banner, greeting) || len(banner) > maxBanner/2 {
			t.Skip()
		}
		r := bufio.NewReader(strings.NewReader(banner + greeting + "link"))
		err := skipBanner(r, io.Discard)
		if rest, _ := io.ReadAll(r); err != nil || string(rest) != "link" {
			t.Errorf("after %q: %q, %v", banner, rest, err)
		}
	})
}
