//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// The store is as a power cut left it under the first release; see record.sh beside it.
// If this fails, write a migration: neither the store nor these facts may change.
func TestAVersion1StoreOpens(t *testing.T) {
	r := newRig(t)
	dump, err := os.ReadFile(filepath.Join(testenv.Root(), "internal", "daemon", "store", "testdata", "v1.sql"))
	r.check(err)
	r.editStore(strings.ReplaceAll(string(dump), "/srv/shop", r.work))
	r.configure("limits.ended_age = '36500d'\n")
	r.write(filepath.Join(r.work, "tend.toml"), "[processes.slow]\ncommand = 'cat'\n")
	r.write(r.path("agent-manifest.json"), `{"manifest_version": 1, "agents": [{"id": "asker", "command": "cat"}]}`)
	same := func(what string, got []string, want ...string) {
		t.Helper()
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", what, got, want)
		}
	}

	list, err := r.List(r.ctx(), api.ListRequest{All: true, Everywhere: true})
	r.check(err)
	var got []string
	for _, p := range list.Processes {
		got = append(got, strings.TrimSpace(fmt.Sprint(p.Name, " ", p.Kind, " ", p.Owner, " ", p.Lifetime, " ", p.State, " ", p.Exit)))
		if p.StartedAt.IsZero() || p.EndedAt == nil || p.EndedAt.IsZero() {
			t.Errorf("%s ran from %v to %v", p.Name, p.StartedAt, p.EndedAt)
		}
	}
	same("the processes", got,
		"exited command codex keep exited code 3", "stopped command ada keep stopped requested by ada, SIGINT",
		"terminal terminal ada keep lost", "backoff command ada keep exited code 1", "web command ada keep lost", "slow command ada keep lost",
		"pending command ada keep lost", "asker agent ada keep lost", "leased command claude lease exited code 5")
	leased := r.show("leased")
	monitor := leased.Monitors[0]
	same("the labels", []string{r.show("exited").Capability, leased.Description, fmt.Sprint(r.show("web").Metadata["project"]), fmt.Sprint(monitor.Filter, monitor.Total)},
		"build", "a job", filepath.Join(r.work, "Procfile"), "ERROR1")

	got = nil
	for event, err := range r.Events(r.ctx(), api.EventsRequest{}) {
		if r.check(err); event.Name == "backoff" {
			got = append(got, fmt.Sprint(event.Type, " ", event.Exit))
		}
	}
	same("one process's events", got, "started <nil>", "crashed code 1", "exited code 1")

	inbox, err := r.Notifications(r.ctx())
	r.check(err)
	got = nil
	for _, n := range inbox.Notifications {
		got = append(got, fmt.Sprint(n.ID, " ", n.Tool, " ", n.Answer, " ", n.Pending))
	}
	for _, answer := range inbox.Remembered {
		got = append(got, fmt.Sprint(answer.Agent, " ", answer.Tool, " ", answer.Answer))
	}
	same("the notifications", got, "n1 delete allow false", "n2 send  false", "asker delete allow")

	ui, err := r.OpenUI(r.ctx(), api.UIRequest{PageOrigin: "http://localhost:5173"})
	if r.check(err); !strings.Contains(string(dump), `"`+ui.Token+`"`) {
		t.Error("a page's token has changed")
	}
	if flag, err := r.Interrupt(r.ctx(), api.InterruptRequest{Action: api.InterruptStatus}); err != nil || !flag.Held {
		t.Errorf("the queued-message flag is %+v, %v", flag, err)
	}

	// Another project is kept off the stored ports.
	other := *r
	other.work = t.TempDir()
	other.write(filepath.Join(other.work, "Procfile"), "web: cat\n")
	plan, err := other.client(tend.Options{}).PlanUp(r.ctx(), api.ProjectRequest{})
	if r.check(err); slices.Contains([]string{"", "5000", "5100"}, plan.Processes[0].Env["PORT"]) {
		t.Errorf("another project is given the port %q", plan.Processes[0].Env["PORT"])
	}

	// A restart has the stored command, environment and terminal.
	for name, output := range map[string]string{"exited": "hello world\n", "terminal": "up\r\n"} {
		_, err := r.Restart(r.ctx(), api.RestartRequest{Name: name})
		r.check(err)
		r.awaitText(name, output)
	}

	// The agent's next session inherits the lease, once the last has had its time to come back.
	testenv.Eventually(t, "the lease is taken over", func() bool {
		heir, err := r.As("claude").OpenLease(r.ctx(), api.LeaseRequest{Agent: true})
		r.check(err)
		defer heir.Close()
		res, err := heir.List(r.ctx(), api.ListRequest{})
		r.check(err)
		got = nil
		for _, event := range res.Events {
			got = append(got, fmt.Sprint(event.Name, " ", event.Type, " ", event.Lines))
		}
		return len(got) > 0
	})
	same("the events still to be told", got, "leased match [{3 ERROR}]", "leased exited []")
}
