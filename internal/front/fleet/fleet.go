// Package fleet works on several hosts at once. Each has a link and a goroutine of
// its own, so that one that is slow or down holds up no other.
package fleet

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/remote"
)

// Local is the name of this machine among hosts.
const Local = "local"

// MaxHosts bounds a fleet, since each host costs an ssh, docker or kubectl process.
const MaxHosts = 256

// Options adjust a [Fleet].
type Options struct {
	// Client has the owner and workspace for every host, and the rest for this machine.
	Client tend.Options
	// Patience is how long a host may take before it is called slow.
	Patience time.Duration
}

// A Fleet is a set of hosts, some of which may be selectors of pods.
type Fleet struct {
	options   Options
	named     []target
	selectors []remote.Host
	// began is when the person asked.
	began time.Time

	mu    sync.Mutex
	links map[*remote.Link]bool
}

// A target is one host that can be logged in to.
type target struct {
	name string
	host remote.Host // zero for this machine
	uid  string      // of a pod that a selector picked
}

func podTarget(pod remote.Pod) target { return target{pod.Host.String(), pod.Host, pod.UID} }

// New reads the hosts. It logs in nowhere.
func New(hosts []string, options Options) (*Fleet, error) {
	if len(hosts) > MaxHosts {
		return nil, api.Errorf(api.Invalid, "%d hosts are over the limit of %d; name fewer", len(hosts), MaxHosts)
	}
	f := &Fleet{options: options, began: time.Now(), links: map[*remote.Link]bool{}}
	for i, text := range hosts {
		if slices.Contains(hosts[:i], text) {
			continue
		}
		if strings.TrimSpace(text) == Local {
			f.named = append(f.named, target{name: Local})
			continue
		}
		switch host, err := remote.ParseHost(text); {
		case err != nil:
			return nil, err
		case host.IsSelector():
			f.selectors = append(f.selectors, host)
		default:
			f.named = append(f.named, target{name: host.String(), host: host})
		}
	}
	return f, nil
}

// Spans reports whether hosts may be more than one machine.
func Spans(hosts []string) bool {
	if len(hosts) != 1 {
		return len(hosts) > 1
	}
	host, err := remote.ParseHost(hosts[0])
	return err == nil && host.IsSelector()
}

// Close ends every link, and returns once their commands have gone.
func (f *Fleet) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	var closing sync.WaitGroup
	for link := range f.links {
		closing.Go(func() { link.Close() })
	}
	closing.Wait()
}

// A Member is a host that has been reached.
type Member struct {
	// Name is the host as --host takes it.
	Name   string
	Client *tend.Client
	// Began is when the fleet was made, by the host's own clock.
	Began time.Time
	// Late says that the host could not be followed all the time since then.
	Late bool

	link     *remote.Link
	mayStart atomic.Bool
}

// join logs in to a host. Only if mayStart is set can the member's calls start a daemon there.
func (f *Fleet) join(ctx context.Context, t target, mayStart bool) (*Member, error) {
	m := &Member{Name: t.name, Began: f.began}
	m.mayStart.Store(mayStart)
	options := f.options.Client
	if t.name != Local {
		link, err := remote.Open(ctx, t.host, remote.Options{Workspace: options.Workspace, Unattended: true})
		if err != nil {
			return nil, err
		}
		f.mu.Lock()
		f.links[link] = true
		f.mu.Unlock()
		m.link, m.Began = link, f.began.Add(link.Ahead)
		options.Workspace, options.Origin = link.Workspace, link.Origin
		options.Dial = m.dialWith(link.Dial)
	} else {
		starting, err := tend.New(options)
		if err != nil {
			return nil, err
		}
		options.NoStart = true
		waiting, err := tend.New(options)
		if err != nil {
			return nil, err
		}
		options.Workspace = starting.Workspace()
		options.Dial = m.dialWith(func(ctx context.Context, start bool) (net.Conn, error) {
			if start {
				return starting.Dial(ctx)
			}
			return waiting.Dial(ctx)
		})
	}
	var err error
	m.Client, err = tend.New(options)
	return m, err
}

// dialWith makes a failed dial final. The client would otherwise try for half a minute, and name nobody meanwhile.
func (m *Member) dialWith(dial func(ctx context.Context, start bool) (net.Conn, error)) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx, m.mayStart.Swap(false))
		if err != nil {
			return nil, api.Errorf(api.Unavailable, "%v", err)
		}
		return conn, nil
	}
}

// leave ends a member's link before the fleet closes.
func (f *Fleet) leave(m *Member) {
	m.Client.Close()
	if m.link != nil {
		m.link.Close()
		f.mu.Lock()
		delete(f.links, m.link)
		f.mu.Unlock()
	}
}

// A Notice says that something is amiss with a host or a selector, or no longer is.
type Notice struct {
	Host string
	Kind NoticeKind
	// Text is a whole message, which names the host.
	Text string
}

// NoticeKind says what a [Notice] is about.
type NoticeKind int

// The kinds of notice.
const (
	Down   NoticeKind = iota // it cannot be reached, or has failed
	Slow                     // it has yet to answer
	Idle                     // a pod is not running, or a selector picks none
	Joined                   // a new pod runs, or a host is back
	Left                     // the selector no longer picks the pod
)

func down(host string, err error) Notice {
	if text := err.Error(); strings.Contains(text, host+":") {
		return Notice{host, Down, text}
	}
	return Notice{host, Down, host + ": " + err.Error()}
}

func tooMany(selector remote.Host) Notice {
	return down(selector.String(), api.Errorf(api.Limit, "its pods are over the limit of %d hosts; narrow the selector", MaxHosts))
}
