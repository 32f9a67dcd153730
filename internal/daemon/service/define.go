package service

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/caller"
)

// unattended keeps an agent's commands from opening what only a person can close.
var unattended = [][2]string{
	{"GIT_EDITOR", "true"}, {"GIT_SEQUENCE_EDITOR", "true"}, {"EDITOR", "true"}, {"VISUAL", "true"},
	{"GIT_TERMINAL_PROMPT", "0"}, {"PAGER", "cat"}, {"GIT_PAGER", "cat"},
}

// define checks a request, and returns the definition of the process that it asks for.
func (c *call) define(launch Launch, streams proto.Streams) (registry.Definition, error) {
	def := registry.Definition{Kind: launch.Kind, Workspace: c.caller.Workspace, Owner: c.caller.Owner, Agent: launch.Agent,
		Request: c.caller.Request, Spec: launch.Spec, Streams: streams, AskGrace: launch.AskGrace}
	limits := c.svc.limits()
	if err := cmp.Or(c.svc.Validate(def.Spec), limits.name("the owner", def.Owner), limits.monitor(launch.Monitor)); err != nil {
		return def, err
	}
	if err := c.inherit(&def, launch.Origin); err != nil {
		return def, err
	}
	if err := c.chooseShell(&def); err != nil {
		return def, err
	}
	for _, e := range c.svc.extensions {
		if e.Define != nil {
			if err := e.Define(c.caller, &def); err != nil {
				return def, err
			}
		}
	}
	return def, nil
}

// inherit fills in what def takes from its caller: directory, environment, umask and limits.
func (c *call) inherit(def *registry.Definition, origin *api.Origin) error {
	if origin == nil {
		origin = &api.Origin{Dir: def.Workspace, Environ: api.NewEnviron(os.Environ())}
		if !filepath.IsAbs(origin.Dir) {
			origin.Dir, _ = os.UserHomeDir() // with none, validateDir says so
		}
	}
	if differences := caller.SandboxDifferences(origin.Sandbox, c.r.Keeper.Hello().Sandbox); len(differences) > 0 {
		return api.Errorf(api.Forbidden, "this client and the keeper are in different sandboxes (%s), and the command would run in the keeper's; "+
			"give this sandbox a TEND_HOME of its own, or run tend daemon stop and start again from here", strings.Join(differences, ", "))
	}
	def.Cwd = expandHome(def.Cwd, origin.Environ)
	if !filepath.IsAbs(def.Cwd) {
		def.Cwd = filepath.Join(cmp.Or(string(origin.RawDir), origin.Dir), def.Cwd)
	}
	def.Cwd = filepath.Clean(def.Cwd)
	if err := validateDir(def.Cwd); err != nil {
		return err
	}
	def.Umask, def.Limits, def.Nice = 0o022, origin.Limits, origin.Nice
	if origin.Umask != nil {
		def.Umask = *origin.Umask & 0o777
	}

	set := map[string]string{"PWD": def.Cwd}
	if def.Terminal {
		set["TERM"] = "xterm-256color" // what our emulator is, whatever the caller sits at
	}
	if c.byAgent {
		for _, pair := range unattended {
			set[pair[0]] = pair[1]
		}
	}
	maps.Copy(set, def.Env)
	def.Environ, def.Env = origin.Environ.With(set), nil
	return nil
}

// expandHome does what a shell would have done to a leading "~", had the path passed through one.
func expandHome(path string, environ api.Environ) string {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	home, _ := os.UserHomeDir() // with none, the path is then found not to exist
	return cmp.Or(environ.Map()["HOME"], home, "~") + path[1:]
}
