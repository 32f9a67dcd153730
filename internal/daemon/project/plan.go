package project

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/dotenv"
	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/files/tomlfile"
)

// environment is what a project, or one process, adds: its files, then its variables.
type environment struct {
	files     []envFile
	variables []variable
}

type envFile struct {
	path     string
	optional bool
}

type variable struct {
	name string
	template
}

// template is text that may refer to variables.
type template struct {
	text string
	at   place
}

func (t *template) store(value any, at place) (err error) {
	t.text, err = tomlfile.Scalar(value)
	t.at = at
	return err
}

// fill expands and parses a template, and leaves into alone if the key was not given.
func fill[T any](into *T, t template, lookup dotenv.Lookup, parse func(string) (T, error)) error {
	if t.text == "" {
		return nil
	}
	text, err := dotenv.Expand(t.text, lookup)
	if err == nil {
		*into, err = parse(text)
	}
	if err != nil {
		return t.at.errorf("%w", err)
	}
	return nil
}

// maxEnvironments bounds the variables of all of a plan's processes, since each has a copy of the shared ones.
const maxEnvironments = 32 << 20

// Options say what to start, and for whom.
type Options struct {
	// Names are the processes to start, with what they depend on. The default is all.
	Names []string
	// EnvFiles replace the project's own. Relative ones start from Dir.
	EnvFiles []string
	Dir      string
	// Lookup reads the caller's environment.
	Lookup dotenv.Lookup
	// Unasked leaves a .env that is a pipe unread: a password manager may stand behind it, and ask.
	Unasked bool
}

// Plan is a choice of processes that lacks only its ports.
type Plan struct {
	// Port is the first PORT that the project asks for.
	Port int
	// Warnings are about lines that may not mean what their authors think.
	Warnings []string

	project *Project
	order   []int
	// named and envFiles are what the options chose, the files by their whole paths.
	named, envFiles []string
	shared          environment
	outside         dotenv.Lookup
	// texts holds each .env file, which may be a pipe that can be read only once.
	texts   map[string]string
	unasked bool
	// urls holds the address of each process that asks for the proxy.
	urls map[string]string
	// slots names the process of each port of the range. Until it is set, the file's order does.
	slots []string
}

// Plan chooses processes, and finds the PORT that they ask for: the project's
// own, else that of its environment, else the caller's, else 5000.
func (p *Project) Plan(options Options) (*Plan, error) {
	order, err := p.order(options.Names)
	if err != nil {
		return nil, err
	}
	plan := &Plan{project: p, order: order, named: options.Names, shared: p.environment, outside: options.Lookup, texts: map[string]string{}, unasked: options.Unasked}
	if plan.outside == nil {
		plan.outside = func(string) (string, bool) { return "", false }
	}
	if len(options.EnvFiles) > 0 {
		plan.shared.files = nil
		for _, path := range options.EnvFiles {
			path = resolve(options.Dir, path)
			plan.shared.files, plan.envFiles = append(plan.shared.files, envFile{path: path}), append(plan.envFiles, path)
		}
	}
	env := map[string]string{}
	if _, err := plan.apply(plan.shared, env, nil); err != nil {
		return nil, err
	}
	asked, _ := plan.lookup(env, nil)("PORT")
	port, err := parsePort(asked)
	if err != nil && asked != "" {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("PORT is ignored: %v", err))
	}
	plan.Port = cmp.Or(p.port, port, DefaultPort)
	return plan, nil
}

// names returns those of the chosen processes.
func (p *Plan) names() (names []string) {
	for _, i := range p.order {
		names = append(names, p.project.Processes[i].Spec.Name)
	}
	return names
}

// ports returns the PORT of each of the project's processes, given the first.
func (p *Plan) ports(base int) []int {
	ports := make([]int, len(p.project.Processes))
	for i, process := range p.project.Processes {
		slot := slices.Index(p.slots, process.Spec.Name)
		if slot < 0 {
			slot = i
		}
		ports[i] = process.port(base + slot*portStep)
	}
	return ports
}

