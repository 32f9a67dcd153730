//go:build unix

package client_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// inProject returns a person and an agent who work in a folder with the given files.
func inProject(t *testing.T, files map[string]string) (person *tend.Client, agent *tend.Lease) {
	t.Helper()
	o := options(t)
	o.Origin = ok(tend.LocalOrigin())
	o.Origin.Dir = o.Workspace
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(o.Workspace, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	person = connect(t, o)
	agent = ok(person.As("agent").OpenLease(t.Context(), api.LeaseRequest{Agent: true}))
	t.Cleanup(func() { agent.Close() })
	return person, agent
}

func declared(name string) api.StartRequest {
	return api.StartRequest{Spec: api.Spec{Name: name}, Wait: long}
}

func TestAnAgentGetsThePersonsDeclaredProcess(t *testing.T) {
	ctx := t.Context()
	person, agent := inProject(t, map[string]string{
		"Procfile":     "web: echo production; cat",
		"Procfile.dev": "web: echo sleeper $WHO; cat\nworker: echo worker $WHO $EXTRA; cat",
		"dev.env":      "WHO=dev\nDB_PASSWORD=sleeper", // which is masked in web's command
	})
	request := api.ProjectRequest{File: "Procfile.dev", EnvFiles: []string{"dev.env"}, Names: []string{"web"}}
	theirs := ok(person.Up(ctx, api.UpRequest{ProjectRequest: request})).Results[0].Process

	web := ok(agent.Start(ctx, declared("web")))
	if !web.Reused || web.Process.ID != theirs.ID || len(web.Notes) > 0 {
		t.Errorf("the agent got %+v, and the person has %+v", web, theirs)
	}

	// It follows the person's choice of files, and its own arguments are laid over them.
	start := declared("worker")
	start.Env, start.Ready.Pattern = map[string]string{"EXTRA": "mine"}, "worker"
	if worker := ok(agent.Start(ctx, start)); !worker.Process.Ready || !strings.Contains(worker.Output.Text, "worker dev mine") {
		t.Errorf("got %+v, %+v", worker.Process, worker.Output)
	}

	agent.Close()
	testenv.Eventually(t, "the agent's own process has ended", func() bool { return ok(person.Show(ctx, "worker")).State.Ended() })
	if state := ok(person.Show(ctx, "web")).State; state != api.Running {
		t.Errorf("the person's process is %s", state)
	}
}

const chain = `
[processes]
db = { command = "echo up; cat", ready_pattern = "up" }
api = { command = "echo up; cat", ready_pattern = "up", depends_on = "db" }
web = { command = "echo up; cat", ready_pattern = "up", depends_on = "api" }
`

func TestStartsAtOnceShareOneCopy(t *testing.T) {
	person, agent := inProject(t, map[string]string{"tend.toml": chain})
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() { ok(person.Up(t.Context(), api.UpRequest{Wait: long})) })
		starts.Go(func() {
			if web := ok(agent.Start(t.Context(), declared("web"))).Process; !web.Ready {
				t.Errorf("web is %s, and not ready", web.State)
			}
		})
	}
	starts.Wait()
	if all := ok(person.List(t.Context(), api.ListRequest{All: true})).Processes; len(all) != 3 {
		t.Errorf("%d processes were started", len(all))
	}
}

func TestDownKeepsItsOrderAcrossACrash(t *testing.T) {
	ctx := t.Context()
	person, _ := inProject(t, map[string]string{"tend.toml": chain})
	ok(person.Up(ctx, api.UpRequest{Wait: long}))
	ok(person.Restart(ctx, api.RestartRequest{Name: "db", Wait: long}))
	killDaemon(t, person)
	if err := os.Remove(filepath.Join(person.Workspace(), "tend.toml")); err != nil {
		t.Fatal(err)
	}
	var order []string
	for _, outcome := range ok(person.Down(ctx, api.DownRequest{})).Stopped {
		order = append(order, outcome.Name)
	}
	if !slices.Equal(order, []string{"web", "api", "db"}) {
		t.Errorf("stopped %v", order)
	}
}

func TestAnEventWakesEachSessionOnce(t *testing.T) {
	ctx := t.Context()
	person, agent := inProject(t, nil)
	wake := func(session string) (names []string) {
		for _, event := range ok(person.Wake(ctx, api.WakeRequest{Session: session})).Events {
			names = append(names, event.Name)
		}
		return names
	}
	ok(agent.Start(ctx, run("job", "read line; exit 3")))

	// Of two waits of one session, the later ends the earlier, and alone is woken.
	woken := make(chan []string)
	for range 2 {
		go func() { woken <- wake("a") }()
	}
	if names := <-woken; names != nil {
		t.Fatalf("the replaced wait was woken for %v", names)
	}
	ok(person.Input(ctx, api.InputRequest{Name: "job", Text: new("go")}))
	if names := <-woken; !slices.Equal(names, []string{"job"}) {
		t.Fatalf("woken for %v", names)
	}

	if again, other := wake("a"), wake("b"); again != nil || len(other) != 1 {
		t.Errorf("the same session was woken for %v, and another for %v", again, other)
	}
	list := ok(agent.List(ctx, api.ListRequest{}))
	agent.Ack(list.Delivery)
	ok(agent.List(ctx, api.ListRequest{}))
	if late := wake("c"); len(list.Events) != 1 || late != nil {
		t.Errorf("the agent was told of %v, and then a session was woken for %v", list.Events, late)
	}
}
