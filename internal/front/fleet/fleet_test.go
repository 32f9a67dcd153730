//go:build unix

package fleet_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/fleet"
	"github.com/tend/tend/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const pool = "k8s://team?selector=app=agent"

// kubectl stands in for the real one. A pod is a link to a state folder, and never answers if it has a file NAME.stuck.
const kubectl = `#!/bin/sh
cd "${0%/*}"
case $* in
exec*)
	[ ! -e "$5.stuck" ] || exec sleep 600
	home=$(readlink "$5") || { echo "pods \"$5\" not found" >&2; exit 1; }
	echo $$ >"$5.pid"
	TEND_HOME=$home exec ./tend bridge ;;
*--watch*) echo 'watching is forbidden' >&2; exit 1 ;;
*) exec cat pods.json ;;
esac
`

type cluster struct {
	*testing.T
	dir string

	mu    sync.Mutex
	heard []string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t, dir: t.TempDir()}
	c.must(os.WriteFile(filepath.Join(c.dir, "kubectl"), []byte(kubectl), 0o700))
	c.must(os.Symlink(testenv.Binary(t), filepath.Join(c.dir, "tend")))
	t.Setenv("PATH", c.dir+":"+os.Getenv("PATH"))
	return c
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) write(name, text string) {
	c.must(os.WriteFile(filepath.Join(c.dir, "draft"), []byte(text), 0o600))
	c.must(os.Rename(filepath.Join(c.dir, "draft"), filepath.Join(c.dir, name)))
}

// list sets what the selector picks. Each pod is "NAME UID PHASE".
func (c *cluster) list(pods ...string) {
	var items []string
	for _, pod := range pods {
		f := strings.Fields(pod)
		items = append(items, fmt.Sprintf(`{"metadata": {"name": %q, "uid": %q}, "status": {"phase": %q}}`, f[0], f[1], f[2]))
	}
	c.write("pods.json", `{"items": [`+strings.Join(items, ",")+`]}`)
}

// create gives a pod a new state folder, and returns a way to run tend in it.
func (c *cluster) create(name string) (run func(args ...string)) {
	home, draft := testenv.Home(c), filepath.Join(c.dir, "draft")
	c.must(os.Symlink(home, draft))
	c.must(os.Rename(draft, filepath.Join(c.dir, name)))
	return func(args ...string) {
		cmd := exec.Command(testenv.Binary(c), args...)
		cmd.Env = append(os.Environ(), "TEND_HOME="+home)
		if out, err := cmd.CombinedOutput(); err != nil {
			c.Fatalf("tend %q: %v\n%s", args, err, out)
		}
	}
}

func (c *cluster) fleet(patience time.Duration, hosts ...string) *fleet.Fleet {
	f, err := fleet.New(hosts, fleet.Options{Client: tend.Options{Owner: "test"}, Patience: patience})
	c.must(err)
	c.Cleanup(f.Close)
	return f
}

func (c *cluster) hear(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = append(c.heard, text)
}

func (c *cluster) notice(n fleet.Notice) { c.hear(n.Text) }

func (c *cluster) times(text string) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Count(strings.Join(c.heard, "\n")+"\n", text)
}

func (c *cluster) await(text string) {
	c.Helper()
	testenv.Eventually(c, "we hear "+text, func() bool { return c.times(text) > 0 })
}

func (c *cluster) heardOnce(texts ...string) {
	c.Helper()
	for _, text := range texts {
		if n := c.times(text); n != 1 {
			c.Errorf("heard %q %d times in %q", text, n, c.heard)
		}
	}
}

func (c *cluster) ask(ctx context.Context, f *fleet.Fleet, lull func()) {
	fleet.Ask(ctx, f, fleet.Question[api.ListResult]{
		Ask: func(ctx context.Context, m *fleet.Member) (api.ListResult, error) {
			return m.Client.List(ctx, api.ListRequest{})
		},
		Answer: func(m *fleet.Member, _ api.ListResult) { c.hear(m.Name + " answered") },
		Notice: c.notice, Lull: lull,
	})
}

