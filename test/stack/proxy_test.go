//go:build unix

package stack_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

const serverVariable = "TEST_SERVER_HOST"

func TestMain(m *testing.M) {
	if host := os.Getenv(serverVariable); host != "" {
		fmt.Println(serve(host))
		os.Exit(1)
	}
	testenv.Main(m)
}

// serve is the dev server. It does not listen while there is a file named hold.
func serve(host string) error {
	for _, err := os.Stat("hold"); err == nil; _, err = os.Stat("hold") {
		time.Sleep(10 * time.Millisecond)
	}
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%d %s %s %s %s", os.Getpid(), r.Host, r.RequestURI, r.Header.Get("X-Forwarded-Host"), body)
	})
	http.HandleFunc("/stream", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		fmt.Println("the reader has left")
	})
	http.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			kind, message, _ := conn.Read(r.Context())
			_ = conn.Write(r.Context(), kind, message) // the test misses it
		}
	})
	http.HandleFunc("/loop", func(w http.ResponseWriter, r *http.Request) {
		_, port, _ := net.SplitHostPort(r.Host)
		httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + port}).ServeHTTP(w, r)
	})
	return http.ListenAndServe(net.JoinHostPort(host, os.Getenv("PORT")), nil)
}

type rig struct {
	*testing.T
	*tend.Client
	home, dir string
}

func newRig(t *testing.T) *rig { return (&rig{T: t, home: testenv.Home(t)}).in("shop") }

// in returns the same daemon, as it is seen from a new folder of that name.
func (r *rig) in(folder string) *rig {
	dir := filepath.Join(tend.ResolveWorkspace(r.TempDir()), folder)
	r.must(os.Mkdir(dir, 0o700))
	client, err := tend.New(tend.Options{Home: r.home, Binary: testenv.Binary(r.T), Workspace: dir})
	r.must(err)
	return &rig{r.T, client, r.home, dir}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) start(spec api.Spec) api.Process {
	r.Helper()
	spec.Cwd, spec.Proxy = r.dir, true
	started, err := r.Start(r.Context(), api.StartRequest{Spec: spec})
	r.must(err)
	return started.Process
}

func (r *rig) server(name, host string) api.Process {
	r.Helper()
	self, err := os.Executable()
	r.must(err)
	return r.start(api.Spec{Name: name, Args: []string{self}, Env: map[string]string{serverVariable: host}})
}

func (r *rig) tend(args ...string) {
	r.Helper()
	cmd := exec.Command(testenv.Binary(r.T), args...)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "TEND_HOME="+r.home)
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("tend %v: %v\n%s", args, err, out)
	}
}

// browser takes every host name for this machine.
var browser = &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(address)
	return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+port)
}}}

// fetch returns the status and the body, or the error. With a body it is a POST.
func fetch(address, body string) string {
	response, err := browser.Get(address)
	if body != "" && err == nil {
		response.Body.Close()
		response, err = browser.Post(address, "text/plain", strings.NewReader(body))
	}
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, text)
}

func (r *rig) wantPrefix(got, want string) {
	r.Helper()
	if !strings.HasPrefix(got, want) {
		r.Errorf("got %q, want it to begin with %q", got, want)
	}
}

