//go:build unix

package keeper

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

func TestInputArrivesWholeAndOnce(t *testing.T) {
	r := startRig(t)
	j := r.start(`echo up; cat`, openStdin)
	j.awaitOutput("up")
	first, err := r.Input(j.Run, "id", []byte("once\n"), false)
	must(t, err)
	j.awaitOutput("once")

	var senders sync.WaitGroup
	sizes := map[byte]int{'A': 16 << 20, 'B': 1 << 20, 'C': 1 << 20, 'D': 1}
	for letter, size := range sizes {
		senders.Go(func() { _, _ = r.Input(j.Run, "", bytes.Repeat([]byte{letter}, size), false) })
	}
	senders.Wait()
	r.killDaemon()
	again, err := r.Input(j.Run, "id", []byte("once\n"), false)
	must(t, err)
	equal(t, "results", [2]proto.Typed{first, again}, [2]proto.Typed{{LogEnd: 3}, {LogEnd: 3, Duplicate: true}})

	_, err = r.Input(j.Run, "", nil, true)
	must(t, err)
	equal(t, "exit", ending(j.exit().Exit), "0")
	rest := j.output()
	for letter, size := range sizes {
		rest = strings.Replace(rest, strings.Repeat(string(letter), size), "", 1)
	}
	if rest != "up\nonce\n" {
		t.Errorf("%d bytes are out of place", len(rest))
	}
}

func TestInputThatIsRefused(t *testing.T) {
	r := startRig(t)
	refusal := func(j *job, data []byte) error {
		_, err := r.Input(j.Run, "", data, false)
		return err
	}
	deaf, half := r.start("sleep 300", openStdin), make([]byte, proto.InputLimit/2)
	must(t, errors.Join(refusal(deaf, half), refusal(deaf, half)))
	closer := r.start("exec sleep 300 <&-", openStdin)
	closer.awaitProbe("has closed its stdin", func(proto.Probe) bool { return refusal(closer, []byte("x")) != nil })
	ended := r.start("true", openStdin)
	ended.exit()

	for what, c := range map[string]struct{ got, want error }{
		"past the limit": {refusal(deaf, half), proto.ErrInputFull},
		"no stdin":       {refusal(r.start("sleep 300"), nil), proto.ErrInputClosed},
		"closed by it":   {refusal(closer, nil), proto.ErrInputClosed},
		"after its exit": {refusal(ended, nil), proto.ErrInputClosed},
		"a pipe's size":  {r.Resize(deaf.Run, proto.Size{Cols: 80, Rows: 24}), proto.ErrNoTerminal},
		"an unknown run": {r.Signal("nobody", tree.Int), proto.ErrUnknownRun},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", what, c.got, c.want)
		}
	}
	deaf.awaitProbe("has unread input", func(p proto.Probe) bool { return p.Unread > len(half) })
	equal(t, "exit", ending(deaf.stop(forever).Exit), "TERM")
}

func TestTerminal(t *testing.T) {
	r := startRig(t)
	j := r.start(`stty size; read x; stty size </dev/tty; stty -echo; echo Password:; read p; stty echo; echo ${#p} long; wc -c`, onTerminal)
	j.awaitOutput("24 80")
	must(t, r.Resize(j.Run, proto.Size{Cols: 100, Rows: 30}))
	equal(t, "hidden", j.send("seen\r").Hidden, false)
	j.awaitOutput("Password:")
	r.killDaemon()
	equal(t, "hidden", j.send("secret\r").Hidden, true)
	j.awaitOutput("long")
	_, err := r.Input(j.Run, "", []byte("abc"), true)
	must(t, err)
	j.exit()
	equal(t, "screen", strings.Join(strings.Fields(strings.ReplaceAll(j.output(), "abc", "")), " "), "24 80 seen 30 100 Password: 6 long 3")
}

func TestLongLineIsRefusedOnlyInLineMode(t *testing.T) {
	r := startRig(t)
	j := r.start(`stty -echo; echo up; read x; echo ${#x}; stty raw; echo raw; head -c 10000 | wc -c`, onTerminal)
	j.awaitOutput("up")
	j.send(strings.Repeat("x", maxLine))
	if _, err := r.Input(j.Run, "", []byte("x\r"), false); !errors.Is(err, proto.ErrLineTooLong) {
		t.Errorf("got %v", err)
	}
	j.send("\r")
	j.awaitOutput("raw")
	j.send(strings.Repeat("x", 10000))
	j.exit()
	equal(t, "screen", strings.Join(strings.Fields(j.output()), " "), fmt.Sprint("up ", maxLine, " raw 10000"))
}

func TestTerminalSurvivesBeingClosedAndReopened(t *testing.T) {
	r := startRig(t)
	j := r.start(`exec <&- >&- 2>&-; sleep 0.1; echo back >/dev/tty`, onTerminal)
	equal(t, "result", ending(j.exit().Exit)+" "+j.output(), "0 back\r\n")
}

