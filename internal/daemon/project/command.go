package project

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
)

// Start starts a declared process, or any other command with what its workspace's project gives it.
func (m *Manager) Start(ctx context.Context, c api.Caller, req api.StartRequest) (api.Result, error) {
	if req.Command == "" && len(req.Args) == 0 && req.Name != "" {
		res, err := m.startDeclared(ctx, c, req)
		res.Notes = append(res.Notes, unproxied(req, res)...)
		return res, err
	}
	if req.Proxy && req.Port == "" && !namesItsPort(req.Spec) {
		req.Port = api.PortAuto
	}
	notes, err := m.surround(c, &req.Spec, req.Origin, req.ProjectEnv)
	if err != nil {
		return api.Result{}, err
	}
	res, err := m.Service.Start(ctx, c, req)
	res.Notes = slices.Concat(notes, res.Notes, unproxied(req, res))
	return res, err
}

func unproxied(req api.StartRequest, res api.Result) []string {
	if !req.Proxy || !res.Reused || res.Process.URL != "" {
		return nil
	}
	return []string{"it has no url, since it was started without the proxy; stop it, and start it again"}
}

// Exec runs a command with what its workspace's project gives it.
func (m *Manager) Exec(ctx context.Context, c api.Caller, req api.ExecRequest) (api.ExecResult, error) {
	spec := api.Spec{Command: req.Command, Cwd: req.Cwd, Env: req.Env}
	notes, err := m.surround(c, &spec, req.Origin, req.ProjectEnv)
	if err != nil {
		return api.ExecResult{}, err
	}
	req.Env = spec.Env
	res, err := m.Service.Exec(ctx, c, req)
	res.Notes = append(notes, res.Notes...)
	return res, err
}

// namesItsPort reports whether a spec expects a port of its own choice, which a PORT from us could move.
func namesItsPort(spec api.Spec) bool {
	return spec.Env["PORT"] != "" || spec.Ready.Port != nil && *spec.Ready.Port != 0 || spec.Ready.URL != "" && withPort(spec.Ready.URL, "") == spec.Ready.URL
}

func withPort(text, port string) string {
	return strings.NewReplacer("${PORT}", port, "$PORT", port).Replace(text)
}

// surround adds the project's variables to a command that it does not declare: all of them, or only its ports and URLs.
func (m *Manager) surround(c api.Caller, spec *api.Spec, origin *api.Origin, whole bool) (notes []string, err error) {
	options := originOf(c, origin)
	options.Dir = resolve(options.Dir, spec.Cwd)
	var variables map[string]string
	if whole {
		env, err := m.environment(c, api.ProjectRequest{}, options)
		if err != nil {
			return nil, err
		}
		variables, notes = env.Env, env.Notes
	} else if variables, err = m.addresses(c, options); err != nil && strings.Contains(spec.Text(), portPrefix) {
		// A broken file must not stop the command that is to mend it.
		notes = []string{fmt.Sprintf("the project's TEND_PORT_ variables are not set: %v", err)}
	}
	if len(variables) > 0 {
		spec.Env = merged(variables, spec.Env)
	}
	more, err := m.connect(c, spec, options.Dir)
	return append(notes, more...), err
}

// connect gives a spec the port and the URL that it asks for, and those that its workspace has been given.
func (m *Manager) connect(c api.Caller, spec *api.Spec, dir string) (notes []string, err error) {
	if spec.Port != "" || spec.Proxy {
		// What is about to be refused must claim nothing.
		tried := *spec
		givePort(&tried, "1")
		if err := m.Service.Validate(tried); err != nil {
			return nil, err
		}
		if err := m.forgetOldNames(c.Workspace, spec.Name); err != nil {
			return nil, err
		}
	}
	if spec.Proxy {
		if spec.Name == "" {
			return nil, api.Errorf(api.Invalid, "the proxy makes a process's address from its name; give it one, such as web")
		}
		if _, err = m.proxy.URL(c.Workspace, spec.Name); err == nil {
			err = m.proxy.Open()
		}
		if err != nil {
			return nil, err
		}
	}
	if spec.Port != "" {
		port, err := parsePort(spec.Port)
		if spec.Port == api.PortAuto {
			port, notes, err = m.autoPort(c.Workspace, *spec, dir)
		} else if err != nil {
			err = api.Errorf(api.Invalid, "the port is %.40q; use auto, or a number from 1 to %d", spec.Port, maxPort)
		}
		if err != nil {
			return nil, err
		}
		givePort(spec, strconv.Itoa(port))
	}
	if variables := m.givenOut(c.Workspace); len(variables) > 0 {
		spec.Env = merged(variables, spec.Env)
	}
	return notes, nil
}

func givePort(spec *api.Spec, port string) {
	spec.Port, spec.Env = port, merged(spec.Env, map[string]string{"PORT": port})
	spec.Ready.URL = withPort(spec.Ready.URL, port)
	if spec.Health != nil {
		health := *spec.Health
		health.URL, spec.Health = withPort(health.URL, port), &health
	}
}
