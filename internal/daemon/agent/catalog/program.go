package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/dotenv"
	"github.com/tend/tend/internal/text/digest"
)

// Starter is the directory and environment of whoever starts an agent.
type Starter struct {
	Dir string
	Env map[string]string
}

// StarterOf reads an origin. Nil means this process, whose environment is the keeper's.
func StarterOf(origin *api.Origin) Starter {
	if origin == nil {
		return Starter{Env: api.NewEnviron(os.Environ()).Map()}
	}
	return Starter{Dir: origin.Dir, Env: origin.Environ.Map()}
}

func (s Starter) home() string { return cmp.Or(s.Env["HOME"], s.Env["USERPROFILE"]) }

// expandTilde replaces a ~ that begins a path, alone or as an option's value, as in --root=~/notes.
func (s Starter) expandTilde(word string) string {
	option, path := "", word
	if name, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(name, "-") {
		option, path = name+"=", value
	}
	rest, ok := strings.CutPrefix(path, "~")
	if !ok || s.home() == "" || rest != "" && !os.IsPathSeparator(rest[0]) {
		return word
	}
	return option + s.home() + rest
}

// Program is an entry made ready to run.
type Program struct {
	Args []string
	Cwd  string
	// Env is added to the starter's environment.
	Env map[string]string
	// Shown is the command as people may see it, with secrets masked.
	Shown string
}

// Binary returns the path of the entry's binary on this platform, or "".
func (f Files) Binary(e Entry) string {
	if name := e.Binaries[Platform()]; name != "" && e.Fault == nil {
		return filepath.Join(f.Programs(), e.ID, name)
	}
	return ""
}

// Download returns the entry's source for this platform: a URL, an absolute path, or "".
func (f Files) Download(e Entry) string {
	source := strings.TrimSpace(e.DownloadURLs[Platform()])
	if source == "" || strings.Contains(source, "://") {
		return source
	}
	return resolve(source, filepath.Dir(f.ManifestPath()), StarterOf(nil))
}

// Installed reports whether the entry has what tend would install for it, if anything.
func (f Files) Installed(e Entry) bool {
	if binary := f.Binary(e); binary != "" {
		info, err := os.Stat(binary)
		return err == nil && !info.IsDir()
	}
	return e.Command != ""
}

// Program works out how to run an entry.
func (f Files) Program(e Entry, starter Starter) (Program, error) {
	binary := f.Binary(e)
	switch {
	case e.Fault != nil:
		return Program{}, e.Fault
	case binary == "" && e.Command == "":
		return Program{}, api.Errorf(api.Unsupported, `it has no binary for this platform (%s); add one, or a "command", to %s`, Platform(), f.ManifestPath())
	case !f.Installed(e):
		return Program{}, api.Errorf(api.NotFound, "its binary is missing: %s; run tend agent install %s", binary, e.ID)
	}

	x := expander{vars: maps.Clone(starter.Env), workspace: starter.Dir}
	base := filepath.Dir(f.ManifestPath())
	p := Program{Env: map[string]string{}, Cwd: cmp.Or(starter.Dir, base)}
	if binary != "" {
		p.Cwd = filepath.Join(f.Programs(), e.ID)
	}
	if e.EnvFile != "" {
		file, err := dotenv.Read(resolve(x.expand(e.EnvFile), base, starter), x.lookup)
		if err != nil {
			return p, fmt.Errorf("its env_file cannot be read: %w", err)
		}
		maps.Copy(p.Env, file.Map())
		maps.Copy(x.vars, p.Env)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		p.Env[name] = x.expand(starter.expandTilde(e.Env[name]))
	}
	maps.Copy(x.vars, p.Env)
	if e.Cwd != "" {
		p.Cwd = resolve(x.expand(e.Cwd), base, starter)
		base = p.Cwd
	}

	command, args := binary, e.Args
	if e.Command != "" {
		if command = x.expand(e.Command); filepath.Base(command) != command {
			command = resolve(command, base, starter)
		}
	} else if args == nil {
		args = []string{"--stdio"}
	}
	p.Args = []string{command}
	for _, arg := range args {
		p.Args = append(p.Args, x.expand(starter.expandTilde(arg)))
	}
	if x.tooLarge != nil {
		return p, api.Errorf(api.Limit, "in %s, %v", f.ManifestPath(), x.tooLarge)
	}
	if x.missing != "" {
		return p, api.Errorf(api.Invalid, "it needs the variable %s, which is not set; export it, or give a default as ${%[1]s:-value} in %s", x.missing, f.ManifestPath())
	}
	if err := findCommand(command, x.vars["PATH"], p.Cwd); err != nil {
		return p, err
	}
	p.hideSecrets(x.vars)
	return p, nil
}

