package registry

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/caller"
)

// unattended keeps an agent's commands from opening what only a person can close.
var unattended = [][2]string{
	{"GIT_EDITOR", "true"}, {"GIT_SEQUENCE_EDITOR", "true"}, {"EDITOR", "true"}, {"VISUAL", "true"},
	{"GIT_TERMINAL_PROMPT", "0"}, {"PAGER", "cat"}, {"GIT_PAGER", "cat"},
}

// inherit fills in what s takes from its caller: directory, environment, umask and limits.
func (r *Registry) inherit(s *spec, origin *api.Origin, byAgent bool) error {
	if origin == nil {
		origin = &api.Origin{Dir: s.Workspace, Environ: api.NewEnviron(os.Environ())}
		if !filepath.IsAbs(origin.Dir) {
			origin.Dir, _ = os.UserHomeDir() // with none, validateDir says so
		}
	}
	if differences := caller.SandboxDifferences(origin.Sandbox, r.Sandbox); len(differences) > 0 {
		return api.Errorf(api.Forbidden, "this client and the keeper are in different sandboxes (%s), and the command would run in the keeper's; "+
			"give this sandbox a TEND_HOME of its own, or run tend daemon stop and start again from here", strings.Join(differences, ", "))
	}
	s.Cwd = expandHome(s.Cwd, origin.Environ)
	if !filepath.IsAbs(s.Cwd) {
		s.Cwd = filepath.Join(origin.Dir, s.Cwd)
	}
	s.Cwd = filepath.Clean(s.Cwd)
	if err := validateDir(s.Cwd); err != nil {
		return err
	}
	s.Umask, s.Limits, s.Nice = 0o022, origin.Limits, origin.Nice
	if origin.Umask != nil {
		s.Umask = *origin.Umask & 0o777
	}

	set := map[string]string{"PWD": s.Cwd}
	if s.Terminal {
		set["TERM"] = "xterm-256color" // what our emulator is, whatever the caller sits at
	}
	if byAgent {
		for _, pair := range unattended {
			set[pair[0]] = pair[1]
		}
	}
	maps.Copy(set, s.Env)
	s.Environ, s.Env = origin.Environ.With(set), nil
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

// share has s use a recent process's copy of its environment, which is most of a record's memory.
func (r *Registry) share(s *spec) {
	for _, p := range r.all[max(0, len(r.all)-16):] {
		if bytes.Equal(p.Environ, s.Environ) && maps.Equal(p.Limits, s.Limits) {
			s.Environ, s.Limits = p.Environ, p.Limits
			return
		}
	}
}
