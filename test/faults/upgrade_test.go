//go:build linux

package faults

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// rigOf returns a rig whose binary is the nth release, in a place of its own.
func rigOf(t *testing.T, n int) *rig {
	t.Parallel()
	return rigAt(t, testenv.Home(t), install(t, filepath.Join(t.TempDir(), "tend"), n))
}

// runs checks the releases of the daemon and the keeper.
func (r *rig) runs(daemon, keeper int) api.Status {
	r.t.Helper()
	status := r.status()
	if status.Version != release(daemon) || status.KeeperVersion != release(keeper) {
		r.t.Fatalf("the daemon is %s and the keeper %s, want %s and %s", status.Version, status.KeeperVersion, release(daemon), release(keeper))
	}
	return status
}

func TestAnUpgradeReplacesTheDaemonAtOnceAndTheKeeperWhenIdle(t *testing.T) {
	for _, how := range []string{"in place", "elsewhere", "served"} {
		t.Run(how, func(t *testing.T) {
			r := rigOf(t, 1)
			if how == "served" {
				r.serve()
			}
			agent, lease := r.agent()
			server := agent.startSpec(api.Spec{Name: "server", Command: echoes, Terminal: true})
			leftover := newTag()
			r.follow(r.start("parent", leftover.sleep()+" &").ID)
			old := r.runs(1, 1)

			if how == "elsewhere" {
				r.binary = filepath.Join(t.TempDir(), "tend")
			}
			install(t, r.binary, 2)
			out, _ := r.cli("ps")
			r.mentions(out, "server")
			r.runs(2, 1)
			r.send("server", "upgraded")
			r.awaitText("server", "got upgraded")
			if now := r.show("server"); now.PID != server.PID {
				t.Errorf("the upgrade took pid %d to %d", server.PID, now.PID)
			}

			r.stop("server")
			r.killDaemon()
			r.runs(2, 1) // a leftover is work too
			kill(leftover.await(t, 1)...)

			// A service manager would take a new pid for a crash, and a client that found no keeper would start its own.
			onlooker := r.client(tend.Options{NoStart: true})
			testenv.Eventually(t, "the keeper is replaced", func() bool {
				status, err := onlooker.Status(r.ctx())
				r.check(err)
				return status.KeeperVersion == release(2)
			})
			if now := r.runs(2, 2); now.KeeperPID != old.KeeperPID {
				t.Errorf("the keeper's pid went from %d to %d", old.KeeperPID, now.KeeperPID)
			}
			if events := agent.told(lease); !slices.Contains(events, "server stopped") {
				t.Errorf("the agent was told %q", events)
			}
			sleepers := newTag()
			r.startSpec(api.Spec{Name: "tree", Command: sleepers.tree(), StopGrace: new(api.Duration)})
			sleepers.await(t, treeSize)
			r.stop("tree")
			sleepers.gone(t)
		})
	}
}

func TestAKeepersReplacementUndoesNoChoiceOfThePersons(t *testing.T) {
	r := rigOf(t, 1)
	r.write(r.path("agent-manifest.json"), `{"manifest_version": 1, "agents": [{"id": "helper", "command": "cat", "cwd": "/"}]}`)
	r.write(r.path("tray-config.json"), `{"agents": {"helper": {"autoStart": true}}}`)
	r.configure("agents.shutdown_grace = 0\n")
	testenv.Eventually(t, "the agent has started by itself", func() bool { return r.status().Live == 1 })
	ui, err := r.OpenUI(r.ctx(), api.UIRequest{})
	r.check(err)

	r.Client = r.client(tend.Options{Binary: install(t, r.binary, 2), Version: release(2)})
	r.runs(2, 1)
	r.stop("helper")
	testenv.Eventually(t, "the keeper is replaced", func() bool { return r.status().KeeperVersion == release(2) })
	if again, err := r.OpenUI(r.ctx(), api.UIRequest{}); err != nil || again.URL != ui.URL {
		t.Errorf("the dashboard went from %s to %s, %v", ui.URL, again.URL, err)
	}
	r.works()
	if p := r.show("helper"); p.State != api.Stopped {
		t.Errorf("the agent that the person stopped is %s", p.State)
	}
}

func TestStartsThatRaceAKeepersReplacementRunOnce(t *testing.T) {
	r := rigOf(t, 0)
	r.status()
	const upgrades, each = 5, 4
	for n := 1; n <= upgrades; n++ {
		r.Client = r.client(tend.Options{Binary: install(t, r.binary, n), Version: release(n)})
		for range each {
			res, err := r.Exec(r.ctx(), api.ExecRequest{Command: "echo >>ran; exit 2", Wait: patience})
			r.check(err)
			r.exitedWith(res.Process, 2)
		}
		testenv.Eventually(t, "the keeper is replaced", func() bool { return r.status().KeeperVersion == release(n) })
	}
	if ran := size(filepath.Join(r.work, "ran")); ran != upgrades*each {
		t.Errorf("%d commands ran %d times", upgrades*each, ran)
	}
}

// offering calls a route as the nth release would, and returns the whole answer.
func (r *rig) offering(n int, binary, route string) string {
	conn, err := r.Dial(r.ctx())
	r.check(err)
	defer conn.Close()
	request(conn, route, "{}", api.HeaderVersion+": "+release(n), api.HeaderBinary+": "+url.PathEscape(binary))
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func TestAnOlderClientIsServedOrToldWhatToDo(t *testing.T) {
	r := rigOf(t, 2)
	p := r.start("server", echoes)
	before := r.runs(2, 2)

	r.binary = install(t, filepath.Join(t.TempDir(), "tend"), 1)
	out, _ := r.cli("ps")
	r.mentions(out, "server")
	r.mentions(r.offering(1, r.binary, "/v0/withdrawn"), `"unsupported"`, release(1), release(2), "older", "upgrade")
	if r.runs(2, 2).DaemonPID != before.DaemonPID {
		t.Error("an older client replaced the daemon")
	}
	r.answers(p, "still")
}

func TestANewerClientsNewRouteUpgradesTheDaemon(t *testing.T) {
	r := rigOf(t, 1)
	r.start("server", echoes)
	r.mentions(r.offering(2, install(t, filepath.Join(t.TempDir(), "tend"), 2), "/v1/not/yet/invented"), `"restarting"`)
	r.runs(2, 1)
}

// An agent's "tend mcp" goes on offering its version after its file has been rolled back.
func TestARollbackRestartsNoDaemonForEver(t *testing.T) {
	r := rigOf(t, 1)
	p := r.start("server", echoes)
	stale := r.client(tend.Options{Version: release(2)})
	status, err := stale.Status(r.ctx())
	r.check(err)
	if status.Version != release(1) {
		t.Errorf("the daemon is %s", status.Version)
	}
	r.answers(p, "still")
}
