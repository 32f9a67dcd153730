package project

import (
	"context"
	"fmt"
	"strconv"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/digest"
)

// ListDeclared returns the processes that a start of the project would run. It claims no port.
// A file that cannot be used gives a note and no error, since this is a part of a list.
func (m *Manager) ListDeclared(_ context.Context, c api.Caller, req api.ProjectRequest) (api.DeclaredList, error) {
	res := api.DeclaredList{Processes: []api.Declared{}}
	options := optionsOf(c, req)
	options.Unasked, options.Dir = true, m.projectDir(c.Workspace, options.Dir)
	plan, err := m.readInUse(c, req, options)
	if api.KindOf(err) == api.NotFound && len(req.Names) == 0 {
		return res, nil
	}
	var specs []api.Spec
	var grant Grant
	live := m.live()
	if err == nil {
		grant, specs, err = m.specs(c, plan, req.Port, live)
	}
	if err != nil {
		res.Notes = []string{fmt.Sprintf("the project's processes cannot be started: %.1000v", err)}
		return res, nil
	}
	res.File = plan.project.Path
	stack := m.stackOf(grant.Claim, live)
	for _, spec := range needed(specs, nil, stack.isLive, stack.hasDone) {
		if !stack.isLive(spec.Name) {
			res.Processes = append(res.Processes, plan.listed(spec))
		}
	}
	return res, nil
}

func (p *Plan) listed(spec api.Spec) api.Declared {
	port, _ := strconv.Atoi(spec.Env["PORT"])
	secrets := digest.NewSecrets(api.Environ(nil).With(spec.Env).Entries()).WithCommand(spec.Text())
	return api.Declared{Name: spec.Name, Command: secrets.Mask(spec.Text()), Cwd: spec.Cwd, Env: map[string]string{},
		Port: port, URL: p.urls[spec.Name], Oneshot: spec.Ready.Exit}
}
