package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/match"
)

func invalid(format string, args ...any) error { return api.Errorf(api.Invalid, format, args...) }

// within refuses a text that is past the named limit.
func within(what string, size int, limit config.Size, setting string) error {
	if int64(size) <= int64(limit) {
		return nil
	}
	return api.Errorf(api.Limit, "%s is too long: %d bytes, and the limit is %d; shorten it, or raise limits.%s in config.toml", what, size, int64(limit), setting)
}

// validateLabels checks the texts that every kind of process has.
func (r *Registry) validateLabels(s api.Spec, owner string) error {
	limits := r.Settings.Limits
	metadata, err := json.Marshal(s.Metadata)
	if err != nil {
		return invalid("the metadata is not JSON: %v", err)
	}
	return cmp.Or(
		within("the name", len(s.Name), limits.Name, "name"),
		within("the owner", len(owner), limits.Name, "name"),
		within("the capability", len(s.Capability), limits.Name, "name"),
		within("the description", len(s.Description), limits.Metadata, "metadata"),
		within("the metadata", len(metadata), limits.Metadata, "metadata"),
	)
}

// Validate checks all of a spec that doesn't depend on the caller or on what is running.
func (r *Registry) Validate(s api.Spec) error {
	text := s.Command + strings.Join(s.Args, " ")
	switch {
	case strings.TrimSpace(text) == "":
		return invalid("there is no command; give the shell text to run")
	case s.Name != "" && strings.TrimSpace(s.Name) == "":
		return invalid("the name is blank; give one that can be typed, or none")
	case strings.ContainsRune(text+s.StopCommand+s.Cwd, 0):
		return invalid("the command or its directory holds a NUL byte, which no program can be given; remove it")
	case !slices.Contains([]api.RestartPolicy{"", api.RestartNever, api.RestartOnFailure, api.RestartAlways}, s.Restart):
		return invalid("restart is %.40q; use never, on-failure or always", s.Restart)
	case s.Timeout < 0 || s.StopGrace != nil && *s.StopGrace < 0:
		return invalid("the timeout and the stop's grace time can't be negative; leave them out for the default")
	case s.MemoryLimit < 0 || s.LogLimit < 0:
		return invalid("the memory and log limits can't be negative; leave them out for the default")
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
		if err := validateSize(s.Size); err != nil {
			return err
		}
	}
	return cmp.Or(
		r.validateLabels(s, ""),
		within("the command", len(text), r.Settings.Limits.Command, "command"),
		within("the stop command", len(s.StopCommand), r.Settings.Limits.Command, "command"),
		r.validateReadiness(s.Ready),
		r.validateHealth(s.Health),
	)
}

func (r *Registry) validateReadiness(ready api.Readiness) error {
	if _, err := r.compile("the ready pattern", ready.Pattern); err != nil {
		return err
	}
	if port := ready.Port; port != nil && (*port < 0 || *port > 65535) {
		return invalid("the ready port is %d; give one from 1 to 65535, or 0 for any", *port)
	}
	return validateURL("the ready URL", ready.URL)
}

func (r *Registry) validateHealth(h *api.HealthCheck) error {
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
	return cmp.Or(within("the health command", len(h.Command), r.Settings.Limits.Command, "command"), validateURL("the health URL", h.URL))
}

func validateURL(what, text string) error {
	u, err := url.Parse(text)
	if text != "" && (err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https") {
		return invalid("%s %.200q is not an HTTP address; write it like http://localhost:3000/health", what, text)
	}
	return nil
}

func validateSize(size api.Size) error {
	const most = 1000
	if size.Cols < 1 || size.Rows < 1 || size.Cols > most || size.Rows > most {
		return invalid("a terminal can't be %d by %d; each side is 1 to %d", size.Cols, size.Rows, most)
	}
	return nil
}

func validateDir(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return invalid("the directory %q does not exist; create it, or give another cwd", dir)
	case err != nil:
		return invalid("cannot use the directory %.300q: %v; give another cwd", dir, errors.Unwrap(err))
	case !info.IsDir():
		return invalid("%q is not a directory; give another cwd", dir)
	}
	return nil
}

// compile returns nil for an empty expression.
func (r *Registry) compile(what, expr string) (*match.Pattern, error) {
	if expr == "" {
		return nil, nil
	}
	if err := within(what, len(expr), r.Settings.Limits.Pattern, "pattern"); err != nil {
		return nil, err
	}
	pattern, err := match.Compile(expr)
	if err != nil {
		return nil, invalid("%s: %v", what, err)
	}
	return pattern, nil
}

// budget returns how many bytes of output a result may hold.
func (r *Registry) budget(maxBytes int) int {
	if maxBytes <= 0 {
		return api.DefaultMaxBytes
	}
	return min(maxBytes, int(r.Settings.Limits.Request))
}
