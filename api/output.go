package api

// DefaultMaxBytes is the budget for output in a result when none is given.
const DefaultMaxBytes = 8000

// Woke says why a waiting call returned.
type Woke string

// The reasons to wake.
const (
	WokeExit        Woke = "exit"
	WokeReady       Woke = "ready"
	WokePattern     Woke = "pattern"
	WokeOutput      Woke = "output" // only from [Read]
	WokeInput       Woke = "input"
	WokeQuiet       Woke = "quiet"
	WokeEvent       Woke = "event"
	WokeInterrupted Woke = "interrupted"
	WokeTimeout     Woke = "timeout"
)

// Output is text for a model: cleaned, masked and within a budget.
type Output struct {
	Text string `json:"text"`
	// Cursor is where the next read begins.
	Cursor int64 `json:"cursor"`
	// More says that a read from a cursor stopped at its budget.
	More bool `json:"more,omitempty"`
	// Screen says that Text is a terminal's rendered screen.
	Screen bool `json:"screen,omitempty"`
}

// Report is a process, with what there is to say of it.
type Report struct {
	Process Process `json:"process"`
	// Output is nil if the call did not read any.
	Output *Output `json:"output,omitempty"`
	// Notes are single lines of fact or advice, such as who holds a port.
	Notes []string `json:"notes,omitempty"`
}

// Result answers a call about one process.
type Result struct {
	Report
	// Woke is empty if the call did not wait.
	Woke Woke `json:"woke,omitempty"`
	// Reused says that a start returned a process that was already live.
	Reused bool `json:"reused,omitempty"`
	// Outcome says whether a start or restart came up.
	Outcome StartOutcome `json:"outcome,omitempty"`
	Delivery
}

// StartOutcome is how a start stood when its call returned.
type StartOutcome string

// The outcomes.
const (
	StartUp         StartOutcome = "up" // it is ready, or has no readiness and has not failed, or is a task that succeeded
	StartFailed     StartOutcome = "failed"
	StartNeedsInput StartOutcome = "needs_input" // it asked a question before it was ready
	StartNotYet     StartOutcome = "not_yet"     // the wait ran out or was interrupted, and it is still live
)

// ReadRequest reads what the caller's lease has not seen; with no lease, everything.
type ReadRequest struct {
	Name string `json:"name"`
	// Wait bounds the wait for a line that passes the filter.
	Wait    Duration `json:"wait_seconds,omitempty"`
	Filter  string   `json:"filter,omitempty"`
	Exclude bool     `json:"filter_exclude,omitempty"`
	// Cursor reads a page from there, and Tail the last lines that pass the filter. Neither moves the lease's place.
	Cursor   *int64 `json:"cursor,omitempty"`
	Tail     int    `json:"tail,omitempty"`
	MaxBytes int    `json:"max_bytes,omitempty"`
	// Screen asks for a terminal's rendered screen. The default is to give it for a full-screen program.
	Screen *bool `json:"screen,omitempty"`
}

// WaitRequest blocks until something happens to some processes.
type WaitRequest struct {
	// Names defaults to the live processes of the caller's lease, or with none, of the workspace.
	Names []string `json:"names,omitempty"`
	// Until is exit, ready, input, quiet, settled or event. The default is exit, or Pattern if given.
	Until Woke `json:"until,omitempty"`
	// Pattern looks at this run's unread output, or from Cursor; -1 means from now.
	Pattern string `json:"pattern,omitempty"`
	Cursor  *int64 `json:"cursor,omitempty"`
	// MinCompleted is how many of the processes must get there; by default 1, or all of them until settled.
	MinCompleted int      `json:"min_completed,omitempty"`
	Wait         Duration `json:"wait_seconds"`
	MaxBytes     int      `json:"max_bytes,omitempty"`
}

// WaitResult reports on every process waited for, those that ended the wait first.
type WaitResult struct {
	Woke Woke `json:"woke"`
	// Verdict answers a wait until settled, for all the processes together.
	Verdict Verdict  `json:"verdict,omitempty"`
	Reports []Report `json:"reports"`
	Delivery
}

// InputRequest types into a process: Data, then Text, then Keys, then the end of file.
type InputRequest struct {
	Name string `json:"name"`
	// Data is sent exactly as it is.
	Data []byte `json:"data,omitempty"`
	// Text is followed by Enter if Keys is nil.
	Text *string `json:"text,omitempty"`
	// Paste sends Text as a terminal pastes it: with no Enter, and between the marks that the program has asked for.
	Paste bool     `json:"paste,omitempty"`
	Keys  []string `json:"keys,omitzero"`
	EOF   bool     `json:"eof,omitempty"`
	// Wait bounds the wait for the program to prompt again or fall quiet. With 0, nothing is read.
	Wait     Duration `json:"wait_seconds,omitempty"`
	MaxBytes int      `json:"max_bytes,omitempty"`
}

