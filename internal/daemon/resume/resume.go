// Package resume brings back the servers that a reboot or a stop of the daemon ended.
package resume

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/project"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
)

// The store holds the life of the keeper under which servers were last resumed by the setting.
const storeScope, storeKey = "resume", "keeper"

// Resumer knows which processes are servers, and how they ended.
type Resumer struct {
	service *service.Service
	r       *registry.Registry
	// choosing is held from a choice of servers until their restarts, so that none is restarted twice.
	choosing sync.Mutex
}

// New returns the resumer of a service whose registry has yet to recover.
func New(s *service.Service) *Resumer {
	s.Registry.AddObserver(registry.Observer{Changed: noteFacts, Ended: noteForeground})
	// A power cut gives no warning, and a server may open its port without a word. It does work to get there, and so is sampled.
	s.Usage.Follow(observe.Follower{
		Awake:  func(*registry.View) bool { return false },
		Period: func(_ *registry.View, _ *registry.Process, period time.Duration) time.Duration { return period },
		Sampled: func() {
			if registry.Get(s.Registry, anyUndecided) {
				s.Ports.Refresh()
			}
		},
	})
	return &Resumer{service: s, r: s.Registry}
}

// Resume restarts the servers, each of which then waits for what it depends on.
func (rs *Resumer) Resume(ctx context.Context, c api.Caller, req api.ResumeRequest) (api.ResumeResult, error) {
	return rs.resume(ctx, c, req, func(v *registry.View, p *registry.Process) bool {
		return p.Workspace == c.Workspace || req.Everywhere && rs.service.Leases.Reaches(v, c, p)
	})
}

func (rs *Resumer) resume(ctx context.Context, c api.Caller, req api.ResumeRequest, inScope func(*registry.View, *registry.Process) bool) (api.ResumeResult, error) {
	res := api.ResumeResult{Results: []api.Result{}}
	began, id := time.Now().Add(-c.Elapsed), cmp.Or(c.Request, rand.Text())
	requestFor := func(p *registry.Process) string { return id + "/" + p.ID }
	// A second call with a process's request restarts nothing, and waits for the run of the first.
	restart := func(p *registry.Process, wait api.Duration) (api.Result, error) {
		c.Request, c.Elapsed = requestFor(p), time.Since(began)
		return rs.service.Restart(ctx, c, api.RestartRequest{Name: p.ID, Wait: wait})
	}

	rs.choosing.Lock()
	var servers []*registry.Process
	rs.r.View(func(v *registry.View) {
		servers, res.Notes = choose(v, c.Workspace, v.Where(func(p *registry.Process) bool {
			return inScope(v, p) && (wasInterrupted(v, p) || len(v.Retried(requestFor(p))) > 0)
		}))
	})
	servers = slices.DeleteFunc(servers, func(p *registry.Process) bool {
		_, err := os.Stat(p.Cwd)
		if os.IsNotExist(err) {
			res.Notes = append(res.Notes, fmt.Sprintf("%s is left, since its directory is gone; tend prune forgets it", service.NameFrom(c.Workspace, p)))
		}
		return os.IsNotExist(err)
	})
	for _, p := range servers {
		var result api.Result
		var err error
		if !req.DryRun {
			result, err = restart(p, 0)
		}
		if req.DryRun || err != nil {
			result.Process = rs.r.Describe(p, c.Lease)
		}
		if err != nil {
			result.Outcome, result.Notes = api.StartFailed, []string{fmt.Sprintf("%s was not resumed: %v", service.NameFrom(c.Workspace, p), err)}
		}
		res.Results = append(res.Results, result)
	}
	rs.choosing.Unlock()

	var unawaited []*api.Result
	for i, p := range servers {
		if req.DryRun || req.Wait == 0 || res.Results[i].Outcome == api.StartFailed {
			continue
		}
		result, err := restart(p, req.Wait)
		if ctx.Err() != nil {
			return res, ctx.Err()
		} else if err != nil {
			result = api.Result{Report: api.Report{Process: rs.r.Describe(p, c.Lease), Notes: []string{err.Error()}}, Outcome: api.StartFailed}
		}
		if res.Results[i] = result; err == nil && p.Ready.IsZero() {
			unawaited = append(unawaited, &res.Results[i])
		}
	}
	return res, project.CatchEarlyEnds(ctx, rs.service, unawaited, req.Wait)
}

// AtStart resumes the kept servers of every workspace, if the settings say so. It does that once
// in a keeper's life. Any other server was to end with its agent or terminal, and nobody is here to take it on.
func (rs *Resumer) AtStart() {
	if !rs.r.Settings.Resume {
		return
	}
	var done string
	life := rs.r.Keeper.Hello().Life
	if _, err := rs.r.Store.Get(storeScope, storeKey, &done); err == nil && done == life {
		return
	}
	res, _ := rs.resume(rs.r.Context(), api.Caller{Owner: "tend"}, api.ResumeRequest{}, func(_ *registry.View, p *registry.Process) bool { return p.Keep }) // it fails only in a wait
	for _, result := range slices.DeleteFunc(res.Results, func(r api.Result) bool { return r.Outcome != api.StartFailed }) {
		slog.Error("cannot resume a server", "name", result.Process.Name, "notes", result.Notes)
	}
	if err := rs.r.Store.Put(storeScope, storeKey, life); err != nil {
		slog.Error("cannot note that the servers were resumed", "error", err)
	}
}

// AtShutdown notes what only this moment can tell: who listens on a port, and whom the system has just ended.
func (rs *Resumer) AtShutdown() {
	rs.service.Ports.Refresh()
	rs.r.Update(func(tx *registry.Tx) {
		for _, p := range tx.Where(justTerminated) {
			facts.Of(tx.View, p).Shutdown = true
			tx.Save(p)
		}
	})
}
