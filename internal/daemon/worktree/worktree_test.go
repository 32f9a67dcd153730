package worktree_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func folder(w *daemontest.World, name string) string {
	dir, err := filepath.EvalSymlinks(w.T.TempDir())
	w.Must(err)
	dir = filepath.Join(dir, name)
	w.Must(os.Mkdir(dir, 0o700))
	return dir
}

func TestARemovedFolderEndsOnlyTheAgentsProcesses(t *testing.T) {
	for _, reboot := range []bool{false, true} {
		daemontest.Simulate(t, func(w *daemontest.World) {
			dir, agent, person := folder(w, "branch"), w.Agent("codex"), w.Person()
			elsewhere := agent.Start("elsewhere")
			agent.Caller.Workspace, person.Caller.Workspace = dir, dir
			agents, kept, persons := agent.Start("agents"), agent.Start("kept"), person.Start("persons")
			daemontest.Do(person, w.Keep, api.Target{Name: "kept"})
			if reboot {
				w.Kill()
			}
			w.Must(os.Remove(dir))
			if reboot {
				w.Boot()
			}
			daemontest.Do(w.Person(), w.List, api.ListRequest{})
			w.Pass(0)
			w.Equal("the agent's", w.State(agents), "stopped: workspace_removed, SIGTERM")
			for _, p := range []api.Process{kept, persons} {
				w.Equal(p.Name, fmt.Sprint(w.State(p), " ", w.Now(p).WorkspaceRemoved), "running true")
			}
			w.Equal("another workspace's", fmt.Sprint(w.State(elsewhere), " ", w.Now(elsewhere).WorkspaceRemoved), "running false")
		})
	}
}

func TestAWorkspaceThatIsOnlyALabelIsNeverRemoved(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		agent.Caller.Workspace = filepath.Join(folder(w, "x"), "label")
		p := agent.Start("web", func(req *api.StartRequest) { req.Cwd = folder(w, "real") })
		daemontest.Do(agent, w.List, api.ListRequest{})
		w.Pass(0)
		w.Equal("it", fmt.Sprint(w.State(p), " ", w.Now(p).WorkspaceRemoved), "running false")
	})
}

func TestAProcessFollowsTheLinkThatItWasStartedThrough(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		first, second, person := folder(w, "r1"), folder(w, "r2"), w.Person()
		current := filepath.Join(folder(w, "app"), "current")
		w.Must(os.Symlink(first, current))
		person.Caller.Workspace = first
		linked := person.Start("web", func(req *api.StartRequest) { req.Origin = &api.Origin{Dir: current} })
		person.Start("direct")
		w.Must(os.Remove(current))
		w.Must(os.Symlink(second, current))
		w.Must(os.Remove(first))

		person.Caller.Workspace = second
		list := daemontest.Do(person, w.List, api.ListRequest{}).Processes
		w.Equal("the list", fmt.Sprint(len(list), list[0].Name, list[0].WorkspaceRemoved), "1webfalse")
		w.Equal("the restart", daemontest.Do(person, w.Restart, api.RestartRequest{Name: "web"}).Process.ID, linked.ID)
		w.Equal("its directory", w.RunOf(linked).Spec.Dir, current)
	})
}
