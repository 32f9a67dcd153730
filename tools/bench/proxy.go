//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tend/tend/api"
)

const (
	proxyConnections = 32
	proxyBodySize    = 1024
)

// A front is where requests for the one server are sent.
type front struct {
	name, host string
	port       int
}

// measureProxy sends requests through each proxy to one server. That is nginx with a
// fixed reply, which costs so little that the proxies' own work is what is measured.
func measureProxy(l *lab) {
	nginx, err := exec.LookPath("nginx")
	if err != nil {
		fmt.Println("\nskipped the proxy: nginx is not on PATH")
		return
	}
	t := l.newTend()
	port := freePort()
	server := nginxCommand(nginx, l.folder(), "", fmt.Sprintf("listen 127.0.0.1:%d; return 200 %s;", port, strings.Repeat("x", proxyBodySize)))
	started := must(t.client.Start(t.ctx, api.StartRequest{Spec: api.Spec{Name: "web", Args: server, Proxy: true, Ready: api.Readiness{Port: &port}}, Wait: api.Duration(patience)}))
	address := must(url.Parse(started.Process.URL))
	fronts := []front{{"tend", address.Host, must(strconv.Atoi(address.Port()))}, l.nginxProxy(nginx, port)}
	if portless, found := l.portless(port); found {
		fronts = append(fronts, portless)
	}
	fronts = append(fronts, front{"no proxy", "localhost", port})

	requests := l.calls * 25
	var trials []trial
	for _, f := range fronts {
		trials = append(trials, trial{f.name, func() time.Duration { return timed(func() { check(f.load(requests / proxyConnections)) }) }})
	}
	rates := interleave(l.passes, trials...)
	for _, s := range rates {
		for i, ms := range s.samples {
			s.samples[i] = float64(requests/proxyConnections*proxyConnections) / ms * 1000
		}
	}
	title := fmt.Sprintf("Requests through the proxy, 1 KiB each on %d connections", proxyConnections)
	l.report(row{key: "proxy", title: title, unit: "a second", series: rates}.atLeast(0.5))
	if len(rates) == 4 {
		l.report(row{key: "proxy-portless", title: "The same, beside portless", unit: "a second", series: []series{rates[0], rates[2]}}.atLeast(2))
	}
}

// atLeast judges tend's median against that of the second series, where more is better.
func (r row) atLeast(times float64) row {
	ratio := r.series[0].median() / r.series[1].median()
	r.verdict = verdict{fmt.Sprintf("at least %g× %s", times, r.series[1].name), fmt.Sprintf("%.2f×", ratio), ratio >= times}
	return r
}

func freePort() int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// nginxCommand writes the settings of an nginx that is one process, logs nothing and keeps its connections.
func nginxCommand(nginx, dir, upstream, server string) []string {
	settings := "daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log off; keepalive_requests 100000000;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		settings += kind + "_temp_path " + kind + ";\n"
	}
	check(os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(settings+upstream+"\nserver { "+server+" } }\n"), 0o600))
	return []string{nginx, "-p", dir, "-c", "nginx.conf", "-e", "stderr"}
}

func (l *lab) nginxProxy(nginx string, to int) front {
	f, dir := front{"nginx", "web.localhost", freePort()}, l.folder()
	l.serveFront(f, peerShell(dir), nginxCommand(nginx, dir,
		fmt.Sprintf("upstream web { server 127.0.0.1:%d; keepalive 256; keepalive_requests 100000000; }", to),
		fmt.Sprintf(`listen 127.0.0.1:%d; location / { proxy_pass http://web; proxy_http_version 1.1; proxy_set_header Connection "";
			proxy_set_header Host $http_host; proxy_set_header X-Forwarded-For $remote_addr; }`, f.port)))
	_, version, _ := strings.Cut(peerShell(dir).output(nginx, "-v"), "/")
	l.versions = append(l.versions, "nginx "+version)
	return f
}

func (l *lab) portless(to int) (f front, found bool) {
	if _, err := exec.LookPath("portless"); err != nil {
		fmt.Println("\nskipped portless: it is not on PATH")
		return f, false
	}
	f, dir := front{"portless", "web.localhost", freePort()}, l.folder()
	s := peerShell(dir)
	s.env = slices.Concat(s.env, []string{"PORTLESS_STATE_DIR=" + dir, "PORTLESS_SYNC_HOSTS=0", "PORTLESS_HTTPS=0", "PORTLESS_PORT=" + strconv.Itoa(f.port)})
	s.run("portless", "alias", "web", strconv.Itoa(to))
	l.serveFront(f, s, []string{"portless", "proxy", "start", "--foreground", "--no-tls", "--port", strconv.Itoa(f.port)})
	l.versions = append(l.versions, "portless "+s.output("portless", "--version"))
	return f, true
}

func (l *lab) serveFront(f front, s shell, command []string) {
	l.serve(s, command, []string{"true"})
	eventually(f.name+" answers", func() bool { return f.send(1) == nil })
}

// load sends so many requests on each of the connections.
func (f front) load(each int) error {
	var group errgroup.Group
	for range proxyConnections {
		group.Go(func() error { return f.send(each) })
	}
	return group.Wait()
}

// send uses one connection for as long as the front keeps it open.
func (f front) send(requests int) error {
	for requests > 0 {
		conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(f.port))
		if err != nil {
			return err
		}
		replies, request := bufio.NewReader(conn), "GET / HTTP/1.1\r\nHost: "+f.host+"\r\nConnection: keep-alive\r\n\r\n"
		for open := true; open && err == nil && requests > 0; requests-- {
			if _, err = io.WriteString(conn, request); err == nil {
				open, err = readReply(replies)
			}
		}
		if conn.Close(); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

// readReply checks a reply's status and body, and parses no more, since it shares the cores with what is measured.
func readReply(replies *bufio.Reader) (open bool, err error) {
	line, err := replies.ReadSlice('\n')
	if err == nil && string(line) != "HTTP/1.1 200 OK\r\n" {
		return false, fmt.Errorf("the status is %q", line)
	}
	for open = true; err == nil && len(line) > len("\r\n"); {
		line, err = replies.ReadSlice('\n')
		open = open && !bytes.EqualFold(line, []byte("connection: close\r\n"))
	}
	body, err := replies.Peek(proxyBodySize)
	if err == nil && bytes.Count(body, []byte("x")) != proxyBodySize {
		return false, fmt.Errorf("the body is %.40q", body)
	}
	_, _ = replies.Discard(len(body)) // Peek has buffered it
	return open, err
}
