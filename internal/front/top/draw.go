package top

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/tend/tend/api"
)

// The styles, as parameters of SGR codes.
const (
	bold    = "1"
	faint   = "2"
	reverse = "7"
	red     = "31"
	green   = "32"
	yellow  = "33"
)

// paint makes anyone's text safe to draw on one line, in a style.
func (m *model) paint(style, text string) string {
	if text = api.OneLine(text); !m.Color || style == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (m *model) View() tea.View {
	view := tea.NewView(strings.Join(m.draw(), "\n"))
	view.AltScreen = true
	return view
}

// draw returns the screen: the budgets, the table, the selected process with its log, and the keys.
func (m *model) draw() []string {
	head := m.header()
	head = head[:min(len(head), m.height/3)]
	const fixed = 3 // the table's headings, the line about the selection, and the keys
	room := max(0, m.height-len(head)-fixed)
	tableRows := room
	if !m.log.hidden {
		tableRows = min(room, max(room/3, min(len(m.rows), room*2/3), 1))
	}
	lines := slices.Concat(head, m.table(tableRows), []string{m.selectionLine()})
	if room > tableRows {
		for _, line := range m.log.lines(room - tableRows) {
			lines = append(lines, m.paint("", line))
		}
	}
	if m.answer != "" {
		lines = append(lines, m.paint(bold, string(m.answer)))
	} else {
		lines = append(lines, m.paint(faint, "↑↓ select  s stop  r restart  k keep  a attach  f front  l log  q quit  o order: "+m.order.String()))
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return lines[:min(len(lines), m.height)]
}

func (m *model) header() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(m.notes)) {
		lines = append(lines, m.paint(red, m.notes[name]))
	}
	budgets := m.budgets()
	for _, name := range slices.Sorted(maps.Keys(budgets)) {
		b := budgets[name]
		var prefix string
		if name != "" {
			prefix = m.paint(bold, name) + "  "
		}
		lines = append(lines, fmt.Sprintf("%smemory %s %s of %s   cores %s %.1f of %.4g", prefix,
			m.bar(float64(b.UsedMemoryBytes)/float64(b.MemoryBytes)), api.FormatSize(b.UsedMemoryBytes), api.FormatSize(b.MemoryBytes),
			m.bar(b.UsedCPUs/b.CPUs), b.UsedCPUs, b.CPUs))
		queues := []string{fmt.Sprintf("budget: %d running, %d waiting", len(b.Running), len(b.Waiting))}
		if !b.Enabled {
			queues[0] = "budget: off"
		}
		for _, q := range b.Queues {
			queues = append(queues, fmt.Sprintf("queue %s: %d of %d running, %d waiting", q.Name, len(q.Running), q.Width, len(q.Waiting)))
		}
		lines = append(lines, strings.Repeat(" ", ansi.StringWidth(prefix))+m.paint("", strings.Join(queues, "   ")))
	}
	return lines
}

// budgets returns each host's budget by its name, or their sum if those would crowd out the table.
func (m *model) budgets() map[string]api.Budget {
	const most = 3
	each, sum := map[string]api.Budget{}, api.Budget{}
	for name, h := range m.hosts {
		if b := h.budget; b != nil {
			each[name] = *b
			sum.Enabled, sum.MemoryBytes, sum.CPUs = sum.Enabled || b.Enabled, sum.MemoryBytes+b.MemoryBytes, sum.CPUs+b.CPUs
			sum.UsedMemoryBytes, sum.UsedCPUs = sum.UsedMemoryBytes+b.UsedMemoryBytes, sum.UsedCPUs+b.UsedCPUs
			sum.Running, sum.Waiting = append(sum.Running, b.Running...), append(sum.Waiting, b.Waiting...)
		}
	}
	if len(each) > most {
		return map[string]api.Budget{fmt.Sprint(len(each), " hosts"): sum}
	}
	return each
}

// ending cuts text from the left, since the names of sibling hosts differ at their ends.
func ending(text string, width int) string {
	if over := ansi.StringWidth(text) - width; over > 0 {
		return ansi.TruncateLeft(text, over+1, "…")
	}
	return text
}

