// Package request checks what a caller asks for, and turns a request to start something into a definition.
package request

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/match"
)

// leastMemoryLimit catches a size that was meant as megabytes.
const leastMemoryLimit = 1 << 20

func invalid(format string, args ...any) error { return api.Errorf(api.Invalid, format, args...) }

// within refuses a text that is past the named limit.
func within(what string, size int, limit config.Size, setting string) error {
	if int64(size) <= int64(limit) {
		return nil
	}
	return api.Errorf(api.Limit, "%s is too long: %d bytes, and the limit is %d; shorten it, or raise limits.%s in config.toml", what, size, int64(limit), setting)
}

// Limits checks requests against the settings.
type Limits config.Limits

// CheckName checks a short text, which an error calls what.
func (l *Limits) CheckName(what, text string) error { return within(what, len(text), l.Name, "name") }

// CheckCommand checks shell text, which an error calls what.
func (l *Limits) CheckCommand(what, text string) error {
	return within(what, len(text), l.Command, "command")
}

// CheckLabels checks the texts that every kind of process has.
func (l *Limits) CheckLabels(s api.Spec) error {
	metadata, err := json.Marshal(s.Metadata)
	if err != nil {
		return invalid("the metadata is not JSON: %v", err)
	}
	return cmp.Or(
		l.CheckName("the name", s.Name),
		l.CheckName("the capability", s.Capability),
		within("the description", len(s.Description), l.Metadata, "metadata"),
		within("the metadata", len(metadata), l.Metadata, "metadata"),
	)
}

// CheckSpec checks the fields that every command has, as far as they don't depend on the caller or on what is running.
func (l *Limits) CheckSpec(s api.Spec) error {
	text := s.Command + strings.Join(s.Args, " ")
	switch {
	case strings.TrimSpace(text) == "":
		return invalid("there is no command; give the shell text to run")
	case s.Name != "" && strings.TrimSpace(s.Name) == "":
		return invalid("the name is blank; give one that can be typed, or none")
	case strings.ContainsRune(text+s.StopCommand+s.Ready.Command+s.Cwd, 0):
		return invalid("the command or its directory holds a NUL byte, which no program can be given; remove it")
	case !slices.Contains([]api.RestartPolicy{"", api.RestartNever, api.RestartOnFailure, api.RestartAlways}, s.Restart):
		return invalid("restart is %.40q; use never, on-failure or always", s.Restart)
	case s.Timeout < 0 || s.StopGrace != nil && *s.StopGrace < 0:
		return invalid("the timeout and the stop's grace time can't be negative; leave them out for the default")
	case s.MemoryLimit < 0 || s.LogLimit < 0:
		return invalid("the memory and log limits can't be negative; leave them out for the default")
	case len(s.DependsOn) > l.Processes:
		return api.Errorf(api.Limit, "it has %d dependencies, and the limit is %d; name each once, or raise limits.processes in config.toml", len(s.DependsOn), l.Processes)
	case s.MemoryLimit > 0 && s.MemoryLimit < leastMemoryLimit:
		return invalid("the memory limit is %d bytes, in which nothing can run; give it a unit, as in 500M or 2G", s.MemoryLimit)
	}
	for key, value := range s.Env {
		if key == "" || strings.ContainsAny(key, "=\x00") || strings.ContainsRune(value, 0) {
			return invalid("the environment variable %.80q can't be set; a name can't be empty or hold \"=\", and nothing can hold a NUL byte", key)
		}
	}
	if s.StopSignal != "" {
		if _, err := tree.ParseSignal(s.StopSignal); err != nil {
			return invalid("%v", err)
		}
	}
	if s.Size != (api.Size{}) {
		if err := CheckSize(s.Size); err != nil {
			return err
		}
	}
	return cmp.Or(
		l.CheckLabels(s),
		l.CheckCommand("the command", text),
		l.CheckCommand("the stop command", s.StopCommand),
		l.CheckCommand("the build command", s.Build),
		l.cycles(s),
		l.readiness(s.Ready),
		l.health(s.Health),
	)
}

