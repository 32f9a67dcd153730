// Package config reads the daemon's settings from config.toml. Every one has a default.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/textfile"
)

// Settings is the whole of config.toml.
type Settings struct {
	// Spare names the leftovers that clean-up which nobody asked for leaves alone.
	Spare []string `toml:"spare"`
	// StopGrace is how long a tree has between TERM and KILL.
	StopGrace Duration `toml:"stop_grace"`
	// AgentsDir holds the agents' files, and Manifest names a manifest elsewhere.
	AgentsDir string `toml:"agents_dir"`
	Manifest  string `toml:"manifest"`

	Limits  Limits  `toml:"limits"`
	Restart Restart `toml:"restart"`
	Agents  Agents  `toml:"agents"`
}

// Limits bounds what tend holds. Past those on logs and records the oldest go;
// past any other, a request is refused.
type Limits struct {
	Processes int      `toml:"processes"`
	Log       Size     `toml:"log"`
	AllLogs   Size     `toml:"all_logs"`
	Ended     int      `toml:"ended"`
	EndedAge  Duration `toml:"ended_age"`
	Name      Size     `toml:"name"`
	Command   Size     `toml:"command"`
	Pattern   Size     `toml:"pattern"`
	Metadata  Size     `toml:"metadata"`
	Request   Size     `toml:"request"`
}

// Restart is the backoff of commands that have a restart policy.
type Restart struct {
	Delay    Duration `toml:"delay"`
	MaxDelay Duration `toml:"max_delay"`
	Limit    int      `toml:"limit"`
	Window   Duration `toml:"window"`
	Streak   int      `toml:"streak"`
	Stable   Duration `toml:"stable"`
}

// Default returns the settings of an empty file.
func Default() Settings {
	return Settings{
		Spare:     []string{"tmux", "screen", "ssh-agent", "ssh", "gpg-agent", "GradleDaemon"},
		StopGrace: Duration(2 * time.Second),
		Limits: Limits{
			Processes: 4096,
			Log:       64 << 20,
			AllLogs:   2 << 30,
			Ended:     1000,
			EndedAge:  Duration(7 * 24 * time.Hour),
			Name:      128,
			Command:   100 << 10,
			Pattern:   4 << 10,
			Metadata:  16 << 10,
			Request:   16 << 20,
		},
		Restart: Restart{
			Delay:    Duration(500 * time.Millisecond),
			MaxDelay: Duration(30 * time.Second),
			Limit:    5,
			Window:   Duration(time.Minute),
			Streak:   5,
			Stable:   Duration(5 * time.Minute),
		},
		Agents: defaultAgents(),
	}
}

// Load reads the file at path over the defaults. A missing file is an empty one.
func Load(path string) (Settings, error) {
	settings := Default()
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return settings, nil
	} else if err != nil {
		return settings, err
	}
	// The first pass knows the line of an error, but takes "stop_grace = 10" for nanoseconds.
	if err = toml.NewDecoder(strings.NewReader(string(text))).DisallowUnknownFields().Decode(&settings); err == nil {
		err = toml.NewDecoder(strings.NewReader(string(text))).EnableUnmarshalerInterface().Decode(&settings)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return settings, fmt.Errorf("%s:%d: there is no setting %q; correct or remove it", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return settings, fmt.Errorf("%s:%d: %s", path, line, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	if err != nil {
		return settings, fmt.Errorf("%s: %w", path, err)
	}
	limits := reflect.ValueOf(settings.Limits)
	for field, value := range limits.Fields() {
		if value.Int() <= 0 {
			return settings, fmt.Errorf("%s: limits.%s must be above 0; raise or remove it", path, field.Tag.Get("toml"))
		}
	}
	for table, section := range map[string]any{"restart": settings.Restart, "agents": settings.Agents} {
		for field, value := range reflect.ValueOf(section).Fields() {
			if value.CanInt() && value.Int() < 0 {
				return settings, fmt.Errorf("%s: %s.%s can't be negative; raise or remove it", path, table, field.Tag.Get("toml"))
			}
		}
	}
	return settings, nil
}

// Duration is written "30s", "5m", "7d" or as bare seconds.
type Duration time.Duration

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// UnmarshalText reads a duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := api.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// UnmarshalTOML reads a duration that may be a bare integer.
func (d *Duration) UnmarshalTOML(value []byte) error { return d.UnmarshalText(bytes.Trim(value, `"'`)) }

// Size is written "512M", "2GB" or as bare bytes.
type Size int64

func (s Size) String() string { return api.FormatSize(int64(s)) }

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	parsed, err := api.ParseSize(string(text))
	*s = Size(parsed)
	return err
}
