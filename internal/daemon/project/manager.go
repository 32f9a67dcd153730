package project

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/proxy"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/daemon/store"
)

const claimScope = "ports"

// Manager starts and stops projects' processes in a registry, and keeps their ports.
// Every other start passes through it too, to be told of those.
type Manager struct {
	Service *service.Service
	store   *store.Store
	proxy   *proxy.Proxy

	// starting is held from a look at what is live until the starts that rest on it.
	starting sync.Mutex
	// claiming is held from a look at which ports are free until the claim of some. It comes after starting.
	claiming sync.Mutex
	// claimed holds the stored claims by key, since every command looks for its own. It is replaced, never changed.
	claimed atomic.Pointer[map[string]Claim]
	// autoClaimed is the same for automatic ports.
	autoClaimed atomic.Pointer[map[string]autoClaim]
}

// New returns the manager of a service whose registry has yet to recover.
func New(s *service.Service) (m *Manager, err error) {
	m = &Manager{Service: s, store: s.Registry.Store}
	if m.proxy, err = proxy.New(s.Registry, s.Ports); err != nil {
		return nil, err
	}
	s.Registry.AddObserver(registry.Observer{Describe: func(_ *registry.View, p *registry.Process, _ string, out *api.Process) {
		if p.Port != "" {
			out.Port, _ = strconv.Atoi(p.Port) // its start has made it a number
		}
	}})
	s.Extend(service.Extension{Advise: m.adviseOnClash})
	return m, cmp.Or(load(m.store, claimScope, &m.claimed), load(m.store, autoScope, &m.autoClaimed))
}