func (l *Limits) cycles(s api.Spec) error {
	_, start := l.Compile("cycle_start", s.CycleStart)
	_, pass := l.Compile("cycle_pass", s.CyclePass)
	_, fail := l.Compile("cycle_fail", s.CycleFail)
	return cmp.Or(start, pass, fail)
}

func (l *Limits) readiness(ready api.Readiness) error {
	if _, err := l.Compile("the ready pattern", ready.Pattern); err != nil {
		return err
	}
	if port := ready.Port; port != nil && (*port < 0 || *port > 65535) {
		return invalid("the ready port is %d; give one from 1 to 65535, or 0 for any", *port)
	}
	return cmp.Or(l.checkURL("the ready URL", ready.URL), l.CheckCommand("the ready command", ready.Command))
}

func (l *Limits) health(h *api.HealthCheck) error {
	if h == nil {
		return nil
	}
	given := 0
	for _, has := range []bool{h.Command != "", h.URL != "", h.Port != 0} {
		if has {
			given++
		}
	}
	if given != 1 {
		return invalid("a health check needs exactly one of a command, a URL and a port")
	}
	if h.Port < 0 || h.Port > 65535 || h.Interval < 0 || h.Timeout < 0 || h.Failures < 0 {
		return invalid("the health check has a number out of range; a port is 1 to 65535, and nothing is negative")
	}
	return cmp.Or(l.CheckCommand("the health command", h.Command), l.checkURL("the health URL", h.URL))
}

// CheckMonitor checks a monitor, which may be nil.
func (l *Limits) CheckMonitor(spec *api.MonitorSpec) error {
	switch {
	case spec == nil:
		return nil
	case spec.Filter == "":
		return invalid("a monitor needs a filter; give a regular expression such as ERROR|panic")
	case spec.CooldownMS != nil && *spec.CooldownMS < 0 || spec.MaxEvents < 0:
		return invalid("a monitor's cooldown_ms and max_events can't be negative; leave them out for the default")
	}
	_, err := l.Compile("the monitor's filter", spec.Filter)
	return err
}

func (l *Limits) checkURL(what, text string) error {
	if err := l.CheckCommand(what, text); err != nil {
		return err
	}
	u, err := url.Parse(text)
	if text != "" && (err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https") {
		return invalid("%s %.200q is not an HTTP address; write it like http://localhost:3000/health", what, text)
	}
	return nil
}

// CheckSize checks a terminal's size.
func CheckSize(size api.Size) error {
	const most = 1000
	if size.Cols < 1 || size.Rows < 1 || size.Cols > most || size.Rows > most {
		return invalid("a terminal can't be %d by %d; each side is 1 to %d", size.Cols, size.Rows, most)
	}
	return nil
}

// CheckDir returns an error unless a command can run in dir. It may hang on a network folder.
func CheckDir(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && strings.ContainsRune(dir, utf8.RuneError): // which JSON puts for such bytes
		return invalid("cannot use the directory %.300q: its path is not valid UTF-8; rename it, or give another cwd", dir)
	case errors.Is(err, fs.ErrNotExist):
		return invalid("the directory %q does not exist; create it, or give another cwd", dir)
	case err != nil:
		return invalid("cannot use the directory %.300q: %v; give another cwd", dir, errors.Unwrap(err))
	case !info.IsDir():
		return invalid("%q is not a directory; give another cwd", dir)
	}
	return nil
}

// Compile checks a caller's regular expression, which an error calls what. It returns nil for an empty one.
func (l *Limits) Compile(what, expr string) (*match.Pattern, error) {
	if expr == "" {
		return nil, nil
	}
	if err := within(what, len(expr), l.Pattern, "pattern"); err != nil {
		return nil, err
	}
	pattern, err := match.Compile(expr)
	if err != nil {
		return nil, invalid("%s: %v", what, err)
	}
	return pattern, nil
}

// Budget returns how many bytes of output a result may hold.
func (l *Limits) Budget(maxBytes int) int {
	if maxBytes <= 0 {
		return api.DefaultMaxBytes
	}
	return min(maxBytes, int(l.Request))
}
