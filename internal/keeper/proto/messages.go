// Package proto has the messages between a keeper and its daemon, the frames
// that carry them, and the daemon's Client.
package proto

import (
	"time"

	"github.com/tend/tend/internal/sys/tree"
)

// Protocol is the version of the messages in this package. A new daemon must work
// with an older keeper, so a field is never renamed, removed or given a new
// meaning, and a daemon checks Hello.Features before relying on a newer one.
const Protocol = 1

// InputLimit is how many bytes of input may wait for one run to read them.
const InputLimit = 32 << 20

// HoldPatience is how long a hold makes a run wait without being renewed. It outlasts a restart of the daemon.
const HoldPatience = 10 * time.Second

// Hello is what a keeper tells a daemon that has just connected.
type Hello struct {
	Protocol int
	PID      int
	Life     string    // random, and different for every keeper that has ever run; a renewed one keeps it
	Version  string    // of the keeper's build
	Sandbox  string    // as caller.Sandbox reports it in the keeper
	Runs     []RunInfo `json:"-"`

	Renewable bool      `json:",omitempty"` // see Client.Renew
	Features  []Feature `json:",omitempty"` // see Client.Require
	// Warning is a sentence for the user, if something in the keeper's surroundings puts its commands at risk.
	Warning string `json:",omitempty"`
}

// RunInfo describes a run that the keeper holds, from Spawn until Release.
type RunInfo struct {
	Started
	Run       string
	Mark      tree.Mark
	Meta      []byte `json:",omitempty"`
	Exit      *Exit  `json:",omitempty"` // nil while the first process lives
	Leftovers []int  `json:",omitempty"`
	// Inherited says that an earlier keeper saved this exit and died. Whatever
	// is left of the tree is out of this keeper's reach: see tree.End.
	Inherited bool `json:",omitempty"`
}

// Streams says where a run's stdout and stderr go.
type Streams int

const (
	// Merged sends both through one pipe to Log, which keeps their order.
	Merged Streams = iota
	// Split sends both to Log, with an index that tells them apart.
	Split
	// Separate sends stdout to StdoutLog and stderr to Log, as an agent that
	// speaks a protocol on stdout needs.
	Separate
)

// Size is the size of a terminal.
type Size struct{ Cols, Rows int }

// Spec says what to start.
type Spec struct {
	Run  string    // a unique id; a second Spawn with it returns the first one's result
	Mark tree.Mark // from tree.NewMark

	// These travel beside the JSON, which would mangle bytes that aren't UTF-8.
	Command string   `json:"-"` // shell text, used if Argv is empty
	Argv    []string `json:"-"` // passed unchanged; Argv[0] is looked up in Env's PATH
	Dir     string   `json:"-"`
	Env     []string `json:"-"` // the whole environment; the keeper adds TEND_RUN
	Meta    []byte   `json:"-"` // opaque; comes back in Hello

	Umask  int               // applied as it is: 0 means 000
	Limits map[string]uint64 `json:",omitempty"` // soft limits, from caller.Limits
	Nice   *int              `json:",omitempty"`
	// LowPriority starts the run as Client.LowerPriority would leave it. It needs FeaturePriority.
	LowPriority bool `json:",omitempty"`
	// StopMainFirst has each stop signal only the main process at first. It needs FeatureStopMain.
	StopMainFirst bool `json:",omitempty"`

	Log       string
	LogLimit  int64 // for each of the logs; 0 means no limit
	Streams   Streams
	StdoutLog string `json:",omitempty"`
	Stdin     bool   // open for Input, rather than at end of file
	Terminal  *Size  `json:",omitempty"` // run on a terminal; Streams and Stdin are then ignored
}

// Started identifies a run's first process.
type Started struct {
	PID         int
	StartTime   int64 // in the system's own unit; with the boot id, it tells a reused pid apart
	Time        time.Time
	LogStart    int64 // the offset in Log at which this run begins
	StdoutStart int64 // the same in StdoutLog
	// Unmet names the Limits that are above the keeper's hard ones, which the run got instead.
	Unmet string `json:",omitempty"`
}

