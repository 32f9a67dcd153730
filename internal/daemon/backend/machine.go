package backend

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strconv"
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
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	response.Body.Close()
	return response.StatusCode, nil
}

func (machine) Dial(ctx context.Context, port int) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("localhost", strconv.Itoa(port)))
	if err == nil {
		conn.Close()
	}
	return err
}
