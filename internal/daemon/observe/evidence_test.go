package observe

import (
	"fmt"
	"testing"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

func TestWhatCountsAsAPrompt(t *testing.T) {
	reading, polling := tree.Activity{Reading: true}, tree.Activity{Polling: true}
	pipe := func(a tree.Activity) proto.Probe { return proto.Probe{Activity: a} }
	line := func(a tree.Activity, echo bool) proto.Probe {
		return proto.Probe{Activity: a, Terminal: true, Canonical: true, Echo: echo}
	}
	raw := func(a tree.Activity) proto.Probe { return proto.Probe{Activity: a, Terminal: true} }
	const moment, while = 50 * time.Millisecond, 2 * time.Second
	for name, c := range map[string]struct {
		evidence
		want string
	}{
		"a question and a read":              {evidence{Probe: pipe(reading), quiet: moment, lastLine: "go? "}, "true false"},
		"dots and a sleep":                   {evidence{Probe: pipe(tree.Activity{}), quiet: while, lastLine: "loading ... "}, "false false"},
		"dots and an event loop":             {evidence{Probe: pipe(polling), quiet: while, lastLine: "loading ... "}, "false false"},
		"a question and an event loop":       {evidence{Probe: pipe(polling), quiet: while, lastLine: "name: "}, "true false"},
		"a bare read, at first":              {evidence{Probe: pipe(reading), quiet: moment}, "false false"},
		"a bare read that lasts":             {evidence{Probe: pipe(reading), quiet: while}, "true false"},
		"a reader beside a busy thread":      {evidence{Probe: pipe(tree.Activity{Reading: true, Busy: true}), quiet: while}, "false false"},
		"input that may still be on its way": {evidence{Probe: raw(polling), quiet: moment, lastLine: ">>> ", unanswered: true}, "false false"},
		"a line editor":                      {evidence{Probe: raw(polling), quiet: moment, lastLine: ">>> "}, "true false"},
		"a full-screen program":              {evidence{Probe: raw(reading), quiet: moment, fullScreen: true}, "true false"},
		"a server's hotkeys":                 {evidence{Probe: raw(polling), quiet: while, serving: true}, "false false"},
		"a server's question":                {evidence{Probe: raw(polling), quiet: while, serving: true, lastLine: "(Pdb) "}, "true false"},
		"getpass":                            {evidence{Probe: line(reading, false), quiet: moment, lastLine: "PIN "}, "true true"},
		"a password in raw mode":             {evidence{Probe: raw(polling), quiet: moment, lastLine: "Password: "}, "true true"},
		"a system that won't say":            {evidence{Probe: line(tree.Activity{Unknown: true}, true), quiet: while, lastLine: "go? "}, "maybe false"},
		"and no question either":             {evidence{Probe: pipe(tree.Activity{Unknown: true}), quiet: while}, "false false"},
	} {
		if got := fmt.Sprint(c.verdict()); got != c.want {
			t.Errorf("%s: waiting and hidden are %s, want %s", name, got, c.want)
		}
	}
}
