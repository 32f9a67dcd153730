package cli

import "os"

// app is what every verb shares: the streams, the global flags and the client.
type app struct {
	stdin, stdout, stderr *os.File
	// color says that stdout is a terminal that wants colour.
	color bool

	json       bool
	workspace  string
	host       string
	everywhere bool
	// owner is who the client speaks for. A verb may set it before its first call of client.
	owner string
}

func newApp() *app {
	return &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, color: wantsColor(os.Stdout)}
}

func (a *app) close() {}
