package top

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// host is one feed. Only the model touches its processes and budget.
type host struct {
	name      string
	client    *tend.Client
	processes map[string]api.Process
	budget    *api.Budget
}

type row struct {
	host *host
	api.Process
}

type rowKey struct {
	host *host
	id   string
}

func (r row) key() rowKey { return rowKey{r.host, r.ID} }

// order is what the running processes are sorted by.
type order int

const (
	byAge order = iota
	byCPU
	byMemory
	orders
)

func (o order) String() string { return [...]string{"age", "cpu", "memory"}[o] }

type model struct {
	Options
	ctx  context.Context
	send func(tea.Msg)

	width, height int
	hosts         map[string]*host
	notes         map[string]string
	rows          []row
	order         order
	// selected stays as it is when its row goes, so that a second press of a key can't hit the next row.
	selected rowKey
	log      logPane
	answer   answer
}

func newModel(ctx context.Context, options Options, send func(tea.Msg)) *model {
	return &model{Options: options, ctx: ctx, send: send, width: 80, height: 24, hosts: map[string]*host{}, notes: map[string]string{}}
}

func (*model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		m.answer = ""
		cmd = m.press(msg.String())
	case hostChanged:
		m.apply(msg.host, msg.change)
	case budgetChanged:
		msg.host.budget = &msg.budget
	case hostLeft:
		maps.DeleteFunc(m.hosts, func(_ string, h *host) bool { return h == msg.host })
		m.sort()
	case hostNote:
		if m.notes[msg.host] = msg.text; msg.text == "" {
			delete(m.notes, msg.host)
		}
	case logText:
		m.log.add(msg)
	case answer:
		m.answer = msg
	}
	selected, _ := m.selection()
	m.log.show(m.ctx, selected, m.send)
	return m, cmd
}

func (m *model) apply(h *host, change api.Change) {
	if change.Reset {
		h.processes, m.hosts[h.name] = map[string]api.Process{}, h
		delete(m.notes, h.name)
	}
	for _, p := range change.Processes {
		h.processes[p.ID] = p
	}
	for _, id := range change.Removed {
		delete(h.processes, id)
	}
	if m.sort(); m.selected == (rowKey{}) && len(m.rows) > 0 {
		m.selected = m.rows[0].key()
	}
}

// sort puts what runs first, then what waits, in its order, then what has ended, newest first.
func (m *model) sort() {
	m.rows = m.rows[:0]
	for _, h := range m.hosts {
		for _, p := range h.processes {
			m.rows = append(m.rows, row{h, p})
		}
	}
	rank := func(r row) (group int, within float64) {
		usage := *cmp.Or(r.Usage, &api.Usage{})
		switch {
		case r.EndedAt != nil:
			return 2, -float64(r.EndedAt.UnixMilli())
		case r.State == api.Pending:
			return 1, float64(cmp.Or(r.Turn, &api.Turn{}).Place)
		default:
			return 0, [...]float64{byAge: 0, byCPU: -usage.CPUPercent, byMemory: -float64(usage.MemoryBytes)}[m.order]
		}
	}
	slices.SortFunc(m.rows, func(a, b row) int {
		groupA, withinA := rank(a)
		groupB, withinB := rank(b)
		return cmp.Or(cmp.Compare(groupA, groupB), cmp.Compare(withinA, withinB), a.StartedAt.Compare(b.StartedAt),
			cmp.Compare(a.host.name, b.host.name), cmp.Compare(a.ID, b.ID))
	})
}

// selection returns the selected row and its index, or -1 if it has gone.
func (m *model) selection() (row, int) {
	i := slices.IndexFunc(m.rows, func(r row) bool { return r.key() == m.selected })
	if i < 0 {
		return row{}, -1
	}
	return m.rows[i], i
}

func (m *model) press(key string) tea.Cmd {
	selected, at := m.selection()
	page := max(1, m.height/2)
	moves := map[string]int{"up": -1, "down": 1, "pgup": -page, "pgdown": page, "home": -len(m.rows), "end": len(m.rows)}
	switch {
	case key == "q", key == "ctrl+c", key == "esc":
		return tea.Quit
	case key == "l":
		m.log.hidden = !m.log.hidden
	case key == "o":
		m.order = (m.order + 1) % orders
		m.sort()
	case moves[key] != 0 && len(m.rows) > 0:
		m.selected = m.rows[max(0, min(at+moves[key], len(m.rows)-1))].key()
	case at >= 0:
		return m.act(key, selected)
	}
	return nil
}

// act does what a key stands for to a process, by its id.
func (m *model) act(key string, r row) tea.Cmd {
	client := r.host.client
	switch key {
	case "s":
		return m.attempt(r, "stopping", "stopped", func() error {
			res, err := client.Stop(m.ctx, api.StopRequest{Names: []string{r.ID}})
			if err == nil && slices.ContainsFunc(res.Stopped, func(o api.Outcome) bool { return !o.Gone }) {
				return fmt.Errorf("%q could not be stopped entirely; tend show %s says what is left", r.Name, r.ID)
			}
			return err
		})
	case "r":
		return m.attempt(r, "restarting", "restarted", func() error { return errorOf(client.Restart(m.ctx, api.RestartRequest{Name: r.ID})) })
	case "k":
		return m.attempt(r, "keeping", "kept", func() error { return errorOf(client.Keep(m.ctx, r.ID)) })
	case "f":
		return m.attempt(r, "moving", "moved to the front:", func() error { return errorOf(tend.Budget{Client: client}.MoveToFront(m.ctx, r.ID)) })
	case "a", "enter":
		if r.Kind != api.KindTerminal || r.State.Ended() {
			m.answer = answer(fmt.Sprintf("%q has no live terminal to attach to", r.Name))
			return nil
		}
		return tea.ExecProcess(m.Attach(r.host.name, r.ID), func(err error) tea.Msg {
			if err != nil {
				return answer(fmt.Sprintf("tend attach of %q ended with %v", r.Name, err))
			}
			return answer("")
		})
	}
	return nil
}

func (m *model) attempt(r row, doing, done string, call func() error) tea.Cmd {
	m.answer = answer(fmt.Sprintf("%s %q", doing, r.Name))
	return func() tea.Msg {
		if err := call(); err != nil {
			return answer(err.Error())
		}
		return answer(fmt.Sprintf("%s %q", done, r.Name))
	}
}

func errorOf[T any](_ T, err error) error { return err }