// resolve makes a path absolute.
func resolve(path, base string, starter Starter) string {
	if path = starter.expandTilde(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// findCommand says now what the shell would say later, and only in the log.
func findCommand(command, path, cwd string) error {
	if filepath.IsAbs(command) {
		_, err := exec.LookPath(command)
		if errors.Is(err, fs.ErrNotExist) {
			return api.Errorf(api.NotFound, "its command is missing: %s; install it, or correct the manifest", command)
		} else if err != nil {
			return api.Errorf(api.Invalid, "%s is not an executable file; chmod +x it, or correct the manifest", command)
		}
		return nil
	}
	// With no PATH the shell has one of its own, and Windows spells and searches it in its own way.
	if path == "" || runtime.GOOS == "windows" {
		return nil
	}
	for _, dir := range filepath.SplitList(path) {
		if _, err := exec.LookPath(filepath.Join(resolve(dir, cwd, Starter{}), command)); err == nil {
			return nil
		}
	}
	return api.Errorf(api.NotFound, `its command %q is not on PATH; install it, or correct the manifest, where arguments go in "args"`, command)
}

// hideSecrets fills in Shown. Output is masked by what is in a process's
// environment, so an argument that holds a secret is put there too.
func (p *Program) hideSecrets(vars map[string]string) {
	var known []string
	for name, value := range vars {
		known = append(known, name+"="+value)
	}
	for i, arg := range p.Args[1:] {
		name, value := p.Args[i], arg
		if before, after, ok := strings.Cut(strings.Replace(arg, ": ", "=", 1), "="); ok && !strings.Contains(before, "/") {
			name, value = before, after
		} else if !strings.HasPrefix(name, "-") || strings.HasPrefix(arg, "-") {
			name = "argument"
		}
		if entry := name + "=" + value; digest.NewSecrets([]string{entry}) != nil {
			known = append(known, entry)
			p.Env["TEND_SECRET_"+strconv.Itoa(i+1)] = value
		}
	}
	secrets := digest.NewSecrets(known)
	var words []string
	for _, arg := range p.Args {
		if arg = secrets.Mask(arg); arg == "" || strings.ContainsAny(arg, " \t\n'\"$;&|<>()") {
			arg = strconv.Quote(arg)
		}
		words = append(words, arg)
	}
	p.Shown = strings.Join(words, " ")
}

// reference matches ${NAME} and ${NAME:-default}, also after a dollar sign that escapes them.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$?\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)
})

// expander replaces references as MCP hosts do, which leave a bare $NAME alone.
type expander struct {
	vars      map[string]string
	workspace string
	// missing is the first variable that was needed and not set.
	missing string
	// tooLarge is set once references have added more than a program could be given.
	tooLarge error
	size     dotenv.Tally
}

func (x *expander) lookup(name string) (string, bool) {
	if name == "workspaceFolder" && x.workspace != "" {
		return x.workspace, true
	}
	value, ok := x.vars[name]
	return value, ok
}

func (x *expander) expand(text string) string {
	return reference().ReplaceAllStringFunc(text, func(whole string) string {
		if strings.HasPrefix(whole, "$$") {
			return whole[1:]
		}
		name, fallback, optional := strings.Cut(whole[2:len(whole)-1], ":-")
		value, set := x.lookup(name)
		switch x.tooLarge = x.size.Add(name, value); {
		case x.tooLarge != nil:
			return ""
		case optional:
			return cmp.Or(value, fallback)
		case set:
			return value
		case name == strings.ToUpper(name):
			x.missing = cmp.Or(x.missing, name)
		}
		return whole // an unset ${id} belongs to a script in the arguments
	})
}
