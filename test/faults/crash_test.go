//go:build linux

package faults

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// lost checks that a process's fate is called unknown, with no invented exit.
func (r *rig) lost(name string) {
	r.t.Helper()
	if p := r.show(name); p.State != api.Lost || p.Exit.Code != nil || p.Exit.Signal != "" {
		r.t.Fatalf("%s is %s (%v), want lost with no code or signal", name, p.State, p.Exit)
	}
}

// told returns the events that a lease has yet to hear of, and acknowledges them.
func (r *rig) told(lease *tend.Lease) []string {
	r.t.Helper()
	res := r.list()
	lease.Ack(res.Delivery)
	var events []string
	for _, event := range res.Events {
		events = append(events, event.Name+" "+string(event.Type))
	}
	return events
}

func TestManyClientsAtOnceFindOneNewDaemon(t *testing.T) {
	r := newRig(t)
	server, job := r.start("server", echoes), r.start("job", "until [ -e go ]; do sleep 0.01; done; echo done; exit 3")
	r.betweenDaemons(func() { r.write(filepath.Join(r.work, "go"), "") })

	var clients sync.WaitGroup
	for range 10 {
		clients.Go(func() {
			if out, code := r.cli("ps"); code != 0 {
				t.Errorf("tend ps: %s", out)
			} else {
				r.mentions(out, "server", "job")
			}
		})
	}
	clients.Wait()
	if pids := serving(r.home); len(pids) != 2 {
		t.Errorf("the keepers and daemons are %v, want one of each", pids)
	}
	text, job := r.follow(job.ID)
	r.exitedWith(job, 3)
	r.mentions(text, "done")
	r.answers(server, "again")
}

func TestAKilledKeepersTreesEndWithNobodyAsking(t *testing.T) {
	r := newRig(t)
	agent, lease := r.agent()
	sleepers := newTag()
	bystander(t)
	agent.start("tree", "echo before; "+sleepers.tree())
	pids := sleepers.await(t, treeSize)
	r.awaitText("tree", "before")

	status := r.status()
	kill(status.KeeperPID)
	r.awaitDeath(append(pids, status.DaemonPID)...)
	r.lost("tree")
	r.awaitText("tree", "before")
	if events := agent.told(lease); !slices.Equal(events, []string{"tree lost"}) {
		t.Errorf("the agent was told %q", events)
	}
	r.works()
}

func TestHealthCommandsRunOneAtATime(t *testing.T) {
	r := newRig(t)
	const check = "mkdir turn || echo >>overlaps; sleep 0.05; rmdir turn; echo >>checks; exit 1"
	r.startSpec(api.Spec{Command: echoes, Health: &api.HealthCheck{Command: check, Interval: api.Seconds(0.01), Timeout: api.Forever}})
	testenv.Eventually(t, "five checks have run", func() bool { return size(filepath.Join(r.work, "checks")) >= 5 })
	if overlaps := size(filepath.Join(r.work, "overlaps")); overlaps > 0 {
		t.Errorf("%d checks began while another ran", overlaps)
	}
}

func TestAfterBothAreKilledTheNextDaemonEndsTheTrees(t *testing.T) {
	r := newRig(t)
	sleepers := newTag()
	bystander(t)
	r.start("tree", sleepers.tree())
	sleepers.await(t, treeSize)
	r.killBoth()
	r.lost("tree")
	sleepers.gone(t)

	_, err := r.Restart(r.ctx(), api.RestartRequest{Name: "tree"})
	r.check(err)
	sleepers.await(t, treeSize)
}

func TestAfterBothAreKilledDaemonStopEndsTheTrees(t *testing.T) {
	r := newRig(t)
	sleepers := newTag()
	r.start("tree", sleepers.tree())
	sleepers.await(t, treeSize)
	r.killBoth()
	if out, code := r.cli("daemon", "stop", "--yes"); code != 0 {
		t.Fatal(out)
	}
	sleepers.gone(t)
}

