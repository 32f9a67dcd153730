package project

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tend/tend/api"
)

// Environment returns all that a project adds to a command's environment, or to that of one of its processes.
func (m *Manager) Environment(_ context.Context, c api.Caller, req api.ProjectRequest) (api.ProjectEnvironment, error) {
	if len(req.Names) > 1 {
		return api.ProjectEnvironment{}, api.Errorf(api.Invalid, "each process has an environment of its own; name one, or none for what they share")
	}
	return m.environment(c, req, optionsOf(c, req))
}

// environment claims the project's ports, so that a later start has the ones that it gives.
func (m *Manager) environment(c api.Caller, req api.ProjectRequest, options Options) (res api.ProjectEnvironment, err error) {
	if req.File == "" && len(req.EnvFiles) == 0 {
		options.Dir = m.projectDir(c.Workspace, options.Dir)
	}
	plan, err := m.readInUse(c, req, options)
	if api.KindOf(err) == api.NotFound && req.File == "" && len(req.Names) == 0 {
		return m.dotenvAlone(c, req.EnvFiles, options)
	} else if err != nil {
		return res, err
	}
	claim, err := m.reserve(c, plan)
	if err != nil {
		return res, err
	}
	if len(req.Names) == 0 {
		res.Env, err = plan.Shared(claim.Base)
	} else if specs, failed := plan.Specs(claim.Base); failed == nil {
		res.Env = merged(plan.addresses(claim.Base), specs[len(specs)-1].Env)
	} else {
		err = failed
	}
	res.File, res.Notes, res.Env = plan.project.Path, plan.Warnings, merged(m.givenOut(c.Workspace), res.Env)
	return res, api.WithKind(api.Failure, err)
}

// dotenvAlone is the environment of a project that declares no process.
func (m *Manager) dotenvAlone(c api.Caller, files []string, options Options) (res api.ProjectEnvironment, err error) {
	res.Env = m.givenOut(c.Workspace)
	if found := findNearest(options.Dir, c.Workspace, ".env"); len(files) == 0 && found != "" {
		files = []string{found}
	}
	if len(files) == 0 && len(res.Env) == 0 {
		return res, api.Errorf(api.NotFound, "no tend.toml, Procfile or .env in %s; write one, or go to the project's folder", options.Dir)
	}
	plan := &Plan{project: &Project{}, outside: options.Lookup, texts: map[string]string{}}
	for _, file := range files {
		res.File = resolve(options.Dir, file)
		plan.shared.files = append(plan.shared.files, envFile{path: res.File})
	}
	res.Notes, err = plan.apply(plan.shared, res.Env, nil)
	return res, api.WithKind(api.Failure, err)
}

// addresses returns the ports and URLs of a directory's project, if it has one. Every
// command asks, so once the ports are claimed this reads nothing but the project's file.
func (m *Manager) addresses(c api.Caller, options Options) (map[string]string, error) {
	claim, err := m.inUse(c.Workspace, m.projectDir(c.Workspace, options.Dir))
	if errors.Is(err, ErrNoFile) {
		return nil, nil
	}
	p, err := Load(claim.File)
	if err != nil {
		return nil, err
	}
	plan := &Plan{project: p}
	if claim.Base != 0 && (p.port == 0 || p.port == claim.Asked) && slices.Equal(claim.Slots, p.Names()) {
		err = m.nameURLs(c, plan)
		return plan.addresses(claim.Base), err
	}
	options.EnvFiles, options.Unasked = claim.EnvFiles, true
	if plan, err = p.Plan(options); err != nil {
		return nil, err
	}
	if claim.Base != 0 || isTOML(claim.File) {
		claim, err = m.reserve(c, plan)
	} else {
		// A Procfile may be meant for another tool altogether, so only a start claims its ports.
		var grant Grant
		grant, err = m.settle(c, plan, 0, m.live())
		claim = grant.Claim
	}
	if err != nil {
		return nil, err
	}
	return plan.addresses(claim.Base), nil
}

// reserve claims a plan's ports ahead of its first start, which is the one to say if they have moved.
func (m *Manager) reserve(c api.Caller, plan *Plan) (Claim, error) {
	m.claiming.Lock()
	defer m.claiming.Unlock()
	grant, err := m.settle(c, plan, 0, m.live())
	if err != nil {
		return Claim{}, err
	}
	grant.Claim.Untold = cmp.Or(grant.Moved, grant.Claim.Untold)
	return grant.Claim, m.keep(grant)
}

// projectDir returns where to look for the project of a command that runs in dir. Outside
// the workspace, the nearest file is another's, unless it has been brought up for this one.
func (m *Manager) projectDir(workspace, dir string) string {
	if isWithin(workspace, dir) {
		return dir
	}
	near, _ := m.inUse(workspace, dir)
	if _, none := m.inUse(workspace, workspace); near.Base != 0 || none != nil {
		return dir
	}
	return workspace
}

// inUse returns the claim of the project that a directory belongs to. Its file is the
// one that was last brought up there. If there is no claim yet, only File is set.
func (m *Manager) inUse(workspace, dir string) (Claim, error) {
	nearest, notFound := Find(dir, workspace)
	claims := slices.DeleteFunc(m.claimsOf(workspace), func(claim Claim) bool {
		return notFound == nil && filepath.Dir(claim.File) != filepath.Dir(nearest)
	})
	if len(claims) == 0 {
		return Claim{File: nearest}, notFound
	}
	return slices.MaxFunc(claims, func(a, b Claim) int { return a.Used.Compare(b.Used) }), nil
}

// readInUse is read for a request that, if it names no file, means the one that was last brought up.
func (m *Manager) readInUse(c api.Caller, req api.ProjectRequest, options Options) (*Plan, error) {
	if claim, err := m.inUse(c.Workspace, options.Dir); err == nil && req.File == "" {
		if req.File = claim.File; len(req.EnvFiles) == 0 {
			req.EnvFiles = claim.EnvFiles
		}
	}
	return read(c, req, options)
}

// nameURLs gives a plan the URL of each of its project's processes that asks for the proxy.
func (m *Manager) nameURLs(c api.Caller, plan *Plan) (err error) {
	plan.urls = map[string]string{}
	for _, process := range plan.project.Processes {
		if name := process.Spec.Name; process.Spec.Proxy && err == nil {
			plan.urls[name], err = m.proxy.URL(c.Workspace, name)
		}
	}
	return err
}

// The variables that hold a process's port and URL begin with these.
const portPrefix, urlPrefix = "TEND_PORT_", "TEND_URL_"

// variablesOf turns values by their processes' names into variables.
func variablesOf(prefix string, values map[string]string) map[string]string {
	variables := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variables[prefix+variableName(name)] = values[name]
	}
	return variables
}