func TestInterrupt(t *testing.T) {
	r := startRig(t)
	keyed := r.start(sleeper, onTerminal)
	keyed.pids(1)
	keyed.send("\x03")
	equal(t, "Ctrl-C on a terminal", ending(keyed.exit().Exit), "INT")

	piped := r.start(sleeper)
	piped.pids(1)
	must(t, r.Signal(piped.Run, tree.Int))
	equal(t, "INT on a pipe", ending(piped.exit().Exit), "INT")

	jobs := r.start(`set -m; `+sleeper+`; echo the shell goes on`, onTerminal)
	jobs.pids(1)
	must(t, r.Signal(jobs.Run, tree.Term))
	jobs.awaitOutput("the shell goes on")
}

func TestProbeSeesWhatARunWaitsFor(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells")
	}
	reading, polling := tree.Activity{Reading: true}, tree.Activity{Polling: true}
	python := func(code string) string { return `python3 -uc 'import select, os; print("up"); ` + code + `'` }
	for _, c := range []struct {
		name, command string
		want          tree.Activity
	}{
		{"read", `echo up; read x`, reading},
		{"a child's read", `echo up; cat | cat`, reading},
		{"sleep", `printf 'up ... '; sleep 300`, tree.Activity{}},
		{"a read of another pipe", `echo up; sleep 300 | cat`, tree.Activity{}},
		{"work", `echo up; while :; do :; done`, tree.Activity{Busy: true}},
		{"select", python(`select.select([0], [], [])`), polling},
		{"select on another pipe", python(`select.select([os.pipe()[0]], [], [])`), tree.Activity{}},
		{"poll", python(`p = select.poll(); p.register(0, select.POLLIN); p.poll()`), polling},
		{"epoll", python(`p = select.epoll(); p.register(0, select.EPOLLIN); p.poll()`), polling},
		{"epoll on another pipe", python(`p = select.epoll(); p.register(os.pipe()[0]); p.poll()`), tree.Activity{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if strings.HasPrefix(c.command, "python3") {
				need(t, "python3")
			}
			r := startRig(t, unprivileged)
			for _, input := range []func(*proto.Spec){openStdin, onTerminal} {
				j := r.start(c.command, input)
				j.awaitOutput("up")
				p := j.awaitProbe("settles", func(p proto.Probe) bool { return p.Activity == c.want || !p.Busy })
				if c.want == (tree.Activity{}) {
					equal(t, "activity", p.Activity, c.want)
				}
				p = j.awaitProbe("waits as expected", func(p proto.Probe) bool { return p.Activity == c.want })
				equal(t, "first member", p.Members[0], j.PID)
				equal(t, "terminal in line mode", p.Terminal && p.Echo && p.Canonical, j.Terminal != nil)
				j.stop(0)
			}
		})
	}

	r := startRig(t)
	j := r.start(`stty -echo; head -n 1 </dev/tty >/dev/null; sleep 300`, onTerminal)
	j.awaitProbe("asks for a password", func(p proto.Probe) bool { return p.Reading && p.Canonical && !p.Echo })
	j.send("secret\rearly\r")
	j.awaitProbe("leaves a line unread", func(p proto.Probe) bool { return !p.Reading && p.Unread == len("early\n") })
}

func TestOnlyTheForegroundCountsOnATerminal(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells")
	}
	const busy = `sh -c 'echo pid $$; while :; do :; done'`
	r := startRig(t)
	for _, background := range []string{busy + ` &`, `(setsid ` + busy + ` &);`} {
		j := r.start(`set -m; `+background+` read x; `+busy, onTerminal)
		j.pids(1)
		j.awaitProbe("reads, beside a busy job", func(p proto.Probe) bool { return p.Activity == tree.Activity{Reading: true} })
		j.send("\n")
		j.awaitProbe("is busy itself", func(p proto.Probe) bool { return p.Activity == tree.Activity{Busy: true} })
		j.stop(0)
	}
	j := r.start(need(t, "script")+` -qc "$BUSY" /dev/null`, onTerminal, func(s *proto.Spec) { s.Env = append(s.Env, "BUSY="+busy) })
	j.pids(1)
	j.awaitProbe("is busy on a second terminal", func(p proto.Probe) bool { return p.Busy && p.Polling })
}

func TestProbeCanBeRefused(t *testing.T) {
	r := startRig(t, func(r *rig) { r.env = append(r.env, ForceUnknown+"=1") })
	j := r.start(`echo up; read x`, openStdin)
	j.awaitOutput("up")
	equal(t, "activity", j.awaitProbe("settles", func(p proto.Probe) bool { return !p.Busy }).Activity, tree.Activity{Unknown: true})
}