func TestAnExitThatOnlyTheKeeperSawOutlivesBoth(t *testing.T) {
	r := newRig(t)
	r.start("job", "until [ -e go ]; do sleep 0.01; done; echo done; exit 7")
	status := r.status()
	r.freeze(status.DaemonPID)
	r.write(filepath.Join(r.work, "go"), "")
	testenv.Eventually(t, "the keeper has saved the exit", func() bool { return size(r.path("exits")) > 0 })
	kill(status.KeeperPID, status.DaemonPID)
	r.awaitDeath(status.KeeperPID, status.DaemonPID)

	text, p := r.follow("job")
	r.exitedWith(p, 7)
	r.mentions(text, "done")
}

func TestASavedPidThatIsNowAnothersIsNeverSignalled(t *testing.T) {
	for _, rebooted := range []bool{false, true} {
		t.Run(fmt.Sprint("rebooted=", rebooted), func(t *testing.T) {
			r := newRig(t)
			p := r.start("server", "exec "+newTag().sleep())
			r.killBoth()
			kill(p.PID)

			// Start times count from the boot, so after a reboot even they can be equal.
			stranger := bystander(t)
			started := statField(stranger, 22)
			if !rebooted {
				started--
			}
			r.editStore(`UPDATE states SET state = json_replace(state, '$.run.pid', ?, '$.run.start_time', ?)`, stranger, started)
			if rebooted {
				needMounts(t)
				bootID := filepath.Join(r.work, "boot_id")
				r.write(bootID, "00000000-0000-4000-8000-000000000000\n")
				r.serve("unshare", "--mount", "sh", "-c", `mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"`, bootID)
			}
			r.lost("server")
			if saved := r.stop("server"); saved.PID != stranger || saved.Signal != "" {
				t.Errorf("the stop of pid %d needed %q", saved.PID, saved.Signal)
			}
			r.works()
		})
	}
}

// A daemon's timers are monotonic, so a jump of the clock shows only in the times that the next one reads.
func TestAClockThatIsSetBackDelaysNothing(t *testing.T) {
	r := newRig(t)
	r.configure("[restart]\ndelay = '1h'\nmax_delay = '1h'\n")
	agent, lease := r.agent()
	r.startSpec(api.Spec{Name: "timed", Command: echoes, Timeout: api.Seconds(3600)})
	r.startSpec(api.Spec{Name: "crashing", Command: "[ -e ran ] && echo second && exit; touch ran; exit 1", Restart: api.RestartOnFailure})
	_, err := agent.Start(r.ctx(), api.StartRequest{Spec: api.Spec{Name: "watched", Command: echoes}, Monitor: &api.MonitorSpec{Filter: "up", CooldownMS: new(3_600_000)}})
	r.check(err)
	testenv.Eventually(t, "each waits for its hour", func() bool {
		return r.show("crashing").State == api.Backoff && r.show("watched").Monitors[0].Total == 1
	})

	// The hours become moments, and what was stored as now is a year ahead.
	ahead := time.Now().AddDate(1, 0, 0).Format(time.RFC3339)
	r.betweenDaemons(func() {
		r.editStore(`UPDATE states SET state = json_replace(state, '$.life.started', ?1, '$.life.due', ?1, '$.policy.timeout', 1000)
			WHERE state ->> '$.policy.timeout' > 0`, ahead)
		r.editStore(`UPDATE states SET state = json_replace(state, '$.life.started', ?1, '$.life.due', ?1, '$.policy.max_delay', 1000)
			WHERE state ->> '$.life.phase' = 'backoff'`, ahead)
		r.editStore(`UPDATE states SET state = json_replace(state, ?2 || '.batch.since', ?1, ?2 || '.cooldown_ms', 1)
			WHERE state -> ?2 IS NOT NULL`, ahead, fmt.Sprintf("$.monitors.%q", lease.ID))
	})
	if _, p := r.follow("timed"); p.Exit.Reason != api.ReasonTimeout {
		t.Errorf("the timed process ended with %v", p.Exit)
	}
	r.awaitText("crashing", "second")
	testenv.Eventually(t, "the match is delivered", func() bool {
		return slices.ContainsFunc(agent.list().Events, func(e api.Event) bool { return e.Type == api.EventMatch })
	})
}