// addresses returns the TEND_PORT_ and TEND_URL_ variables, given the first PORT.
func (p *Plan) addresses(base int) map[string]string {
	variables := variablesOf(urlPrefix, p.urls)
	for i, port := range p.ports(base) {
		process := p.project.Processes[i]
		if variable := portPrefix + variableName(process.Spec.Name); variables[variable] == "" {
			variables[variable] = strconv.Itoa(port)
		} else if p.project.peerPorts {
			p.warn([]string{process.at.errorf("%s is an earlier process's port, not that of %q; rename one of them", variable, process.Spec.Name).Error()})
		}
	}
	return variables
}

// Shared returns the whole of the project's environment, given the first PORT. It has
// no PORT unless the project sets one, since that is a process's own.
func (p *Plan) Shared(base int) (map[string]string, error) {
	shared, err := p.common(base)
	return merged(shared, p.addresses(base)), err
}

// common returns the variables that every process gets.
func (p *Plan) common(base int) (map[string]string, error) {
	addresses, shared := p.addresses(base), map[string]string{}
	warnings, err := p.apply(p.shared, shared, merged(addresses, map[string]string{"PORT": strconv.Itoa(base)}))
	p.warn(warnings)
	if _, set := shared["PORT"]; set {
		shared["PORT"] = strconv.Itoa(base)
	}
	if p.project.peerPorts {
		maps.Copy(shared, addresses)
	}
	return shared, err
}

// Specs returns what to start, each process after its dependencies, given the first PORT.
func (p *Plan) Specs(base int) ([]api.Spec, error) {
	ports := p.ports(base)
	shared, err := p.common(base)
	if err != nil {
		return nil, err
	}
	var specs []api.Spec
	size := 0
	for _, i := range p.order {
		spec, err := p.spec(p.project.Processes[i], maps.Clone(shared), ports[i])
		if err != nil {
			return nil, err
		}
		for name, value := range spec.Env {
			size += len(name) + len(value)
		}
		if size > maxEnvironments {
			return nil, p.project.Processes[i].at.errorf("the processes' variables come to more than %d MiB in all; keep long values in files of their own", maxEnvironments>>20)
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// port returns the PORT that the process sets for itself, else the one offered.
func (p Process) port(offered int) int {
	if own, err := parsePort(p.Spec.Port); err == nil {
		return own
	}
	for word := range strings.FieldsSeq(p.Spec.Command) {
		name, value, assigns := strings.Cut(strings.TrimSuffix(word, ";"), "=")
		if own, err := parsePort(value); name == "PORT" && err == nil {
			return own
		} else if !assigns && word != "env" && word != "export" {
			break
		}
	}
	for _, v := range p.environment.variables {
		if own, err := parsePort(v.text); v.name == "PORT" && err == nil {
			return own
		}
	}
	return offered
}

// variableName returns a process's name as it ends TEND_PORT_ and TEND_URL_.
func variableName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return '_'
	}, name)
}

func (p *Plan) spec(process Process, env map[string]string, port int) (api.Spec, error) {
	spec := process.Spec
	if strings.ContainsAny(spec.Command, "\u00a0\u202f") {
		p.warn([]string{process.at.errorf("the command of %q has a no-break space, which the shell takes as part of a word; retype it", spec.Name).Error()})
	}
	fixed := map[string]string{"PORT": strconv.Itoa(port)}
	warnings, err := p.apply(process.environment, env, fixed)
	if err != nil {
		return spec, err
	}
	p.warn(warnings)
	maps.Copy(env, fixed)
	spec.Env, spec.Cwd = env, p.project.Dir()
	health := &api.HealthCheck{}
	if spec.Health != nil {
		*health = *spec.Health
		spec.Health = health
	}
	lookup := p.lookup(env, nil)
	err = cmp.Or(
		fill(&spec.Cwd, process.cwd, lookup, p.folder),
		fill(&spec.Ready.Port, process.readyPort, lookup, parseReadyPort),
		fill(&spec.Ready.URL, process.readyURL, lookup, parseURL),
		fill(&health.Port, process.healthPort, lookup, parsePort),
		fill(&health.URL, process.healthURL, lookup, parseURL),
	)
	if url := p.urls[spec.Name]; url != "" {
		// The proxy holds requests back until the process is ready, so a probe has to go around it.
		direct := strings.NewReplacer(url, "http://localhost:"+fixed["PORT"])
		spec.Ready.URL, health.URL = direct.Replace(spec.Ready.URL), direct.Replace(health.URL)
	}
	return spec, err
}

