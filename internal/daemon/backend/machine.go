package backend

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/internal/sys/tree"
)

// ThisMachine is the machine that the daemon runs on.
func ThisMachine() Machine { return machine{} }

type machine struct{}

func (machine) BootID() string                       { return tree.BootID() }
func (machine) Listeners() ([]tree.Listener, error)  { return tree.Listeners() }
func (machine) Holder(port int) (tree.Process, bool) { return tree.Holder(port) }
func (machine) MarkOf(pid int) (tree.Mark, string)   { return tree.MarkOf(pid) }

func (machine) End(boot string, grace time.Duration, roots ...tree.Root) []int {
	return tree.End(boot, grace, roots...)
}

func (machine) Fetch(ctx context.Context, address string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	// No proxy and no redirects: the question is whether this server answers. Dev
	// servers sign their own certificates, and nothing is sent or trusted here.
	transport := &http.Transport{DialContext: DialTCP, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	response.Body.Close()
	return response.StatusCode, nil
}

func (machine) Dial(ctx context.Context, port int) error {
	conn, err := DialTCP(ctx, "tcp", net.JoinHostPort("localhost", strconv.Itoa(port)))
	if err == nil {
		conn.Close()
	}
	return err
}

// IsLocal reports whether a URL's host means this machine.
func IsLocal(host string) bool {
	ip := net.ParseIP(host)
	return isLocalName(host) || ip.IsLoopback() || ip.IsUnspecified()
}

func isLocalName(host string) bool {
	return strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(host), "."), ".localhost")
}

// DialTCP connects as curl and browsers do. For them localhost and every name under it is
// both loopback addresses, whatever the hosts file and DNS say (RFC 6761).
func DialTCP(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	host, port, _ := net.SplitHostPort(address) // a bad address is refused below
	if !isLocalName(host) {
		return dialer.DialContext(ctx, network, address)
	}
	conn, err := dialer.DialContext(ctx, network, net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		if conn, err6 := dialer.DialContext(ctx, network, net.JoinHostPort("::1", port)); err6 == nil {
			return conn, nil
		}
	}
	return conn, err
}
