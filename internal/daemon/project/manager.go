package project

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/sys/tree"
)

const claimScope = "ports"

// Manager starts and stops projects' processes in a registry, and keeps their ports.
type Manager struct {
	Service *service.Service
	Store   *store.Store

	// starting is held from a look at what is live until the starts that rest on it.
	starting sync.Mutex
}

// originOf returns the directory and environment that the caller's commands start from.
func originOf(c api.Caller, origin *api.Origin) Options {
	if origin == nil {
		return Options{Dir: c.Workspace, Lookup: os.LookupEnv}
	}
	env := origin.Environ.Map()
	return Options{Dir: origin.Dir, Lookup: func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	}}
}

// locate returns the path of a request's project file, the same however its folder is spelled.
func locate(file, dir, workspace string) (string, error) {
	if file == "" {
		return Find(dir, workspace)
	}
	path := resolve(dir, file)
	if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(folder, filepath.Base(path))
	}
	return path, nil
}

// read turns a request into a plan.
func read(c api.Caller, req api.ProjectRequest) (*Plan, error) {
	options := originOf(c, req.Origin)
	options.Names, options.EnvFiles = req.Names, req.EnvFiles
	path, err := locate(req.File, options.Dir, c.Workspace)
	if err != nil {
		return nil, api.Errorf(api.NotFound, `%v; write a Procfile with lines such as "web: npm run dev", or name a file with -f`, err)
	}
	p, err := Load(path)
	if err != nil {
		return nil, api.WithKind(api.Failure, err)
	}
	plan, err := p.Plan(options)
	return plan, api.WithKind(api.Failure, err)
}

// fileOf returns the project file that a process was started from, or "".
func fileOf(p api.Process) string {
	file, _ := p.Metadata[api.MetadataProject].(string)
	return file
}

// isFrom reports whether a process was started from a project file in the folder of file.
func isFrom(p api.Process, file string) bool {
	return fileOf(p) != "" && filepath.Dir(fileOf(p)) == filepath.Dir(file)
}

// live returns the processes of every workspace that have not ended.
func (m *Manager) live(ctx context.Context) ([]api.Process, error) {
	list, err := m.Service.List(ctx, api.Caller{}, api.ListRequest{Everywhere: true})
	return slices.DeleteFunc(list.Processes, func(p api.Process) bool { return p.State.Ended() }), err
}

func (m *Manager) claims(live []api.Process) ([]Claim, error) {
	var claims []Claim
	err := m.Store.Each(claimScope, func(_ string, value json.RawMessage) error {
		var claim Claim
		err := json.Unmarshal(value, &claim)
		claim.Live = slices.ContainsFunc(live, func(p api.Process) bool { return p.Workspace == claim.Workspace && isFrom(p, claim.File) })
		claims = append(claims, claim)
		return err
	})
	return claims, err
}

// settle gives a plan its ports, and returns its specs. It stores nothing.
func (m *Manager) settle(c api.Caller, plan *Plan, forced int, live []api.Process) (Grant, []api.Spec, error) {
	claims, err := m.claims(live)
	if err != nil {
		return Grant{}, nil, err
	}
	var listening []int
	listeners, _ := tree.Listeners() // where they cannot be listed, claims alone keep projects apart
	for _, l := range listeners {
		listening = append(listening, l.Port)
	}
	grant, err := Settle(Claim{
		Workspace: c.Workspace, File: plan.project.Path, EnvFiles: plan.envFiles,
		Range: Range{Count: len(plan.project.Processes)}, Asked: plan.Port, Used: time.Now(),
	}, forced, claims, listening)
	if err != nil {
		return grant, nil, api.Errorf(api.Conflict, "%v", err)
	}
	specs, err := plan.Specs(grant.Claim.Base)
	for _, spec := range specs {
		if invalid := m.Service.Validate(spec); invalid != nil {
			err = cmp.Or(err, api.Errorf(api.Failure, "%s: %q: %v", plan.project.Path, spec.Name, invalid))
		}
	}
	grant.Notes = append(plan.Warnings, grant.Notes...)
	return grant, specs, api.WithKind(api.Failure, err)
}

func (m *Manager) keep(grant Grant) error {
	var batch store.Batch
	for _, ended := range grant.Ended {
		batch.Delete(claimScope, ended.Key())
	}
	batch.Put(claimScope, grant.Claim.Key(), grant.Claim)
	return m.Store.Commit(&batch)
}

// Plan returns what [Manager.Up] would start if nothing of the project were live.
func (m *Manager) Plan(ctx context.Context, c api.Caller, req api.ProjectRequest) (api.ProjectPlan, error) {
	plan, err := read(c, req)
	if err != nil {
		return api.ProjectPlan{}, err
	}
	live, err := m.live(ctx)
	if err != nil {
		return api.ProjectPlan{}, err
	}
	grant, specs, err := m.settle(c, plan, req.Port, live)
	res := api.ProjectPlan{File: plan.project.Path, Notes: grant.Notes}
	for _, spec := range specs {
		res.Processes = append(res.Processes, api.Declared{Name: spec.Name, Command: spec.Text(), Cwd: spec.Cwd, Env: spec.Env})
	}
	return res, err
}
