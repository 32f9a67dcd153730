package daemon

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent"
)

// installs runs the installs that no caller waits for, so that a page can be reloaded meanwhile.
type installs struct {
	manager *agent.Manager
	life    context.Context

	mu      sync.Mutex
	last    map[string]api.InstallProgress
	cancels map[string]context.CancelCauseFunc // of those under way
}

func mountInstalls(s *Server, m *agent.Manager) {
	in := &installs{manager: m, life: s.Service.Registry.Context(), last: map[string]api.InstallProgress{}, cancels: map[string]context.CancelCauseFunc{}}
	Handle(s, api.InstallBegin, in.begin)
	Handle(s, api.InstallCancel, in.cancel)
	Handle(s, api.InstallList, in.list)
}

// begin joins an install that is under way, so that a repeated call is harmless.
func (in *installs) begin(ctx context.Context, c api.Caller, req api.AgentTarget) (api.Empty, error) {
	if _, err := in.manager.Show(ctx, c, req); err != nil {
		return api.Empty{}, err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.cancels[req.ID] == nil {
		var detached context.Context
		detached, in.cancels[req.ID] = context.WithCancelCause(in.life)
		in.last[req.ID] = api.InstallProgress{Stage: api.InstallDownloading}
		go in.run(detached, c, req.ID)
	}
	return api.Empty{}, nil
}

func (in *installs) run(ctx context.Context, c api.Caller, id string) {
	// The last step tells of a failure.
	_ = in.manager.Install(ctx, c, api.AgentInstallRequest{ID: id}, func(step api.InstallProgress) error {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.last[id] = step
		if step.Stage == api.InstallDone || step.Stage == api.InstallFailed {
			in.cancels[id](nil)
			delete(in.cancels, id)
		}
		return nil
	})
}

func (in *installs) cancel(_ context.Context, _ api.Caller, req api.AgentTarget) (api.Empty, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch cancel := in.cancels[req.ID]; {
	case cancel == nil:
		return api.Empty{}, api.Errorf(api.NotFound, "tend is not installing %q in the background; if a tend agent install is running, interrupt that", req.ID)
	case in.last[req.ID].Stage == api.InstallReplacing:
		return api.Empty{}, api.Errorf(api.Conflict, "the files of %q are being replaced, which can't be cancelled; wait for that to end", req.ID)
	default:
		cancel(errors.New("it was cancelled"))
		return api.Empty{}, nil
	}
}

func (in *installs) list(context.Context, api.Caller, api.Empty) (api.InstallListResult, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return api.InstallListResult{Installs: maps.Clone(in.last)}, nil
}
