// Command agent is a small JSON-RPC agent for tend to supervise. It finds large
// files, and asks a person before it deletes one. docs/agents.md walks through it.
//
// The protocol is one JSON object a line: requests on stdin, replies on stdout.
// Whatever goes to stderr is the agent's log.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
)

type object = map[string]any

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Path           string `json:"path"`
		NotificationID string `json:"notification_id"`
		Action         string `json:"action"`
	} `json:"params"`
}

type agent struct {
	mu  sync.Mutex
	out *json.Encoder
	// questions holds, by notification id, where each open permission request wants its answer.
	questions sync.Map
}

var errNoSuchMethod = errors.New("no such method; try largest or remove")

func main() {
	a := &agent{out: json.NewEncoder(os.Stdout)}
	log.Println("ready")
	for in := json.NewDecoder(os.Stdin); ; {
		var m message
		var wrongType *json.UnmarshalTypeError
		if err := in.Decode(&m); err != nil && !errors.As(err, &wrongType) {
			return
		}
		switch {
		case m.Method == "shutdown":
			log.Println("shutting down")
			return
		case m.Method == "notification/response":
			if answer, ok := a.questions.LoadAndDelete(m.Params.NotificationID); ok {
				answer.(chan string) <- m.Params.Action
			}
		case m.ID != nil:
			// Apart from the reading, so that pings are answered while a call waits for a person.
			go a.reply(m)
		}
	}
}

func (a *agent) send(m object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	m["jsonrpc"] = "2.0"
	if err := a.out.Encode(m); err != nil {
		log.Fatal(err)
	}
}

func (a *agent) reply(m message) {
	result, err := a.call(m)
	switch {
	case errors.Is(err, errNoSuchMethod):
		a.send(object{"id": m.ID, "error": object{"code": -32601, "message": err.Error()}})
	case err != nil:
		a.send(object{"id": m.ID, "error": object{"code": -32000, "message": err.Error()}})
	default:
		a.send(object{"id": m.ID, "result": result})
	}
}

func (a *agent) call(m message) (any, error) {
	switch path := m.Params.Path; m.Method {
	case "ping":
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return object{"memoryMB": stats.Sys >> 20}, nil
	case "largest":
		return largest(path)
	case "remove":
		if !a.allowed(fmt.Sprintf("remove-%s", m.ID), path) {
			return nil, errors.New("the person did not allow it")
		}
		log.Println("removing", path)
		return object{"removed": path}, os.Remove(path)
	}
	return nil, errNoSuchMethod
}

// allowed asks the person, and waits. If they don't answer in time, tend answers "deny".
func (a *agent) allowed(id, path string) bool {
	answer := make(chan string, 1)
	a.questions.Store(id, answer)
	a.send(object{"method": "notification/send", "params": object{
		"notification_id": id,
		"type":            "permission_request",
		"title":           "Delete a file?",
		"tool":            "remove",
		"tool_args":       object{"path": path},
		"timeout_seconds": 25,
	}})
	return <-answer == "allow"
}

type file struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

func largest(dir string) ([]file, error) {
	files := []file{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil && path == dir {
			return err
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, file{path, info.Size()})
		}
		return nil
	})
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return files[:min(len(files), 5)], err
}
