//go:build unix

package keeper

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/testenv"
)

// sleeper prints its pid once it is wherever the shape puts it.
const sleeper = `/bin/sh -c 'echo pid $$; exec sleep 300'`

// stubborn is a sleeper that ignores TERM.
const stubborn = `/bin/sh -c 'trap "" TERM; echo pid $$; exec /bin/sleep 300'`

// shapes are the ways in which a process gets away from its parent. None forks after its last
// line of output: a shell blocks signals while it forks, and that child would miss the TERM.
var shapes = []struct {
	name, command string
	needs         string
	pids          int
	stubborn      bool // it takes KILL
	leaderExits   bool
	portableMiss  bool // it has no sign left but the mark
}{
	{name: "background children", pids: 2, command: `(` + sleeper + ` & ` + sleeper + ` & wait) & wait`},
	{name: "a child that ignores TERM", stubborn: true, command: stubborn + ` & wait`},
	{name: "setsid", needs: "setsid", command: `setsid ` + sleeper + ` & wait`},
	{name: "double fork and setsid", needs: "setsid", command: `(setsid ` + sleeper + ` &); echo forked; exec sleep 300`},
	{name: "double fork and env -i", stubborn: true, command: `(env -i ` + stubborn + ` &); echo forked; exec sleep 300`},
	{name: "double fork, setsid and env -i", needs: "setsid", stubborn: true, portableMiss: true,
		command: `(env -i setsid ` + stubborn + ` &); echo forked; exec sleep 300`},
	{name: "a leader that leaves nohup behind", leaderExits: true, command: `nohup ` + sleeper + ` &`},
	{name: "job control", needs: "bash", pids: 2, command: `exec bash -c 'set -m; sleep 300 & echo pid $!; sleep 300 & echo pid $!; wait'`},
	{name: "a stopped child", command: `sleep 300 & kill -STOP $!; echo pid $!; wait`},
	{name: "a reset mark", needs: "prlimit", command: `(setsid prlimit --locks=unlimited ` + sleeper + ` &); echo forked; exec sleep 300`},
	{name: "a child of a thread", needs: "python3",
		command: `python3 -c 'import subprocess, sys, threading; threading.Thread(target=lambda: subprocess.run(sys.argv[1:], env={}, start_new_session=True)).start()' ` + sleeper},
}

func TestStopEndsTheWholeTreeAndNothingElse(t *testing.T) {
	for name, options := range map[string][]func(*rig){
		"this user": nil, "unprivileged": {unprivileged}, "portable": {portable}, "portable and unprivileged": {portable, unprivileged},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRig(t, options...)
			outsider := r.command("sleep", "300")
			must(t, outsider.Start())
			defer func() { _, _ = outsider.Process.Kill(), outsider.Wait() }()
			neighbour := r.start(`(` + sleeper + ` &); ` + sleeper)
			bystanders := append(neighbour.pids(2), outsider.Process.Pid, r.daemon)

			for _, shape := range shapes {
				t.Run(shape.name, func(t *testing.T) {
					defer func(outer testing.TB) { r.t = outer }(r.t)
					if r.t = t; shape.needs != "" {
						need(t, shape.needs)
					}
					j := r.start(shape.command)
					pids := j.pids(max(shape.pids, 1))
					if strings.Contains(shape.command, "forked") {
						j.awaitOutput("forked")
					}
					if shape.leaderExits {
						equal(t, "leftovers", fmt.Sprint(j.exit().Leftovers), fmt.Sprint(pids))
					}
					grace, last := forever, tree.Term
					if shape.stubborn {
						grace, last = 100*time.Millisecond, tree.Kill
					}
					stopped := j.stop(grace)

					survivors := alive(append(pids, j.PID)...)
					if shape.portableMiss && (strings.HasPrefix(name, "portable") || runtime.GOOS != "linux") {
						if !slices.Equal(survivors, pids) {
							t.Fatalf("alive: %v; the documented miss is %v", survivors, pids)
						}
						must(t, syscall.Kill(pids[0], syscall.SIGKILL))
						return
					}
					if len(survivors)+len(stopped.Survivors) > 0 || stopped.Exit == nil || stopped.Signal != last {
						t.Errorf("alive: %v, after %+v", survivors, stopped)
					}
				})
			}
			equal(t, "bystanders", fmt.Sprint(alive(bystanders...)), fmt.Sprint(bystanders))
		})
	}
}

