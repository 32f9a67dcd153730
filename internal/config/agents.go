package config

import "time"

// Agents holds the times and counts of supervised agents.
type Agents struct {
	CallTimeout Duration `toml:"call_timeout"`
	// AutoStartGap is the pause between two agents that start by themselves.
	AutoStartGap Duration `toml:"auto_start_gap"`
	// ShutdownGrace is how long an agent has to exit once asked, before its tree is stopped.
	ShutdownGrace Duration `toml:"shutdown_grace"`

	// PingMisses pings in a row without a reply mark an agent unhealthy. A PingInterval of 0 sends none.
	PingInterval Duration `toml:"ping_interval"`
	PingTimeout  Duration `toml:"ping_timeout"`
	PingMisses   int      `toml:"ping_misses"`

	// A crashed agent runs again after RestartDelay, at most RestartLimit times in any RestartWindow.
	RestartDelay  Duration `toml:"restart_delay"`
	RestartLimit  int      `toml:"restart_limit"`
	RestartWindow Duration `toml:"restart_window"`
	// CrashStreak runs in a row, each shorter than StableAfter, also end the restarts.
	CrashStreak int      `toml:"crash_streak"`
	StableAfter Duration `toml:"stable_after"`

	// ProbeTimeout is how long an MCP server may ignore server/discover before initialize is tried.
	ProbeTimeout     Duration `toml:"probe_timeout"`
	HandshakeTimeout Duration `toml:"handshake_timeout"`
	// IdleTimeout is how long a server that was started for connected hosts outlives the last one.
	IdleTimeout Duration `toml:"idle_timeout"`
	// DownloadStall is how long a download may deliver nothing.
	DownloadStall Duration `toml:"download_stall"`

	// CrashLog and Notifications are how many of each are kept.
	CrashLog      int `toml:"crash_log"`
	Notifications int `toml:"notifications"`
}

func defaultAgents() Agents {
	return Agents{
		CallTimeout:      Duration(30 * time.Second),
		AutoStartGap:     Duration(100 * time.Millisecond),
		ShutdownGrace:    Duration(5 * time.Second),
		PingInterval:     Duration(30 * time.Second),
		PingTimeout:      Duration(10 * time.Second),
		PingMisses:       3,
		RestartDelay:     Duration(2 * time.Second),
		RestartLimit:     3,
		RestartWindow:    Duration(time.Minute),
		CrashStreak:      5,
		StableAfter:      Duration(5 * time.Minute),
		ProbeTimeout:     Duration(3 * time.Second),
		HandshakeTimeout: Duration(time.Minute),
		IdleTimeout:      Duration(30 * time.Second),
		DownloadStall:    Duration(time.Minute),
		CrashLog:         100,
		Notifications:    200,
	}
}
