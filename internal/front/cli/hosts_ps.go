package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/fleet"
)

// ps lists the processes of every host. For a person, those of the hosts that
// have answered are printed without waiting for a slow one.
func (s *span) ps(ctx context.Context, request api.ListRequest) (err error) {
	lists := map[string]api.ListResult{}
	answered, live, elsewhere := 0, 0, 0
	flush := func() {
		if !s.app.json {
			err = cmp.Or(err, s.printTable(lists))
			clear(lists)
		}
	}
	fleet.Ask(ctx, s.fleet, fleet.Question[api.ListResult]{
		Ask: func(ctx context.Context, m *fleet.Member) (api.ListResult, error) { return m.Client.List(ctx, request) },
		Answer: func(m *fleet.Member, list api.ListResult) {
			lists[m.Name] = list
			answered, live, elsewhere = answered+1, live+len(list.Processes), elsewhere+list.Elsewhere
		},
		Notice: s.notice,
		Lull:   flush,
	})
	switch flush(); {
	case err != nil || ctx.Err() != nil:
		return err
	case s.app.json:
		return s.app.printJSON(withHosts(lists))
	case live == 0 && answered > 0:
		err = s.app.printf("No processes on %s.", count(answered, "host", "hosts"))
	}
	if err != nil || elsewhere == 0 || s.app.everywhere {
		return err
	}
	return s.app.printf("%d running in other workspaces; add --everywhere.", elsewhere)
}

type processOnHost struct {
	Host string `json:"host"`
	api.Process
}

func withHosts(lists map[string]api.ListResult) []processOnHost {
	all := []processOnHost{}
	for _, host := range slices.Sorted(maps.Keys(lists)) {
		for _, p := range lists[host].Processes {
			all = append(all, processOnHost{host, p})
		}
	}
	return all
}

func (s *span) printTable(lists map[string]api.ListResult) error {
	var processes []api.Process
	column := []string{s.app.paint(bold, "HOST")}
	for _, p := range withHosts(lists) {
		processes, column = append(processes, p.Process), append(column, s.app.paint(plain, p.Host))
	}
	if len(processes) == 0 {
		return nil
	}
	t := processTable(s.app, processes)
	for i, host := range column {
		t.rows[i] = slices.Insert(t.rows[i], 0, host)
	}
	if err := t.printFitted(); err != nil {
		return err
	}
	return printCauses(s.app, processes)
}
