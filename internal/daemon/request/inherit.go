package request

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/caller"
)

// unattended keeps an agent's commands from opening what only a person can close.
var unattended = [][2]string{
	{"GIT_EDITOR", "true"}, {"GIT_SEQUENCE_EDITOR", "true"}, {"EDITOR", "true"}, {"VISUAL", "true"},
	{"GIT_TERMINAL_PROMPT", "0"}, {"PAGER", "cat"}, {"GIT_PAGER", "cat"},
}

// Inherit fills in what def takes from its starter: directory, environment, umask, limits and shell.
func Inherit(r *registry.Registry, def *registry.Definition, origin *api.Origin) error {
	if origin == nil {
		origin = &api.Origin{Dir: def.Workspace, Environ: api.NewEnviron(os.Environ())}
		if !filepath.IsAbs(origin.Dir) {
			origin.Dir, _ = os.UserHomeDir() // with none, CheckDir says so
		}
	}
	if differences := caller.SandboxDifferences(origin.Sandbox, r.Keeper.Hello().Sandbox); len(differences) > 0 {
		return api.Errorf(api.Forbidden, "this client and the keeper are in different sandboxes (%s), and the command would run in the keeper's; "+
			"give this sandbox a TEND_HOME of its own, or run tend daemon stop and start again from here", strings.Join(differences, ", "))
	}
	def.Cwd = ExpandHome(def.Cwd, origin.Environ)
	if !filepath.IsAbs(def.Cwd) {
		def.Cwd = filepath.Join(cmp.Or(string(origin.RawDir), origin.Dir), def.Cwd)
	}
	def.Cwd = filepath.Clean(def.Cwd)
	if err := CheckDir(def.Cwd); err != nil {
		return err
	}
	def.Link = linkTo(def.Workspace, def.Cwd)
	def.Umask, def.Limits, def.Nice = 0o022, origin.Limits, origin.Nice
	def.Starter.PID = origin.PID
	if origin.Umask != nil {
		def.Umask = *origin.Umask & 0o777
	}

	set := map[string]string{"PWD": def.Cwd}
	if def.Terminal {
		set["TERM"] = "xterm-256color" // what our emulator is, whatever the caller sits at
	}
	if def.Starter.Agent {
		for _, pair := range unattended {
			set[pair[0]] = pair[1]
		}
	}
	maps.Copy(set, def.Env)
	def.Environ, def.Env = origin.Environ.With(set), nil
	return chooseShell(r, def)
}

// ExpandHome does what a shell would have done to a leading "~", had the path passed through one.
func ExpandHome(path string, environ api.Environ) string {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	home, _ := os.UserHomeDir() // with none, the path is then found not to exist
	return cmp.Or(environ.Map()["HOME"], home, "~") + path[1:]
}

// chooseShell gives a definition the shell of the settings, if they name one.
func chooseShell(r *registry.Registry, def *registry.Definition) (err error) {
	shell := r.Settings.Shell
	if shell == "" || shell == "/bin/sh" {
		return nil
	}
	if def.Shell, err = exec.LookPath(ExpandHome(shell, def.Environ)); err != nil {
		return api.Errorf(api.Failure, "cannot run the shell that %s names: %v; correct or remove shell there, and run tend daemon restart", r.Home.Config(), err)
	}
	return nil
}

// linkTo returns the path by which dir reaches the workspace through a symbolic link, or "" if it takes none.
func linkTo(workspace, dir string) string {
	if workspace == "" || dir == workspace || strings.HasPrefix(dir, workspace+string(filepath.Separator)) {
		return ""
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if target, _ := filepath.EvalSymlinks(dir); target == workspace {
			return dir
		}
	}
	return ""
}