func (p *Plan) folder(name string) (string, error) {
	dir := resolve(p.project.Dir(), name)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("cwd: there is no folder %s", dir)
	}
	return dir, nil
}

func (p *Plan) warn(warnings []string) {
	for _, warning := range warnings {
		if !slices.Contains(p.Warnings, warning) {
			p.Warnings = append(p.Warnings, warning)
		}
	}
}

// lookup reads fixed, then env, then the caller's environment.
func (p *Plan) lookup(env, fixed map[string]string) dotenv.Lookup {
	return func(name string) (string, bool) {
		if value, ok := fixed[name]; ok {
			return value, true
		}
		if value, ok := env[name]; ok {
			return value, ok
		}
		return p.outside(name)
	}
}

// apply adds an environment to env. References to fixed mean those values, so
// that a URL built from PORT moves with it.
func (p *Plan) apply(e environment, env, fixed map[string]string) (warnings []string, err error) {
	// A value that is built on the caller's, as in PATH=bin:$PATH, does not override it.
	consulted, find := map[string]bool{}, p.lookup(env, fixed)
	lookup := func(name string) (string, bool) {
		consulted[name] = true
		return find(name)
	}
	overrides := func(name string) bool {
		outside, _ := p.outside(name)
		_, isFixed := fixed[name]
		return outside != "" && !isFixed && outside != env[name] && (!consulted[name] || !strings.Contains(env[name], outside))
	}
	var size dotenv.Tally
	for _, source := range e.files {
		text, err := p.read(source)
		if err != nil {
			return nil, err
		}
		file, err := dotenv.ParseWith(source.path, text, fixed, lookup)
		if err != nil {
			return nil, err
		}
		var set []string
		for _, v := range file.Vars {
			if err := size.Add(v.Name, v.Value); err != nil {
				return nil, place{source.path, v.Line}.errorf("%.80s: %w", v.Name, err)
			}
			env[v.Name], set = v.Value, append(set, v.Name)
		}
		warnings = slices.Concat(warnings, file.Warnings, overridden(source.path, set, overrides))
	}
	var set []string
	for _, v := range e.variables {
		if env[v.name], err = dotenv.Expand(v.text, lookup); err == nil {
			err = size.Add(v.name, env[v.name])
		}
		if err != nil {
			return nil, v.at.errorf("%.80s: %w", v.name, err)
		}
		set = append(set, v.name)
	}
	return append(warnings, overridden(p.project.Path, set, overrides)...), nil
}

// overridden warns of the caller's variables to which a file gives other values. It quotes none, since they may be secrets.
func overridden(path string, set []string, overrides func(name string) bool) []string {
	names := slices.DeleteFunc(set, func(name string) bool { return !overrides(name) })
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return []string{fmt.Sprintf("%s wins over your environment for %.300s; to let yours win, write ${%.80s:-default} there",
		path, strings.Join(slices.Compact(names), ", "), names[0])}
}

func (p *Plan) read(file envFile) (string, error) {
	if text, ok := p.texts[file.path]; ok {
		return text, nil
	}
	// A folder named .env is a Python virtual environment.
	info, err := os.Stat(file.path)
	if file.optional && (os.IsNotExist(err) || err == nil && info.IsDir()) || p.unasked && err == nil && !info.Mode().IsRegular() {
		return "", nil
	}
	text, err := textfile.Read(file.path)
	p.texts[file.path] = string(text)
	return string(text), err
}
