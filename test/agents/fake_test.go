//go:build unix

package agents_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type object = map[string]any

// fakeAgent is what the test binary does when tend runs it. It logs every line
// that it reads, and has the bad habits that its arguments name.
func fakeAgent(habits []string) {
	has := func(habit string) bool { return slices.Contains(habits, habit) }
	forever := func() { time.Sleep(time.Hour) }
	fmt.Fprintln(os.Stderr, "started with", strings.Join(habits, " "))
	if has("stubborn") {
		signal.Ignore(syscall.SIGTERM)
		defer forever()
	}
	switch {
	case has("crash"):
		fmt.Fprintln(os.Stderr, "error: no database")
		os.Exit(3)
	case has("banner"):
		fmt.Println("\n*** Welcome ***\n ")
	case has("flood"):
		go flood(os.Stderr, strings.Repeat("noise\n", 10000))
	case has("endless"):
		flood(os.Stdout, strings.Repeat("x", 64<<10))
	case has("deaf"):
		forever()
	}

	out := json.NewEncoder(os.Stdout)
	for in := bufio.NewReader(os.Stdin); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			fmt.Fprintln(os.Stderr, "stdin ended")
			return
		}
		fmt.Fprintf(os.Stderr, "got %.300s\n", bytes.TrimSpace(line))
		var m struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Code, Size, Lines int
				Text, Name        string
				Say               json.RawMessage
			}
		}
		_ = json.Unmarshal(line, &m)
		var result any = object{"pid": os.Getpid()}
		switch m.Method {
		case "ping":
			if has("mute") {
				continue
			}
			result = object{"memoryMB": 12.5}
		case "shutdown":
			if !has("stubborn") {
				os.Exit(1) // asked for, so no crash whatever the code
			}
		case "initialize":
			result = object{"protocolVersion": "2025-11-25", "capabilities": object{}, "serverInfo": object{"name": "fake"}}
		case "echo":
			result = m.Params.Text
		case "env":
			result = os.Getenv(m.Params.Name)
		case "big":
			result = strings.Repeat("x", m.Params.Size)
		case "say":
			_ = out.Encode(m.Params.Say)
		case "log":
			for i := range m.Params.Lines {
				fmt.Fprintln(os.Stderr, "line", i)
			}
		case "detach":
			child := exec.Command("sleep", "3600")
			child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			_ = child.Start()
			result = object{"pid": child.Process.Pid}
		case "hang":
			continue
		case "last":
			_ = out.Encode(object{"id": m.ID, "result": "goodbye"})
			os.Exit(0)
		case "exit":
			os.Exit(m.Params.Code)
		case "fail":
			_ = out.Encode(object{"id": m.ID, "error": object{"code": 42, "message": "as asked"}})
			continue
		}
		if m.ID != nil && m.Method != "" {
			_ = out.Encode(object{"jsonrpc": "2.0", "id": m.ID, "result": result})
		}
	}
}

// flood is paced, so that it fills logs and buffers without taking a whole core.
func flood(to *os.File, chunk string) {
	for range time.Tick(2 * time.Millisecond) {
		_, _ = to.WriteString(chunk)
	}
}
