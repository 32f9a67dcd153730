package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/fleet"
)

type outcomeOnHost struct {
	Host string `json:"host"`
	api.Outcome
}

// stopping is one "tend stop" on several hosts.
type stopping struct {
	*span
	// mu guards the span, the output and the fields below.
	mu       sync.Mutex
	found    map[string]bool
	outcomes []outcomeOnHost
}

// stop stops what is selected on every host. A name need be on only one of them. The
// timeout bounds the reaching of a host, and not the grace time of what is stopped there.
func (s *span) stop(ctx context.Context, request api.StopRequest, names []string) error {
	request.Everywhere = s.app.everywhere
	st := &stopping{span: s, found: map[string]bool{}}
	var stops sync.WaitGroup
	fleet.Ask(ctx, s.fleet, fleet.Question[api.ListResult]{
		Ask: func(ctx context.Context, m *fleet.Member) (api.ListResult, error) {
			return m.Client.List(ctx, api.ListRequest{All: len(names) > 0, Everywhere: request.Everywhere})
		},
		Answer: func(m *fleet.Member, list api.ListResult) {
			stops.Go(func() {
				request := request
				var result api.StopResult
				var err error
				if request.Names, err = st.idsIn(list.Processes, names); err == nil && (len(names) == 0 || len(request.Names) > 0) {
					result, err = m.Client.Stop(ctx, request)
				}
				if ctx.Err() == nil {
					st.record(m.Name, result, err)
				}
			})
		},
		Notice: func(n fleet.Notice) {
			st.mu.Lock()
			defer st.mu.Unlock()
			s.notice(n)
		},
	})
	if stops.Wait(); ctx.Err() != nil {
		return ctx.Err()
	}
	return st.finish(names)
}

// idsIn returns the ids of those names that one host has.
func (st *stopping) idsIn(processes []api.Process, names []string) (ids []string, _ error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, name := range names {
		if !slices.ContainsFunc(processes, func(p api.Process) bool { return p.Name == name || p.ID == name }) {
			continue
		}
		st.found[name] = true
		id, err := idOf(name, processes)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// record prints what one host did, as soon as it has.
func (st *stopping) record(host string, result api.StopResult, err error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, outcome := range result.Stopped {
		st.outcomes = append(st.outcomes, outcomeOnHost{host, outcome})
		if !st.app.json {
			_ = st.app.printf("%s  %s", host, describe(outcome.Process)) // the other hosts are stopped all the same
		}
	}
	for _, note := range result.Notes {
		st.app.notef("%s: %s", host, note)
	}
	if err = cmp.Or(err, stopFailure(result)); err != nil {
		st.notice(fleet.Notice{Host: host, Kind: fleet.Down, Text: host + ": " + err.Error()})
	}
}

func (st *stopping) finish(names []string) (err error) {
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return st.found[name] })
	if st.app.json {
		slices.SortStableFunc(st.outcomes, func(a, b outcomeOnHost) int { return strings.Compare(a.Host, b.Host) })
		err = st.app.printJSON(orEmpty(st.outcomes))
	} else if len(st.outcomes) == 0 && len(missing) == 0 && !st.incomplete {
		st.app.notef("nothing to stop")
	}
	if len(missing) > 0 {
		return fmt.Errorf("no host that answered has a process named %q; see tend ps --all --everywhere", missing[0])
	}
	return err
}