// follow hears every start on the hosts, until the test ends.
func (c *cluster) follow(hosts ...string) {
	f := c.fleet(time.Hour, hosts...)
	var following sync.WaitGroup
	c.Cleanup(following.Wait)
	following.Go(func() {
		f.FollowEvents(c.Context(), api.EventsRequest{Follow: true, Everywhere: true, After: new(int64(0))}, func(host string, e api.Event) {
			if e.Type == api.EventStarted {
				c.hear(host + " started " + e.Name)
			}
		}, c.notice)
	})
}

func start(name string) []string { return []string{"start", "--name", name, "--", "true"} }

func TestWhichHostsAreSeveral(t *testing.T) {
	for hosts, want := range map[string]bool{"": false, "local": false, "k8s://team/one": false, "nonsense": false, pool: true, "local docker://box": true} {
		if got := fleet.Spans(strings.Fields(hosts)); got != want {
			t.Errorf("Spans(%q) = %v", hosts, got)
		}
	}
}

func TestBadHostsAreRefusedBeforeAnyLogin(t *testing.T) {
	for want, hosts := range map[string][]string{
		"over the limit of 256": slices.Repeat([]string{"local"}, fleet.MaxHosts+1),
		`cannot use host "box"`: {"local", "box"},
	} {
		if _, err := fleet.New(hosts, fleet.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEachHostAnswersOnceOrIsNamed(t *testing.T) {
	c := newCluster(t)
	c.create("one")
	c.list("one 1 Running", "gone 2 Running", "new 3 Pending")
	c.ask(t.Context(), c.fleet(time.Hour, pool, "k8s://team/one", "k8s://team/one"), nil)
	c.heardOnce("k8s://team/one answered", `cannot reach k8s://team/gone: kubectl failed: pods "gone" not found`, "k8s://team/new is not running (Pending)")
}

func TestAStuckHostHoldsUpNoOther(t *testing.T) {
	c := newCluster(t)
	c.create("one")
	c.write("two.stuck", "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.ask(ctx, c.fleet(time.Hour, "k8s://team/two", "k8s://team/one"), cancel)
	if want := []string{"k8s://team/one answered", "still waiting for k8s://team/two"}; !slices.Equal(c.heard, want) {
		t.Errorf("heard %q, want %q", c.heard, want)
	}
	c.ask(t.Context(), c.fleet(time.Millisecond, "k8s://team/two"), nil)
	c.heardOnce("k8s://team/two is too slow to answer")
}

func TestASelectorOverTheLimitReachesNoPod(t *testing.T) {
	c := newCluster(t)
	var pods []string
	for i := range fleet.MaxHosts + 1 {
		pods = append(pods, fmt.Sprintf("pod-%d 1 Running", i))
	}
	c.list(pods...)
	c.ask(t.Context(), c.fleet(time.Hour, pool), nil)
	if len(c.heard) != 1 || !strings.Contains(c.heard[0], "narrow the selector") {
		t.Errorf("heard %q", c.heard)
	}
}

func TestAPodThatIsReplacedUnderItsNameIsFollowedAnew(t *testing.T) {
	c := newCluster(t)
	c.create("one")(start("old")...)
	c.list("one 1 Running")
	c.follow(pool)
	c.await("one started old")

	c.write("pods.json", "the API server is away")
	c.await("cannot list " + pool)
	c.create("one")(start("new")...)
	c.list("one 2 Running")
	c.await("one started new")
	c.heardOnce("one started old", "cannot list", "can be listed again", "k8s://team/one has left", "k8s://team/one has joined", "one started new")
}

func TestNoEventIsLostOrDoubledWhileAHostIsAway(t *testing.T) {
	c := newCluster(t)
	run := c.create("one")
	run(start("before")...)
	c.follow("k8s://team/one")
	c.await("started before")

	pod := filepath.Join(c.dir, "one")
	c.must(os.Rename(pod, pod+".away"))
	c.must(exec.Command("sh", "-c", `kill "$(cat "$0.pid")"`, pod).Run())
	c.await("not found")
	run(start("meanwhile")...)
	c.must(os.Rename(pod+".away", pod))
	c.await("can be reached now")
	run(start("after")...)
	c.await("started after")
	c.heardOnce("started before", "started meanwhile", "started after", "not found")
}