// Exit is the end of a run's first process. All that it wrote is in the logs.
type Exit struct {
	Code      *int        // nil if a signal ended it
	Signal    tree.Signal `json:",omitempty"`
	Time      time.Time
	LogEnd    int64
	StdoutEnd int64
	// Dropped counts output that a full disk refused. The log shows it as a gap
	// only once there is room to record that.
	Dropped int64 `json:",omitempty"`
	// DropCause is the system's reason, such as "no space left on device". DropTail
	// is the end of Log, raw and 2 KiB at most, if that was among what was dropped.
	DropCause string `json:",omitempty"`
	DropTail  []byte `json:",omitempty"`
	// Usage is the tree's up to now, with any leftovers. It needs FeatureUsage.
	Usage tree.Usage `json:",omitzero"`
}

// Stopped is the result of a stop.
type Stopped struct {
	Signal    tree.Signal // the last one needed; empty if nothing was alive
	Survivors []int       // what could not be ended
	Spared    []int
	// Strays are live orphans that fit no tree and began after this run did, so they may be its own.
	Strays []int `json:",omitempty"`
	Exit   *Exit // nil only if the first process is among the survivors
}

// Typed is the result of Input.
type Typed struct {
	LogEnd    int64 // the log's end before the write: the answer comes after it
	Hidden    bool  // the terminal was in line mode with echo off
	Duplicate bool  // the id was seen before; nothing was written, and the rest is the first result
}

// Probe holds facts about what a run is doing. Drawing conclusions is the daemon's job.
type Probe struct {
	Members []int // live pids, parents before their children
	tree.Activity
	Unread    int  // bytes of input that are queued, or written and not yet read
	Terminal  bool // Echo and Canonical are meaningful
	Echo      bool
	Canonical bool // line mode
}

// NoticeKind says what a Notice is about.
type NoticeKind string

// The kinds of notice. A daemon ignores a kind that it doesn't know.
const (
	// Output answers a Watch, with Log and End. For a StdoutLog it also comes when the
	// disk refuses output, and LostTo is then the offset at which the log will go on.
	// It comes with DropCause, unasked, when the disk first refuses some of a run's output.
	Output NoticeKind = "output"
	// Exited has Run, Exit and Leftovers. It can arrive before the run's Spawn
	// has returned, and before or after its Stop has.
	Exited NoticeKind = "exited"
	// Leftovers has Run and its new Leftovers, which are empty once the tree is.
	Leftovers NoticeKind = "leftovers"
	// Shutdown says that the keeper got TERM or INT. The daemon should stop what
	// it runs and call Client.Shutdown; the keeper doesn't wait for long.
	Shutdown NoticeKind = "shutdown"
)

// Notice is something that the keeper tells the daemon unasked.
type Notice struct {
	Kind      NoticeKind
	Log       string `json:",omitempty"`
	End       int64  `json:",omitempty"`
	LostTo    int64  `json:",omitempty"`
	DropCause string `json:",omitempty"`
	Run       string `json:",omitempty"`
	Exit      *Exit  `json:",omitempty"`
	Leftovers []int  `json:",omitempty"`
}

// Error is a refusal by the keeper. Compare it with errors.Is.
type Error struct {
	Kind    string
	Message string
}

func (e *Error) Error() string { return e.Message }

// Is matches errors of the same kind, whatever their wording.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Kind == e.Kind
}

// The errors that callers tell apart.
var (
	ErrGone         = &Error{"gone", "the keeper has gone"}
	ErrUnknownRun   = &Error{"unknown_run", "the keeper holds no such run"}
	ErrShuttingDown = &Error{"shutting_down", "tend is shutting down; try again"}
	ErrInputClosed  = &Error{"input_closed", "its input is closed"}
	ErrInputFull    = &Error{"input_full", "it is not reading its input, and the limit of 32 MiB of waiting input would be passed; wait until it reads, or stop it"}
	ErrLineTooLong  = &Error{"line_too_long", "the line is too long for a terminal in line mode"}
	ErrTooOld       = &Error{"unsupported", "the keeper is too old for that"}
	ErrNoTerminal   = &Error{"no_terminal", "it has no terminal"}
)
