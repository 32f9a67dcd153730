package top

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/tend/tend/api"
)

func fed(t *testing.T, hosts map[string][]api.Process) *model {
	m := newModel(t.Context(), Options{
		State: func(p api.Process) (string, string) { return string(p.State), green },
		Age:   func(api.Process) string { return "5s" },
	}, nil)
	for name, processes := range hosts {
		h := &host{name: name}
		m.Update(hostChanged{h, api.Change{Reset: true, Processes: processes}})
		m.Update(budgetChanged{h, api.Budget{Enabled: true, MemoryBytes: 1 << 30, UsedMemoryBytes: 2 << 30, CPUs: 4}})
	}
	return m
}

func TestItFitsAnyScreenAndDrawsNobodysEscapeCodes(t *testing.T) {
	var processes []api.Process
	for i := range 40 {
		processes = append(processes, api.Process{ID: fmt.Sprint(i), Name: "名前\x1b[2J\n", State: api.Running, Command: strings.Repeat("x", 300)})
	}
	m := fed(t, map[string][]api.Process{"": processes})
	m.Update(logText{text: "a\x1b]0;title\a\r\nb"})
	m.press("end")
	for _, width := range []int{0, 1, 20, 80, 200} {
		for height := range 30 {
			m.Update(tea.WindowSizeMsg{Width: width, Height: height})
			lines := m.draw()
			for _, line := range lines {
				if ansi.StringWidth(line) > width || strings.ContainsAny(line, "\x1b\n\r\a") {
					t.Fatalf("at %d by %d: %q", width, height, line)
				}
			}
			if len(lines) != height || width >= 20 && height >= 6 && !strings.Contains(strings.Join(lines, "\n"), "\n> ") {
				t.Fatalf("at %d by %d:\n%s", width, height, strings.Join(lines, "\n"))
			}
		}
	}
}

func TestHostsVerdictsAndPlacesAreShown(t *testing.T) {
	m := fed(t, map[string][]api.Process{
		"ssh://a": {{ID: "1", Name: "tsc", State: api.Running, Verdict: api.VerdictFail, Usage: &api.Usage{CPUPercent: 36, MemoryBytes: 5 << 20}}},
		"ssh://b": {{ID: "1", Name: "tests", State: api.Pending, Turn: &api.Turn{Queue: "db", Place: 2}}},
	})
	screen := func() string { return strings.Join(strings.Fields(strings.Join(m.draw(), " ")), " ") }
	for _, want := range []string{"ssh://a tsc running fail 36% 5 MiB", "ssh://b tests pending: db #2", "2 GiB of 1 GiB"} {
		if !strings.Contains(screen(), want) {
			t.Errorf("%q is not in %q", want, screen())
		}
	}
	m.Update(hostLeft{m.hosts["ssh://b"]})
	m.Update(hostNote{"ssh://b", "ssh://b is down"})
	if strings.Contains(screen(), "tests") || !strings.Contains(screen(), "ssh://b is down") {
		t.Errorf("after the host has gone: %q", screen())
	}
}

func TestManyHostsAreSummedAndToldApart(t *testing.T) {
	hosts := map[string][]api.Process{}
	for i := range 5 {
		hosts[fmt.Sprint("k8s://agents/agent-7d9f8c6b5-x2x4", i)] = []api.Process{{ID: "1", Name: "web"}}
	}
	screen := strings.Join(fed(t, hosts).draw(), "\n")
	for _, want := range []string{"5 hosts  memory", "10 GiB of 5 GiB", "-x2x40  web", "-x2x44  web"} {
		if !strings.Contains(screen, want) {
			t.Errorf("%q is not in\n%s", want, screen)
		}
	}
}

func TestAKeyNeverHitsTheRowThatTookTheSelectedOnesPlace(t *testing.T) {
	m := fed(t, map[string][]api.Process{"": {{ID: "1"}, {ID: "2"}}})
	if m.press("s") == nil {
		t.Fatal("the first press did nothing")
	}
	m.Update(hostChanged{m.hosts[""], api.Change{Removed: []string{"1"}}})
	if m.press("s") != nil {
		t.Error("the second press stops another process")
	}
}
