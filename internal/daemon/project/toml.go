package project

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/files/tomlfile"
)

// A field stores the value of one key, which stands at a place.
type field func(value any, at place) error

// tomlReader walks a tend.toml in the order of its text.
type tomlReader struct {
	*tomlfile.File
	project *Project
}

func (p *Project) parseTOML(text []byte) error {
	file, err := tomlfile.Parse(p.Path, text)
	if err != nil {
		return err
	}
	r := tomlReader{file, p}
	p.peerPorts = true
	if err := r.table(file.Values, nil, map[string]field{
		"procfile": typed(r.procfile),
		"port":     parsed(&p.port, parsePort),
		"env":      r.env(&p.environment, "env"),
		"env_file": r.envFiles(&p.environment),
		// Read below, since these add to the Procfile's wherever that is named.
		"processes": typed(func(map[string]any, place) error { return nil }),
	}); err != nil {
		return err
	}
	processes, _ := file.Values["processes"].(map[string]any)
	for _, name := range file.Names("processes") {
		if len(p.Processes) > maxProcesses {
			break // which Parse refuses; each takes longer to add than the one before
		}
		if err := r.process(name, processes[name]); err != nil {
			return err
		}
	}
	if len(p.Processes) == 0 {
		return place{path: p.Path}.errorf("no process is declared; add a table such as [processes.web] with a command")
	}
	return nil
}

func (r tomlReader) at(path ...string) place { return place{r.project.Path, r.Line(path...)} }

// table hands each key of the table at path to its field.
func (r tomlReader) table(values map[string]any, path []string, fields map[string]field) error {
	for _, key := range r.Names(path...) {
		at := r.at(append(slices.Clone(path), key)...)
		store, known := fields[key]
		if !known {
			where := ""
			if path != nil {
				where = " in [" + strings.Join(path, ".") + "]"
			}
			return at.errorf("unknown key %q%s; %s", key, where, suggest(key, slices.Sorted(maps.Keys(fields))))
		}
		if err := store(values[key], at); err != nil {
			if _, placed := errors.AsType[*textfile.Error](err); placed {
				return err
			}
			return at.errorf("%s: %w", key, err)
		}
	}
	return nil
}

func (r tomlReader) procfile(name string, at place) error {
	path := resolve(r.project.Dir(), name)
	text, err := textfile.Read(path)
	if err != nil {
		return at.errorf("procfile: %w", err)
	}
	r.project.Processes, err = parseProcfile(path, string(text))
	return err
}

func (r tomlReader) process(name string, value any) error {
	path := []string{"processes", name}
	at := r.at(path...)
	if !isName(name) {
		return at.errorf(`%q is not a process name; use letters, digits, "_", "-" and "."`, name)
	}
	if command, short := value.(string); short {
		return at.errorf("%q must be a table; write %s = { command = %q }", name, name, command)
	}
	values, ok := value.(map[string]any)
	if !ok {
		return at.errorf("%q must be a table, such as [processes.%s]", name, name)
	}
	i := slices.Index(r.project.Names(), name)
	if i < 0 {
		i = len(r.project.Processes)
		r.project.Processes = append(r.project.Processes, Process{Spec: api.Spec{Name: name}, at: at})
	}
	process := &r.project.Processes[i]
	process.dependsAt = r.at("processes", name, "depends_on")
	var health api.HealthCheck
	if err := r.table(values, path, r.processFields(process, &health)); err != nil {
		return err
	}
	if strings.TrimSpace(process.Spec.Command) == "" && len(process.Spec.Args) == 0 {
		return at.errorf(`%q has no command; add one, or take it from a Procfile with procfile = "Procfile" at the top`, name)
	}
	if ready := process.Spec.Ready; ready.Exit && ready.Pattern+ready.Command+process.readyPort.text+process.readyURL.text != "" {
		return at.errorf("%q is a oneshot, which is done when it exits; remove either that or its readiness", name)
	}
	if process.Spec.Ready.Exit && process.Spec.Restart == api.RestartAlways {
		return at.errorf(`%q is a oneshot, which is done when it exits; use restart = "on-failure"`, name)
	}
	probes := slices.DeleteFunc([]string{health.Command, process.healthURL.text, process.healthPort.text}, func(s string) bool { return s == "" })
	if len(probes) == 1 {
		process.Spec.Health = &health
	} else if len(probes) > 1 || health != (api.HealthCheck{}) {
		return at.errorf("the health check of %q needs exactly one of health_command, health_url and health_port", name)
	}
	return nil
}