func TestStopCatchesAChainThatForksAndExits(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it takes a subreaper")
	}
	need(t, "perl")
	// A chain whose ancestors go unreaped says so and halts, before it has used up the machine's pids.
	const perl = `perl -MPOSIX -e '$SIG{TERM} = "IGNORE"; $| = 1; $end = time + 100; while (time < $end) {
		print "going\n" if ++$n == 20;
		if ($n %% 4000 == 0) { if ($old && -e "/proc/$old") { print "unreaped\n"; sleep 100 } $old = $$ }
		%s }'`
	chains := map[string]string{
		"in one group":    fmt.Sprintf(perl, "exit if fork"),
		"in new sessions": fmt.Sprintf(perl, "POSIX::_exit(0) if fork; setsid"),
	}
	for user, options := range map[string][]func(*rig){"this user": nil, "unprivileged": {unprivileged}} {
		for name, chain := range chains {
			t.Run(user+"/"+name, func(t *testing.T) {
				r := startRig(t, options...)
				for range 10 {
					witness, held := openWitness(r)
					j := r.start(chain + " 9>" + witness)
					j.awaitOutput("going")
					if len(j.exit().Leftovers) == 0 || !held() {
						t.Fatal("the chain was not seen as a leftover")
					}
					if stopped := j.stop(5 * time.Millisecond); held() || len(stopped.Survivors) > 0 {
						t.Fatalf("the chain outlived %+v", stopped)
					}
					equal(t, "output", j.output(), "going\n")
				}
			})
		}
	}
}

func TestStopRacesItsOwnStart(t *testing.T) {
	for name, options := range map[string][]func(*rig){"this user": nil, "unprivileged": {unprivileged}, "portable": {portable}} {
		t.Run(name, func(t *testing.T) {
			r := startRig(t, options...)
			for range 50 {
				witness, held := openWitness(r)
				j := r.start(`exec 9>` + witness + `; sleep 300 & (sleep 300 &); sleep 300 & wait`)
				if stopped := j.stop(200 * time.Millisecond); held() || stopped.Exit == nil {
					t.Fatalf("something outlived %+v", stopped)
				}
			}
		})
	}
}

func TestSecondStopJoinsAndCanHurry(t *testing.T) {
	r := startRig(t)
	j := r.start(`trap 'echo term' TERM; echo up; while :; do read x; done`, openStdin)
	j.awaitOutput("up")
	first := make(chan proto.Stopped)
	go func() {
		stopped, _ := r.Stop(j.Run, tree.Term, forever, nil)
		first <- stopped
	}()
	j.awaitOutput("term")
	equal(t, "another run, meanwhile", ending(r.start("exit 3").exit().Exit), "3")

	for _, stopped := range []proto.Stopped{j.stop(100 * time.Millisecond), receive(t, first)} {
		equal(t, "last signal", stopped.Signal, tree.Kill)
		equal(t, "exit", ending(stopped.Exit), "KILL")
	}
	equal(t, "output", j.output(), "up\nterm\n")
	equal(t, "signal for an empty tree", j.stop(forever).Signal, "")
}

func TestStopLetsAHandlerCleanUp(t *testing.T) {
	r := startRig(t)
	j := r.start(`trap 'sleep 0.2 && echo cleaned; exit 5' HUP; echo up; read x`, openStdin)
	j.awaitOutput("up")
	stopped, err := r.Stop(j.Run, "HUP", forever, nil)
	must(t, err)
	equal(t, "result", fmt.Sprint(stopped.Signal, " ", ending(stopped.Exit), " ", j.output()), "HUP 5 up\ncleaned\n")
}

func TestStopGoesOnWithoutTheDaemon(t *testing.T) {
	r := startRig(t)
	j := r.start(`trap 'echo term' TERM; echo up; while :; do read x; done`, openStdin)
	j.awaitOutput("up")
	go func(c *proto.Client) { _, _ = c.Stop(j.Run, tree.Term, time.Second, nil) }(r.Client)
	j.awaitOutput("term")
	r.killDaemon()
	testenv.Eventually(t, "the run is killed", func() bool { return len(alive(j.PID)) == 0 })
}

func TestLeftoversAreReportedUntilNoneIsLeft(t *testing.T) {
	for name, options := range map[string][]func(*rig){"native": nil, "portable": {portable}} {
		t.Run(name, func(t *testing.T) {
			r := startRig(t, options...)
			j := r.start(`sleep 300 & echo pid $!; (trap 'echo late; exit' USR1; echo armed; while :; do sleep 1 <&- >&- & wait; done) & echo pid $!`)
			exit, pids := j.exit(), j.pids(2)
			if ending(exit.Exit) != "0" || !slices.Contains(exit.Leftovers, pids[0]) || !slices.Contains(exit.Leftovers, pids[1]) {
				t.Fatalf("exit %+v, with the children %v", exit, pids)
			}
			j.awaitOutput("armed")
			must(t, syscall.Kill(pids[1], syscall.SIGUSR1))
			r.notice("one is left", func(n proto.Notice) bool { return n.Kind == proto.Leftovers && slices.Equal(n.Leftovers, pids[:1]) })
			j.awaitOutput("late")
			must(t, syscall.Kill(pids[0], syscall.SIGKILL))
			r.notice("none is left", func(n proto.Notice) bool { return n.Kind == proto.Leftovers && len(n.Leftovers) == 0 })
		})
	}
}

