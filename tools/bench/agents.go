//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tend/tend/internal/testenv"
)

// everything returns a tend that can run the official server-everything as a
// shared agent, and the server's own command line. Without it, it returns nil.
func (l *lab) everything() (*instance, []string) {
	script := filepath.Join(testenv.Root(), "node_modules", "@modelcontextprotocol", "server-everything", "dist", "index.js")
	if _, err := os.Stat(script); err != nil {
		fmt.Println("\nskipped server-everything: it is not installed; run npm ci")
		return nil, nil
	}
	t, argv := l.newTend(), []string{"node", script, "stdio"}
	manifest := object{"manifest_version": 1, "agents": []object{{"id": "everything", "protocol": "mcp", "command": argv[0], "args": argv[1:], "shared": true}}}
	check(os.WriteFile(filepath.Join(t.home, "agent-manifest.json"), must(json.Marshal(manifest)), 0o600))
	t.run(l.binary, "agent", "reload")
	return t, argv
}

func (t *instance) connectAgent() *mcpClient {
	return t.lab.connect(t.command(t.lab.binary, "agent", "connect", "everything"))
}

func echo(c *mcpClient) time.Duration {
	message := fmt.Sprint("call ", c.id)
	answer, took := c.call("echo", object{"message": message})
	require(strings.HasSuffix(string(answer), message), "echo answered %q to %q", answer, message)
	return took
}

func measureConnect(l *lab) {
	t, argv := l.everything()
	if t == nil {
		return
	}
	through, direct := t.connectAgent(), l.connect(t.command(argv...))
	results := interleave(l.calls,
		trial{"tend", func() time.Duration { return echo(through) }},
		trial{"direct call", func() time.Duration { return echo(direct) }})
	l.report(row{key: "connect", title: "a call through `tend agent connect`", unit: "ms", series: results}.within(2))
}

// measureShared weighs the copies and then tend, never both at once: they would share Node's pages.
func measureShared(l *lab) {
	const clients = 5
	weigh := func(name string, shared bool) (s series) {
		check(l.conduct(experiment{name, func(l *lab) {
			t, argv := l.everything()
			if t == nil {
				return
			}
			var pids []int
			for range clients {
				var c *mcpClient
				if shared {
					c = t.connectAgent()
				} else {
					c = l.connect(t.command(argv...))
				}
				echo(c)
				pids = append(pids, c.pid)
			}
			if shared {
				servers := running(strings.Join(argv, " "))
				require(len(servers) == 1, "%d servers are running", len(servers))
				pids = append(append(pids, servers...), t.pids()...)
			}
			time.Sleep(l.settle)
			s = series{name, []float64{memory(pids...)}}
		}}))
		return s
	}
	if copies := weigh("five copies", false); copies.samples != nil {
		l.report(row{key: "shared", title: "memory of one MCP server shared by five clients", unit: "MiB", series: []series{weigh("tend", true), copies}})
	}
}