// ResizeRequest changes a terminal's size.
type ResizeRequest struct {
	Name string `json:"name"`
	Size Size   `json:"size"`
}

// TailRequest reads the bytes of one of tend's logs, or of a file in the workspace.
type TailRequest struct {
	// Path is absolute, or relative to the workspace.
	Path string `json:"path"`
	// StartOffset, if nil or negative, is the end of the file.
	StartOffset *int64   `json:"start_offset,omitempty"`
	Follow      Duration `json:"follow_seconds,omitempty"`
}

// TailResult holds undigested bytes, with secrets masked at equal length.
type TailResult struct {
	Path        string `json:"path"`
	StartOffset int64  `json:"start_offset"`
	EndOffset   int64  `json:"end_offset"`
	Data        []byte `json:"data"`
	Truncated   bool   `json:"truncated"`
	// Follow is the time that was allowed, after its limit.
	Follow Duration `json:"follow_seconds"`
	Notes  []string `json:"notes,omitempty"`
	Delivery
}

// LogFormat says how a log's bytes are sent.
type LogFormat string

// The formats.
const (
	LogText     LogFormat = "text"     // whole lines, cleaned and masked; the default
	LogMasked   LogFormat = "masked"   // escape codes kept, secrets masked
	LogRaw      LogFormat = "raw"      // byte-exact
	LogTerminal LogFormat = "terminal" // for attaching: the current screen, then raw bytes less the queries that tend answers
)

// LogsRequest streams a process's retained output. It moves no lease's place.
type LogsRequest struct {
	Name   string    `json:"name"`
	Format LogFormat `json:"format,omitempty"`
	// The stream begins at Cursor, else at the last Tail lines, else at the start.
	Cursor *int64 `json:"cursor,omitempty"`
	Tail   *int   `json:"tail,omitempty"`
	// Grep keeps the lines that match. It needs the text format.
	Grep string `json:"grep,omitempty"`
	// Follow goes on until the process has ended.
	Follow bool `json:"follow,omitempty"`
	// Foreground also ends the stream when the process moves to the background.
	Foreground bool `json:"foreground,omitempty"`
	// MaxLag, if set, skips ahead whenever the reader is more than this many bytes behind.
	MaxLag int64 `json:"max_lag,omitempty"`
}

// Chunk is one piece of a log.
type Chunk struct {
	// Lost counts the bytes before Data that are gone or were skipped.
	Lost int64  `json:"lost,omitempty"`
	Data []byte `json:"data,omitempty"`
	// Cursor resumes the stream after this chunk.
	Cursor int64 `json:"cursor"`
	// Process is set on the first and last chunks. If it has not ended on the last
	// chunk of a foreground stream, it has moved to the background.
	Process *Process `json:"process,omitempty"`
	// Interrupted is set on that last chunk if an interrupt moved it, rather than [Background].
	Interrupted bool `json:"interrupted,omitempty"`
	// Notes say why output was lost, where there is more to say than the log's limit.
	Notes []string `json:"notes,omitempty"`
}

// Screen is a terminal's contents, for a viewer that has no emulator.
type Screen struct {
	Size      Size     `json:"size"`
	Rows      [][]Span `json:"rows"`
	CursorCol int      `json:"cursor_col"`
	CursorRow int      `json:"cursor_row"`
	// CursorHidden is set if the program has hidden its cursor.
	CursorHidden bool `json:"cursor_hidden,omitempty"`
}

// Span is a run of text in one style.
type Span struct {
	Text string `json:"text"`
	// FG and BG are empty for the default, "0" to "15" for a palette colour, else "#rrggbb".
	FG        string `json:"fg,omitempty"`
	BG        string `json:"bg,omitempty"`
	Bold      bool   `json:"bold,omitempty"`
	Faint     bool   `json:"faint,omitempty"`
	Italic    bool   `json:"italic,omitempty"`
	Underline bool   `json:"underline,omitempty"`
	Reverse   bool   `json:"reverse,omitempty"`
	Strike    bool   `json:"strike,omitempty"`
	// Wide is set on a screen's span that is one character, two columns wide.
	Wide bool `json:"wide,omitempty"`
}
