//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

type object = map[string]any

// mcpClient is the least that a host does: one line out, one line back.
type mcpClient struct {
	pid int
	in  io.Writer
	out *bufio.Reader
	id  int
}

// converse starts a command that ends when its input does, at the end of the experiment.
func (l *lab) converse(cmd *exec.Cmd) (io.Writer, *bufio.Reader) {
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	l.cleanup(func() {
		in.Close()
		check(cmd.Wait())
	})
	return in, bufio.NewReaderSize(patient{out.(*os.File)}, 64<<10)
}

// patient is a pipe whose reads fail rather than hang.
type patient struct{ *os.File }

func (p patient) Read(b []byte) (int, error) {
	check(p.SetReadDeadline(time.Now().Add(patience)))
	return p.File.Read(b)
}

func (l *lab) connect(cmd *exec.Cmd) *mcpClient {
	c := &mcpClient{}
	c.in, c.out = l.converse(cmd)
	c.pid = cmd.Process.Pid
	c.send("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}})
	c.receive()
	must(io.WriteString(c.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	return c
}

// send makes a request, and returns when it left.
func (c *mcpClient) send(method string, params object) time.Time {
	c.id++
	line := append(must(json.Marshal(object{"jsonrpc": "2.0", "id": c.id, "method": method, "params": params})), '\n')
	sent := time.Now()
	must(c.in.Write(line))
	return sent
}

func (c *mcpClient) begin(tool string, arguments object) time.Time {
	return c.send("tools/call", object{"name": tool, "arguments": arguments})
}

// receive returns the text of the answer to the last request, and when it arrived.
func (c *mcpClient) receive() (reply, time.Time) {
	for {
		line := must(c.out.ReadBytes('\n'))
		arrived := time.Now()
		var message struct {
			ID     int
			Method string
			Error  any
			Result struct {
				IsError bool
				Content []struct{ Text string }
			}
		}
		check(json.Unmarshal(line, &message))
		if message.Method != "" {
			continue
		}
		require(message.ID == c.id && message.Error == nil && !message.Result.IsError, "the server answered %s", line)
		var text string
		for _, block := range message.Result.Content {
			text += block.Text
		}
		return reply(text), arrived
	}
}

// call returns a tool's answer and the round trip's time.
func (c *mcpClient) call(tool string, arguments object) (reply, time.Duration) {
	sent := c.begin(tool, arguments)
	text, arrived := c.receive()
	return text, arrived.Sub(sent)
}

// reply is a tool's answer. tend's is a header of "key: value" lines, then output.
type reply string

func (r reply) field(key string) string {
	for line := range strings.Lines(string(r)) {
		if value, ok := strings.CutPrefix(line, key+": "); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (r reply) output() string {
	_, text, _ := strings.Cut(string(r), "--- output ---\n")
	return text
}
