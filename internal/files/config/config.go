// Package config reads the daemon's settings from config.toml. Every one has a default.
package config

import (
	"time"

	"github.com/tend/tend/api"
)

// Settings is the whole of config.toml.
type Settings struct {
	// Spare names the leftovers that clean-up which nobody asked for leaves alone.
	Spare []string `toml:"spare"`
	// StopGrace is how long a tree has between TERM and KILL.
	StopGrace api.Duration `toml:"stop_grace"`
	// Shell runs the text of commands, in place of /bin/sh.
	Shell string `toml:"shell"`
	// AgentsDir holds the agents' files, and Manifest names a manifest elsewhere.
	AgentsDir string `toml:"agents_dir"`
	Manifest  string `toml:"manifest"`
	// Resume brings kept servers back when tend starts.
	Resume bool `toml:"resume"`
	// ProxyPort is the port in the proxy's URLs. With 0, tend picks one and keeps it.
	ProxyPort Port `toml:"proxy_port"`

	Limits  Limits  `toml:"limits"`
	Restart Restart `toml:"restart"`
	Agents  Agents  `toml:"agents"`
	Budget  Budget  `toml:"budget"`
	Queues  Queues  `toml:"queues"`
}

// Limits bounds what tend holds. Past those on logs and records the oldest go;
// past any other, a request is refused.
type Limits struct {
	Processes int          `toml:"processes"`
	Log       Size         `toml:"log"`
	AllLogs   Size         `toml:"all_logs"`
	Ended     int          `toml:"ended"`
	EndedAge  api.Duration `toml:"ended_age"`
	Name      Size         `toml:"name"`
	Command   Size         `toml:"command"`
	Pattern   Size         `toml:"pattern"`
	Metadata  Size         `toml:"metadata"`
	Request   Size         `toml:"request"`
}

// Restart is the backoff of commands that have a restart policy.
type Restart struct {
	Delay    api.Duration `toml:"delay"`
	MaxDelay api.Duration `toml:"max_delay"`
	Limit    int          `toml:"limit"`
	Window   api.Duration `toml:"window"`
	Streak   int          `toml:"streak"`
	Stable   api.Duration `toml:"stable"`
}

// Default returns the settings of an empty file.
func Default() Settings {
	return Settings{
		Spare:     []string{"tmux", "screen", "ssh-agent", "ssh", "gpg-agent", "GradleDaemon"},
		StopGrace: api.Duration(2 * time.Second),
		Limits: Limits{
			Processes: 4096,
			Log:       64 << 20,
			AllLogs:   2 << 30,
			Ended:     1000,
			EndedAge:  api.Duration(7 * 24 * time.Hour),
			Name:      128,
			Command:   100 << 10,
			Pattern:   4 << 10,
			Metadata:  16 << 10,
			Request:   16 << 20,
		},
		Restart: Restart{
			Delay:    api.Duration(500 * time.Millisecond),
			MaxDelay: api.Duration(30 * time.Second),
			Limit:    5,
			Window:   api.Duration(time.Minute),
			Streak:   5,
			Stable:   api.Duration(5 * time.Minute),
		},
		Agents: defaultAgents(),
		Budget: Budget{Enabled: true},
	}
}

// Size is written "512M", "2GB" or as bare bytes.
type Size int64

func (s Size) String() string { return api.FormatSize(int64(s)) }

// Port is a TCP port, or 0.
type Port uint16
