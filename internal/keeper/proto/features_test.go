package proto

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"
)

// firstKeeper answers as the first release's keeper did, with this process as a run's one member.
func firstKeeper(conn net.Conn) {
	for wire := NewWire(conn); ; {
		var req Request
		if _, err := wire.Receive(&req); err != nil {
			return
		}
		reply := Reply{ID: req.ID}
		switch req.Op {
		case OpHello:
			reply.Hello = Hello{Protocol: 1, Version: "v0"}
		case OpMembers:
			reply.Members = map[string][]int{"run": {os.Getpid()}}
		default:
			reply.Error = &Error{"unsupported", "too old for " + req.Op}
		}
		if req.ID != 0 {
			_ = wire.Send(reply)
		}
	}
}

func TestClientUnderAKeeperWithoutFeatures(t *testing.T) {
	ours, theirs := net.Pipe()
	go firstKeeper(theirs)
	c, err := NewClient(ours)
	must(t, err)
	defer c.Close()
	must(t, c.Hold("log", 0))
	if usage, err := c.Usage("run"); err != nil || usage["run"].Memory == 0 {
		t.Errorf("the usage of live members: %+v, %v", usage, err)
	}
	if err := c.LowerPriority("run"); !errors.Is(err, ErrTooOld) || !strings.Contains(err.Error(), "(v0) is too old for low priority; `tend daemon stop`") {
		t.Errorf("got %v", err)
	}
}