func load[T any](from *store.Store, scope string, into *atomic.Pointer[map[string]T]) error {
	all := map[string]T{}
	into.Store(&all)
	return from.Each(scope, func(key string, value json.RawMessage) error {
		var one T
		err := json.Unmarshal(value, &one)
		all[key] = one
		return err
	})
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

func optionsOf(c api.Caller, req api.ProjectRequest) Options {
	options := originOf(c, req.Origin)
	options.Dir = resolve(options.Dir, req.Dir)
	return options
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
func read(c api.Caller, req api.ProjectRequest, options Options) (*Plan, error) {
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

// fileOf returns the project file that a process with this metadata was started from, or "".
func fileOf(metadata map[string]any) string {
	file, _ := metadata[api.MetadataProject].(string)
	return file
}

// isFrom reports whether a process with this metadata was started from a project file in the folder of file.
func isFrom(metadata map[string]any, file string) bool {
	return fileOf(metadata) != "" && filepath.Dir(fileOf(metadata)) == filepath.Dir(file)
}

// live returns the processes of every workspace that have not ended.
func (m *Manager) live() (live []api.Process) {
	m.Service.Ports.Refresh()
	m.Service.Registry.View(func(v *registry.View) {
		for p := range v.Live() {
			live = append(live, v.Describe(p, ""))
		}
	})
	return live
}

// claims returns every claim, in the order of their keys.
func (m *Manager) claims(live []api.Process) (claims []Claim) {
	claimed := *m.claimed.Load()
	for _, key := range slices.Sorted(maps.Keys(claimed)) {
		claim := claimed[key]
		claim.Live = slices.ContainsFunc(live, func(p api.Process) bool { return p.Workspace == claim.Workspace && isFrom(p.Metadata, claim.File) })
		claims = append(claims, claim)
	}
	return claims
}

// claimsOf returns a workspace's claims whose files exist.
func (m *Manager) claimsOf(workspace string) (claims []Claim) {
	for _, claim := range m.claims(nil) {
		if claim.Workspace != workspace {
			continue
		}
		if claim.Default {
			claim.File = defaultBeside(claim.File)
		}
		if _, err := os.Stat(claim.File); err == nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// outsider stands for a port's holder that is not tend's.
const outsider = "another program"

// holders says who listens on each port. Where that cannot be listed, claims alone keep projects apart.
func (m *Manager) holders(workspace string) map[int]string {
	holders := map[int]string{}
	for l, owner := range m.Service.Ports.Refresh() {
		if owner != nil {
			holders[l.Port] = service.NameFrom(workspace, owner)
		} else if holders[l.Port] == "" {
			holders[l.Port] = outsider
		}
	}
	return holders
}

// settle gives a plan its ports and URLs. It stores no claim.
func (m *Manager) settle(c api.Caller, plan *Plan, forced int, live []api.Process) (Grant, error) {
	want := Claim{
		Workspace: c.Workspace, File: plan.project.Path, EnvFiles: plan.envFiles,
		Default: plan.project.isDefault(), Slots: plan.project.Names(), Asked: plan.Port, Used: time.Now(),
	}
	had, holders := (*m.claimed.Load())[want.Key()], m.holders(c.Workspace)
	if stack := m.stackOf(want, live); stack.up && forced == 0 {
		want.Slots = keepSlots(had.Slots, want.Slots, stack.isLive)
	}
	want.Count, plan.slots = len(want.Slots), want.Slots
	grant, err := Settle(want, forced, m.claims(live), slices.Collect(maps.Keys(holders)))
	if err != nil {
		return grant, api.Errorf(api.Conflict, "%v", err)
	}
	if grant.Claim.Began = had.Began; grant.Claim.Base == had.Base && grant.Moved == "" && forced == 0 {
		grant.Claim.Untold = had.Untold
	}
	if holder := holders[grant.Busy]; holder != "" && holder != outsider {
		grant.Notes = append(grant.Notes, fmt.Sprintf("port %d is held by %s", grant.Busy, holder))
	}
	return grant, m.nameURLs(c, plan)
}

// specs settles a plan, and returns what to start.
func (m *Manager) specs(c api.Caller, plan *Plan, forced int, live []api.Process) (Grant, []api.Spec, error) {
	grant, err := m.settle(c, plan, forced, live)
	if err != nil {
		return grant, nil, err
	}
	specs, err := plan.Specs(grant.Claim.Base)
	for _, spec := range specs {
		if invalid := m.Service.Validate(spec); invalid != nil {
			err = cmp.Or(err, api.Errorf(api.Failure, "%s: %q: %v", plan.project.Path, spec.Name, invalid))
		}
	}
	if grant.Notes = append(plan.Warnings, grant.Notes...); grant.Claim.Untold != "" {
		grant.Notes, grant.Claim.Untold = append(grant.Notes, grant.Claim.Untold), ""
	}
	return grant, specs, api.WithKind(api.Failure, err)
}

// keep stores a grant. The caller holds claiming.
func (m *Manager) keep(grant Grant) error {
	var batch store.Batch
	claimed := maps.Clone(*m.claimed.Load())
	for _, ended := range grant.Ended {
		batch.Delete(claimScope, ended.Key())
		delete(claimed, ended.Key())
	}
	batch.Put(claimScope, grant.Claim.Key(), grant.Claim)
	claimed[grant.Claim.Key()] = grant.Claim
	if err := m.store.Commit(&batch); err != nil {
		return err
	}
	m.claimed.Store(&claimed)
	return nil
}

// Plan returns what [Manager.Up] would start if nothing of the project were live.
func (m *Manager) Plan(_ context.Context, c api.Caller, req api.ProjectRequest) (api.ProjectPlan, error) {
	plan, err := read(c, req, optionsOf(c, req))
	if err != nil {
		return api.ProjectPlan{}, err
	}
	grant, specs, err := m.specs(c, plan, req.Port, m.live())
	res := api.ProjectPlan{File: plan.project.Path, Notes: grant.Notes}
	for _, spec := range specs {
		res.Processes = append(res.Processes, api.Declared{Name: spec.Name, Command: spec.Text(), Cwd: spec.Cwd, Env: spec.Env})
	}
	return res, err
}
