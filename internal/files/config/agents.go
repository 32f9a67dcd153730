package config

import (
	"time"

	"github.com/tend/tend/api"
)

// Agents holds the times and counts of supervised agents.
type Agents struct {
	CallTimeout api.Duration `toml:"call_timeout"`
	// AutoStartGap is the pause between two agents that start by themselves.
	AutoStartGap api.Duration `toml:"auto_start_gap"`
	// ShutdownGrace is how long an agent has to exit once asked, before its tree is stopped.
	ShutdownGrace api.Duration `toml:"shutdown_grace"`

	// PingMisses pings in a row without a reply mark an agent unhealthy. A PingInterval of 0 sends none.
	PingInterval api.Duration `toml:"ping_interval"`
	PingTimeout  api.Duration `toml:"ping_timeout"`
	PingMisses   int          `toml:"ping_misses"`

	// A crashed agent runs again after RestartDelay, at most RestartLimit times in any RestartWindow.
	RestartDelay  api.Duration `toml:"restart_delay"`
	RestartLimit  int          `toml:"restart_limit"`
	RestartWindow api.Duration `toml:"restart_window"`
	// CrashStreak runs in a row, each shorter than StableAfter, also end the restarts.
	CrashStreak int          `toml:"crash_streak"`
	StableAfter api.Duration `toml:"stable_after"`

	// ProbeTimeout is how long an MCP server may ignore server/discover before initialize is tried.
	ProbeTimeout     api.Duration `toml:"probe_timeout"`
	HandshakeTimeout api.Duration `toml:"handshake_timeout"`
	// IdleTimeout is how long a server that was started for connected hosts outlives the last one.
	IdleTimeout api.Duration `toml:"idle_timeout"`
	// DownloadStall is how long a download may deliver nothing.
	DownloadStall api.Duration `toml:"download_stall"`

	// CrashLog and Notifications are how many of each are kept.
	CrashLog      int `toml:"crash_log"`
	Notifications int `toml:"notifications"`
}

func defaultAgents() Agents {
	return Agents{
		CallTimeout:      api.Duration(30 * time.Second),
		AutoStartGap:     api.Duration(100 * time.Millisecond),
		ShutdownGrace:    api.Duration(5 * time.Second),
		PingInterval:     api.Duration(30 * time.Second),
		PingTimeout:      api.Duration(10 * time.Second),
		PingMisses:       3,
		RestartDelay:     api.Duration(2 * time.Second),
		RestartLimit:     3,
		RestartWindow:    api.Duration(time.Minute),
		CrashStreak:      5,
		StableAfter:      api.Duration(5 * time.Minute),
		ProbeTimeout:     api.Duration(3 * time.Second),
		HandshakeTimeout: api.Duration(time.Minute),
		IdleTimeout:      api.Duration(30 * time.Second),
		DownloadStall:    api.Duration(time.Minute),
		CrashLog:         100,
		Notifications:    200,
	}
}