func (m *model) bar(share float64) string {
	const width = 12
	style := green
	if share >= 0.9 {
		style = yellow
	}
	var filled int
	if share > 0 {
		filled = int(math.Round(width * min(1, share)))
	}
	return m.paint(style, strings.Repeat("█", filled)) + m.paint(faint, strings.Repeat("░", width-filled))
}

type column struct {
	heading string
	most    int
	// leastScreen is the narrowest screen that has room for it. An optional one is left out if it is empty.
	leastScreen int
	optional    bool
	cell        func(row) (text, style string)
}

func (m *model) columns() []column {
	plain := func(text func(row) string) func(row) (string, string) {
		return func(r row) (string, string) { return text(r), "" }
	}
	used := func(text func(*api.Usage) string) func(row) (string, string) {
		return plain(func(r row) string {
			if r.Usage == nil || r.Usage.MemoryBytes == 0 {
				return ""
			}
			return text(r.Usage)
		})
	}
	return []column{
		{"HOST", 24, 0, true, plain(func(r row) string { return ending(r.host.name, 24) })},
		{"WORKSPACE", 16, 70, true, plain(func(r row) string { return strings.TrimSuffix(filepath.Base(r.Workspace), ".") })},
		{"NAME", m.width / 5, 0, false, plain(func(r row) string { return r.Name })},
		{"STATE", m.width / 4, 0, false, m.stateCell},
		{"VERDICT", 7, 0, true, func(r row) (string, string) {
			return string(r.Verdict), map[api.Verdict]string{api.VerdictPass: green, api.VerdictFail: red}[r.Verdict]
		}},
		{"CPU", 6, 0, false, used(func(u *api.Usage) string { return fmt.Sprintf("%.0f%%", u.CPUPercent) })},
		{"MEMORY", 10, 0, false, used(func(u *api.Usage) string { return api.FormatSize(u.MemoryBytes) })},
		{"TIME", 7, 90, false, plain(func(r row) string { return m.Age(r.Process) })},
		{"OWNER", 14, 110, false, plain(func(r row) string { return r.Owner })},
		{"COMMAND", m.width, 0, false, plain(func(r row) string { return cmp.Or(r.Command, r.Description, string(r.Kind)) })},
	}
}

func (m *model) stateCell(r row) (text, style string) {
	if r.Turn != nil {
		return fmt.Sprintf("pending: %s #%d", cmp.Or(r.Turn.Queue, "budget"), r.Turn.Place), yellow
	}
	return m.State(r.Process)
}

// table returns the headings and exactly n lines, with the page of rows that has the selection.
func (m *model) table(n int) []string {
	_, at := m.selection()
	first := max(0, at) / max(1, n) * n
	shown := m.rows[first:min(len(m.rows), first+n)]
	lines := make([]string, 1+n)
	for _, c := range m.columns() {
		cells, width := []string{m.paint(bold, c.heading)}, 0
		for _, r := range shown {
			text, style := c.cell(r)
			cell := ansi.Truncate(m.paint(style, text), c.most, "…")
			cells, width = append(cells, cell), max(width, ansi.StringWidth(cell))
		}
		if m.width < c.leastScreen || c.optional && width == 0 {
			continue
		}
		for i, cell := range cells {
			lines[i] += "  " + cell + strings.Repeat(" ", max(width, len(c.heading))-ansi.StringWidth(cell))
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	if i := 1 + at - first; at >= 0 && n > 0 {
		lines[i] = m.paint(reverse, ">"+strings.TrimPrefix(ansi.Strip(lines[i]), " "))
	} else if len(m.rows) == 0 && n > 0 {
		lines[1] = m.paint(faint, "  No processes.")
	}
	return lines
}

// selectionLine is the rule above the log. It has what doesn't fit in a row.
func (m *model) selectionLine() string {
	var title string
	if r, at := m.selection(); at >= 0 {
		state, _ := m.State(r.Process)
		title = fmt.Sprintf(" %d/%d %s: %s", at+1, len(m.rows), r.Name, state)
		if u := r.Usage; u != nil {
			title += fmt.Sprintf(", %.1fs of CPU, %s at the peak", u.CPUTime.Std().Seconds(), api.FormatSize(u.PeakMemoryBytes))
		}
		title = m.paint(bold, title+" ")
	}
	return m.paint(faint, "──") + title + m.paint(faint, strings.Repeat("─", max(0, m.width-2-ansi.StringWidth(title))))
}
