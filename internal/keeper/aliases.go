package keeper

import "github.com/tend/tend/internal/keeper/proto"

// The names that the daemon has yet to take from package proto.
type (
	Client  = proto.Client
	Exit    = proto.Exit
	Hello   = proto.Hello
	Notice  = proto.Notice
	Probe   = proto.Probe
	RunInfo = proto.RunInfo
	Size    = proto.Size
	Spec    = proto.Spec
	Started = proto.Started
	Stopped = proto.Stopped
	Streams = proto.Streams
	Typed   = proto.Typed
)

// See package proto.
const (
	Merged    = proto.Merged
	Split     = proto.Split
	Separate  = proto.Separate
	Output    = proto.Output
	Exited    = proto.Exited
	Leftovers = proto.Leftovers
	Shutdown  = proto.Shutdown
)

// See package proto.
var (
	Connect         = proto.Connect
	SavedExits      = proto.SavedExits
	ErrGone         = proto.ErrGone
	ErrUnknownRun   = proto.ErrUnknownRun
	ErrShuttingDown = proto.ErrShuttingDown
	ErrLineTooLong  = proto.ErrLineTooLong
	ErrNoTerminal   = proto.ErrNoTerminal
	ErrInputFull    = proto.ErrInputFull
	ErrInputClosed  = proto.ErrInputClosed
)
