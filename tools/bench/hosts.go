//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	// hostLatency is the round trip to a stand-in host.
	hostLatency = 100 * time.Millisecond
	// relayVariable makes this program the link to one.
	relayVariable = "TEND_BENCH_RELAY"
)

// measureHosts lists many stand-in hosts, each a daemon of its own on this machine, beside listing one.
// The stand-ins share this machine's cores, so their own work is charged to the many.
func measureHosts(l *lab) {
	n := l.fleet / 2
	var homes []*instance
	for range n {
		t := l.newTend()
		t.launch("web", "exec sleep 900000")
		homes = append(homes, t)
	}
	near := newShell(l.folder(), "TEND_HOST=", "PATH="+strings.TrimSuffix(l.binary, "/tend")+":"+os.Getenv("PATH"))
	list := func(name, link string, hosts []*instance) trial {
		argv := []string{l.binary, "ps", "--everywhere"}
		for _, t := range hosts {
			argv = append(argv, "--host", fmt.Sprintf("exec:export TEND_HOME=%s; %s", quote(t.home), link))
		}
		return trial{name, func() time.Duration {
			listed, took := near.run(argv...)
			require(strings.Count(listed, " running ") == len(hosts), "not every host was listed:\n%s", listed)
			return took
		}}
	}
	compare := func(link string) []series {
		return interleave(l.passes, list("tend", link, homes), list("one host", link, homes[:1]))
	}
	title := fmt.Sprintf("`tend ps` on %d stand-in hosts", n)
	relayed := compare(relayVariable + "=1 exec " + quote(must(os.Executable())))
	l.report(row{key: "hosts", title: title + ", with a round trip of 100 ms", unit: "ms", series: relayed}.within(3))
	l.report(row{key: "hosts-login", title: title + ", when only the login takes 100 ms", unit: "ms", series: compare("sleep 0.1; exec")})
}

// serveRelay runs its arguments as if across a network: their start, and every byte each way, come half a round trip late.
func serveRelay() {
	time.Sleep(hostLatency / 2)
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	go copyLate(in, os.Stdin)
	copyLate(os.Stdout, out)
	check(cmd.Wait())
}

func copyLate(to io.WriteCloser, from io.Reader) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		for buf := make([]byte, 32<<10); ; {
			n, err := from.Read(buf)
			if inFlight <- (packet{bytes.Clone(buf[:n]), time.Now().Add(hostLatency / 2)}); err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the reader may have hung up
	}
}