func TestTheProxyForwardsAsItWasAsked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	web := r.server("My_web", "127.0.0.1")
	r.wantPrefix(web.URL, "http://my-web.shop.localhost:")
	host := strings.TrimPrefix(web.URL, "http://")
	r.wantPrefix(fetch(web.URL+"/a%2Fb?x=1;y=%zz", "text"), fmt.Sprintf("200 %d %s /a%%2Fb?x=1;y=%%zz %[2]s text", web.PID, host))

	r.wantPrefix(fetch(web.URL+"/loop", ""), `508 "My_web" keeps passing`)

	response, err := browser.Get(web.URL + "/stream")
	r.must(err)
	line, _ := bufio.NewReader(response.Body).ReadString('\n')
	r.wantPrefix(line, "first")
	response.Body.Close()
	r.tend("wait", web.ID, "--pattern", "the reader has left", "--timeout", "60s")

	conn, _, err := websocket.Dial(t.Context(), web.URL+"/socket", &websocket.DialOptions{HTTPClient: browser}) //nolint:bodyclose // the library does
	r.must(err)
	defer conn.CloseNow() //nolint:errcheck // the server has left
	r.must(conn.Write(t.Context(), websocket.MessageText, []byte("ping")))
	_, echo, _ := conn.Read(t.Context())
	r.wantPrefix(string(echo), "ping")

	if listener, err := net.Listen("tcp", "[::1]:0"); err == nil {
		listener.Close()
		six := r.server("six", "::1")
		r.wantPrefix(fetch(six.URL, ""), fmt.Sprint("200 ", six.PID))
	}
}

func TestNamesakesGetAddressesOfTheirOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first, alike, elsewhere := r.server("a.b", "127.0.0.1"), r.server("a_b", "127.0.0.1"), r.in("shop").server("a.b", "127.0.0.1")
	for host, p := range map[string]api.Process{"a-b.shop": first, "a-b-2.shop": alike, "a-b.shop-2": elsewhere} {
		r.wantPrefix(p.URL, "http://"+host+".localhost:")
		r.wantPrefix(fetch(p.URL, ""), fmt.Sprint("200 ", p.PID))
	}

	r.tend("daemon", "restart")
	testenv.Eventually(t, "the new daemon serves it", func() bool { return strings.HasPrefix(fetch(alike.URL, ""), fmt.Sprint("200 ", alike.PID)) })

	r.tend("daemon", "stop", "--yes")
	r.tend("ps")
	if got := fetch(alike.URL, ""); !strings.Contains(got, "refused") {
		t.Errorf("nothing has asked the new proxy to listen, but it gave %q", got)
	}
	if again := r.server("a_b", "127.0.0.1"); again.URL != alike.URL {
		t.Errorf("%s has become %s", alike.URL, again.URL)
	}
}

func TestAnOldAddressIsFreedAndARestartHasItAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := r.server("old", "127.0.0.1")
	r.tend("stop", "old")
	for i := range 51 {
		name := fmt.Sprint("s", i)
		r.start(api.Spec{Name: name, Command: "true"})
		r.tend("wait", name)
	}
	r.wantPrefix(fetch(old.URL, ""), "403 This is tend's proxy")
	restarted, err := r.Restart(r.Context(), api.RestartRequest{Name: "old"})
	r.must(err)
	r.wantPrefix(restarted.Process.URL, old.URL)
	r.wantPrefix(fetch(old.URL, ""), "200")
}

func TestTheProxyRefusesOtherHosts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	address, err := url.Parse(r.server("web", "127.0.0.1").URL)
	r.must(err)
	for _, host := range []string{"localhost", "127.0.0.1", "shop.localhost", "x.web.shop.localhost", "web.shop.localhost.example"} {
		r.wantPrefix(fetch("http://"+host+":"+address.Port(), ""), "403 This is tend's proxy")
	}
	// 127.0.0.2 is free only if the proxy has not taken every address.
	if listener, err := net.Listen("tcp", "127.0.0.2:"+address.Port()); err == nil {
		listener.Close()
	} else if strings.Contains(err.Error(), "in use") {
		t.Error("the proxy listens beyond 127.0.0.1")
	}
}

func TestARequestWaitsForARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	web := r.server("web", "127.0.0.1")
	r.wantPrefix(fetch(web.URL, "warm"), "200 ")
	hold := filepath.Join(r.dir, "hold")
	r.must(os.WriteFile(hold, nil, 0o600))
	restarted, err := r.Restart(t.Context(), api.RestartRequest{Name: "web"})
	r.must(err)

	// Written to the proxy for certain before the server can listen.
	address, _ := url.Parse(web.URL)
	var replies sync.WaitGroup
	for _, request := range []string{"GET / HTTP/1.0\r\nHost: %s\r\n\r\n", "POST / HTTP/1.0\r\nHost: %s\r\nContent-Length: 4\r\n\r\nbody"} {
		conn, err := net.Dial("tcp", "127.0.0.1:"+address.Port())
		r.must(err)
		fmt.Fprintf(conn, request, address.Host)
		replies.Go(func() {
			defer conn.Close()
			reply, _ := io.ReadAll(conn)
			_, sent, _ := strings.Cut(request, "\r\n\r\n")
			if want := fmt.Sprintf("\r\n\r\n%d %s / %[2]s %s", restarted.Process.PID, address.Host, sent); !strings.HasSuffix(string(reply), want) {
				t.Errorf("got %q, want it to end with %q", reply, want)
			}
		})
	}
	r.must(os.Remove(hold))
	replies.Wait()
}

func TestNoRequestFailsAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	web := r.server("web", "127.0.0.1")
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for ctx.Err() == nil && !t.Failed() {
				r.wantPrefix(fetch(web.URL, ""), "200 ")
			}
		})
	}
	defer readers.Wait()
	defer stop()
	for range 5 {
		restarted, err := r.Restart(t.Context(), api.RestartRequest{Name: "web"})
		r.must(err)
		r.wantPrefix(fetch(web.URL, ""), fmt.Sprint("200 ", restarted.Process.PID))
	}
}

// The listener is outside of the run's tree, as a container's is, so its connections outlast the run.
func TestNoRequestTakesAConnectionToTheRunBefore(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	port := 0
	listen := func(answer string) net.Listener {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		r.must(err)
		port = listener.Addr().(*net.TCPAddr).Port
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })}
		go func() { _ = server.Serve(listener) }() // it ends with the listener
		t.Cleanup(func() { server.Close() })
		return listener
	}
	// A port that is open before a run begins is not taken for the run's.
	r.must(listen("nobody").Close())
	web := r.start(api.Spec{Name: "web", Command: "sleep 600", Ready: api.Readiness{Port: new(port)}})
	first := listen("first")
	r.wantPrefix(fetch(web.URL, "body"), "200 first")
	r.must(first.Close())
	_, err := r.Restart(t.Context(), api.RestartRequest{Name: "web"})
	r.must(err)
	listen("second")
	r.wantPrefix(fetch(web.URL, "body"), "200 second")
}

func TestAServerThatIsDownGivesAPage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	other := r.in("other").server("web", "127.0.0.1")
	r.wantPrefix(fetch(other.URL, ""), "200 ")
	// Its PORT is one that another worktree answers on.
	web := r.start(api.Spec{Name: "web", Port: fmt.Sprint(other.Port), Env: map[string]string{"API_TOKEN": "hunter2hunter2"},
		Command: `echo "<script>error: bad key $API_TOKEN</script>"; sleep 0.3; exit 3`})
	response, err := browser.Get(web.URL)
	r.must(err)
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	r.wantPrefix(fmt.Sprint(response.StatusCode, response.Header["Content-Type"], response.Header["X-Content-Type-Options"]), "502 [text/plain; charset=utf-8] [nosniff]")
	r.wantPrefix(string(page), `"web" is down: exited (code 3).
Bring it back with: tend restart web

Its last output:

<script>error: bad key **************</script>`)
}

func TestAPortThatIsTakenRefusesTheStart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	defer listener.Close()
	r.must(os.WriteFile(filepath.Join(r.home, "config.toml"), fmt.Appendf(nil, "proxy_port = %d", listener.Addr().(*net.TCPAddr).Port), 0o600))
	_, err = r.Start(t.Context(), api.StartRequest{Spec: api.Spec{Name: "web", Command: "true", Proxy: true}})
	if api.KindOf(err) != api.Conflict || !strings.Contains(err.Error(), "set proxy_port") {
		t.Errorf("got %v", err)
	}
}