func TestAClockThatJumpsAheadEndsNoLiveProcess(t *testing.T) {
	r := newRig(t)
	agent, _ := r.agent()
	server := agent.start("server", echoes)
	_, old := r.follow(r.start("old", "true").ID)
	r.betweenDaemons(func() {
		r.editStore(`UPDATE states SET state = json_replace(state, '$.life.started', ?1, '$.life.ended', ?1)`, time.Now().AddDate(-1, 0, 0).Format(time.RFC3339))
	})
	testenv.Eventually(t, "the year-old record and its log are gone", func() bool { return len(r.list().Processes) == 1 && size(old.LogPath) < 0 })
	agent.answers(server, "still")
}

func TestTendUnderTend(t *testing.T) {
	outer := newRig(t)
	inner := rigAt(t, testenv.Home(t), outer.binary)
	inner.work = outer.work
	inner.Client = inner.client(tend.Options{NoStart: true})
	under := func(command string) api.Process {
		return outer.startSpec(api.Spec{Command: command, Env: map[string]string{"TEND_HOME": inner.home, "TEND": outer.binary, "OUTER": outer.home}})
	}

	// One that a command serves in the foreground is part of that command's tree.
	sleepers := newTag()
	served := under(`"$TEND" serve`)
	testenv.Eventually(t, "the inner tend answers", func() bool {
		_, err := inner.Status(inner.ctx())
		return err == nil
	})
	inner.start("tree", sleepers.tree())
	sleepers.await(t, treeSize)
	_, err := outer.Stop(outer.ctx(), api.StopRequest{Names: []string{served.ID}, Force: true})
	outer.check(err)
	sleepers.gone(t)

	// What a command asks either tend to start is a process of its own, and outlives the asker.
	asker := under(fmt.Sprintf(`"$TEND" start --name a -- '%[1]s' && TEND_HOME=$OUTER "$TEND" start --name b -- '%[1]s' && echo asked; cat`, echoes))
	outer.awaitText(asker.ID, "asked")
	a, b := inner.show("a"), outer.show("b")
	outer.stop(asker.ID)
	outer.answers(b, "here")
	outer.check(outer.Shutdown(outer.ctx(), api.ShutdownRequest{Confirmed: true}))
	inner.answers(a, "here")
}

func TestAClientThatDiesWhileNoDaemonRunsLeavesNothing(t *testing.T) {
	r := newRig(t)
	sleepers := newTag()
	r.status()
	client := r.command(r.binary, "run", "--stop-grace", "0", "--", sleepers.tree())
	r.check(client.Start())
	pids := sleepers.await(t, treeSize)
	r.betweenDaemons(func() {
		kill(client.Process.Pid)
		_ = client.Wait()
	})
	r.awaitDeath(pids...)
}

func TestAStopAndAShutdownOutliveTheirDaemon(t *testing.T) {
	for _, args := range [][]string{{"stop", "slow"}, {"daemon", "stop", "--yes"}} {
		t.Run(args[0], func(t *testing.T) {
			r := newRig(t)
			command := `trap 'echo asked; read -r go <gate; exit 8' TERM; mkfifo gate; echo up; while :; do read -r line; done`
			p := r.startSpec(api.Spec{Name: "slow", Command: command, StopGrace: new(api.Forever)})
			r.awaitText("slow", "up")
			client := r.command(r.binary, args...)
			r.check(client.Start())
			r.awaitText("slow", "asked")
			r.killDaemon()
			r.status()
			r.write(filepath.Join(r.work, "gate"), "go\n")
			r.check(client.Wait())
			if alive(p.PID) {
				t.Error("the process outlived the call")
			}
			if text, p := r.follow("slow"); text != "up\nasked\n" || p.State != api.Stopped || *p.Exit.Code != 8 {
				t.Errorf("it printed %q, and is %s (%v)", text, p.State, p.Exit)
			}
		})
	}
}