func TestSharedServersAreSparedUnlessAskedFor(t *testing.T) {
	for _, server := range []struct{ name, command string }{
		{"ssh-agent", `eval "$(ssh-agent -s -a "$PWD/agent")" >/dev/null; echo pid $SSH_AGENT_PID`},
		{"tmux", `SHELL=/bin/sh tmux -f /dev/null -S "$PWD/tmux" new-session -d -P -F 'pid #{pid}' 'sleep 300'`},
	} {
		t.Run(server.name, func(t *testing.T) {
			need(t, server.name)
			r := startRig(t, unprivileged)
			j := r.start(server.command + `; sleep 300 & echo pid $!; wait`)
			pids := j.pids(2)
			testenv.Eventually(t, "the server has detached", func() bool {
				group, _ := syscall.Getpgid(pids[0])
				return group != j.PID
			})

			stopped := j.stop(time.Second, "ssh-agent", "tmux")
			if !slices.Contains(stopped.Spared, pids[0]) || !slices.Equal(alive(pids...), pids[:1]) {
				t.Fatalf("alive: %v of %v, after %+v", alive(pids...), pids, stopped)
			}
			if j.stop(time.Second); len(alive(stopped.Spared...)) > 0 {
				t.Errorf("alive after an explicit stop: %v", alive(stopped.Spared...))
			}
		})
	}
}

func TestTheRunItselfIsNeverSpared(t *testing.T) {
	r := startRig(t)
	j := r.start(sleeper)
	pids := j.pids(1)
	if stopped := j.stop(forever, "sleep", "sh"); len(alive(pids...))+len(stopped.Spared) > 0 {
		t.Errorf("got %+v", stopped)
	}
}

func TestEndAfterTheKeepersDeath(t *testing.T) {
	r := startRig(t)
	j := r.start(`(` + stubborn + ` &); ` + sleeper)
	other := r.start(sleeper)
	pids, bystander := j.pids(2), other.pids(1)
	must(t, r.process.Process.Kill())
	_ = receive(t, r.ended)
	receive(t, r.Done())
	equal(t, "a call to a dead keeper", r.Signal(j.Run, tree.Term), error(proto.ErrGone))

	root := tree.Root{Run: j.Run, Mark: j.Mark, PID: j.PID, StartTime: j.StartTime}
	tree.End("another boot", 0, root)
	equal(t, "alive under another boot id", len(alive(pids...)), 2)
	reused := tree.Root{Run: "old", Mark: tree.NewMark(), PID: other.PID, StartTime: other.StartTime - 1}
	equal(t, "survivors", len(tree.End(tree.BootID(), 50*time.Millisecond, root, reused)), 0)
	equal(t, "alive", fmt.Sprint(alive(append(pids, bystander...)...)), fmt.Sprint(bystander))

	// The daemon may have died before it stored the pid.
	tree.End(tree.BootID(), time.Second, tree.Root{Run: other.Run, Mark: other.Mark})
	equal(t, "alive by its mark alone", len(alive(bystander...)), 0)
}

func TestStopMainFirst(t *testing.T) {
	need(t, "perl")
	need(t, "bash")
	// The master drains its worker, which TERM would kill.
	const master = `$| = 1; pipe R, W; if (!fork) { close W; print "up\n"; <R>; print "drained\n"; exit }
		$SIG{TERM} = sub { select undef, undef, undef, $ENV{DRAIN} // 0; close W; wait; exit 3 }; print "armed\n"; sleep 1 while 1`
	mainFirst := func(s *proto.Spec) { s.StopMainFirst = true }
	for name, options := range map[string][]func(*rig){"native": nil, "portable": {portable}} {
		r := startRig(t, options...)
		must(t, os.WriteFile(r.home.Path("master"), []byte(master), 0o600))
		must(t, os.WriteFile(r.home.Path("script"), []byte("#!/bin/sh\nperl master\nexit $?"), 0o700))
		for _, command := range []string{
			`exec perl master`,
			`perl master; exit $?`,
			`./script; exit $?`,
			`perl master | cat`,
			`exec bash -c 'perl master; exit $?'`,
			`exec bash -c 'perl master > >(cat); exit $?'`,
			`DRAIN=0.3 exec bash -c 'trap : EXIT; perl master; exit $?'`,
			`perl master & wait`,
			`sleep 300 & perl master; exit $?`,
			`perl master & trap 'kill $!; wait' TERM; echo trapped; wait`,
		} {
			j := r.start(command, mainFirst)
			for _, word := range []string{"up", "armed", "trapped"} {
				if strings.Contains(master+command, word) {
					j.awaitOutput(word)
				}
			}
			members, err := r.Members(j.Run)
			must(t, err)
			if stopped := j.stop(forever); stopped.Signal != tree.Term || !strings.HasSuffix(j.output(), "drained\n") || len(alive(members[j.Run]...)) > 0 {
				t.Errorf("%s, %s: %+v, after printing %q", name, command, stopped, j.output())
			}
		}

		j := r.start(stubborn+` & `+sleeper, mainFirst)
		pids := j.pids(2)
		equal(t, "the rest go with the main process", fmt.Sprint(j.stop(forever).Signal, alive(pids...)), "KILL[]")
		j = r.start(sleeper+` & `+stubborn, mainFirst)
		pids = j.pids(2)
		equal(t, "all go at the grace time", fmt.Sprint(j.stop(50*time.Millisecond).Signal, alive(pids...)), "KILL[]")
	}
}