func (r tomlReader) processFields(p *Process, health *api.HealthCheck) map[string]field {
	spec := &p.Spec
	return map[string]field{
		"command": func(value any, at place) error {
			if spec.Command = ""; isList(value) {
				return list(&spec.Args)(value, at)
			}
			return plain(&spec.Command)(value, at)
		},
		"cwd":             p.cwd.store,
		"env":             r.env(&p.environment, "processes", spec.Name, "env"),
		"env_file":        r.envFiles(&p.environment),
		"description":     plain(&spec.Description),
		"terminal":        plain(&spec.Terminal),
		"oneshot":         plain(&spec.Ready.Exit),
		"port":            parsed(&spec.Port, parseOwnPort),
		"proxy":           plain(&spec.Proxy),
		"depends_on":      list(&spec.DependsOn),
		"ready_pattern":   parsed(&spec.Ready.Pattern, parsePattern),
		"ready_port":      p.readyPort.store,
		"ready_url":       p.readyURL.store,
		"ready_command":   plain(&spec.Ready.Command),
		"health_command":  plain(&health.Command),
		"health_url":      p.healthURL.store,
		"health_port":     p.healthPort.store,
		"health_interval": parsed(&health.Interval, api.ParseDuration),
		"health_timeout":  parsed(&health.Timeout, api.ParseDuration),
		"health_failures": parsed(&health.Failures, parseCount),
		"watch":           list(&spec.Watch),
		"build":           plain(&spec.Build),
		"cycle_start":     parsed(&spec.CycleStart, parsePattern),
		"cycle_pass":      parsed(&spec.CyclePass, parsePattern),
		"cycle_fail":      parsed(&spec.CycleFail, parsePattern),
		"restart":         parsed(&spec.Restart, parseRestart),
		"timeout":         parsed(&spec.Timeout, api.ParseDuration),
		"memory_limit":    parsed(&spec.MemoryLimit, parseLimit),
		"queue":           plain(&spec.Queue),
		"reserve":         parsed(&spec.Reserve, parseLimit),
		"log_limit":       parsed(&spec.LogLimit, parseLimit),
		"stop_signal":     parsed(&spec.StopSignal, parseSignal),
		"stop_mode":       parsed(&spec.StopMode, api.ParseStopMode),
		"stop_command":    plain(&spec.StopCommand),
		"stop_grace": parsed(&spec.StopGrace, func(text string) (*api.Duration, error) {
			grace, err := api.ParseDuration(text)
			return &grace, err
		}),
	}
}

func (r tomlReader) env(into *environment, path ...string) field {
	return typed(func(values map[string]any, _ place) error {
		for _, name := range r.Names(path...) {
			v, at := variable{name: name}, r.at(append(path, name)...)
			if name == "" || strings.ContainsAny(name, "=\x00") {
				return at.errorf("%q is not a variable's name", name)
			}
			if err := v.store(values[name], at); err != nil {
				return at.errorf("%s: %w", name, err)
			}
			into.variables = append(into.variables, v)
		}
		return nil
	})
}

func (r tomlReader) envFiles(into *environment) field {
	return func(value any, at place) error {
		var names []string
		err := list(&names)(value, at)
		into.files = nil
		for _, name := range names {
			into.files = append(into.files, envFile{path: resolve(r.project.Dir(), name)})
		}
		return err
	}
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// typed makes a field for values of one TOML type.
func typed[T any](store func(T, place) error) field {
	return func(value any, at place) error {
		v, ok := value.(T)
		if !ok {
			return fmt.Errorf("expected %s, not %s", tomlfile.Describe(v), tomlfile.Describe(value))
		}
		return store(v, at)
	}
}

func plain[T any](into *T) field {
	return typed(func(v T, _ place) error { *into = v; return nil })
}

// list makes a field for a list of strings, or a single one.
func list(into *[]string) field {
	return func(value any, _ place) error {
		texts, err := tomlfile.List(value)
		*into = append(*into, texts...)
		return err
	}
}

// parsed makes a field that reads 30 and "30" alike.
func parsed[T any](into *T, parse func(string) (T, error)) field {
	return func(value any, _ place) error {
		s, err := tomlfile.Scalar(value)
		if err == nil {
			*into, err = parse(s)
		}
		return err
	}
}

func isList(value any) bool {
	_, ok := value.([]any)
	return ok
}
