package api

import "time"

// Routes that read the output of several processes as one, in the order of its writing.
const (
	MergedLogs Stream[MergedLogsRequest, MergedChunk] = "/v1/processes/merged-logs"
	ReadMerged Call[ReadMergedRequest, MergedResult]  = "/v1/processes/read-merged"
)

// MaxMerged is how many processes one call merges.
const MaxMerged = 200

// MergedLogsRequest streams the cleaned and masked lines of several processes. It moves no lease's place.
type MergedLogsRequest struct {
	// Names are by default the workspace's listed processes and its project's, less foreground commands.
	Names []string `json:"names,omitempty"`
	// Since leaves out what is older, and Tail all but the last lines of each process.
	Since Duration `json:"since_seconds,omitempty"`
	Tail  *int     `json:"tail,omitempty"`
	// Grep keeps the lines that match.
	Grep string `json:"grep,omitempty"`
	// Follow goes on until every process has ended, and takes in those that are started meanwhile.
	Follow bool `json:"follow,omitempty"`
	// Cursors resumes a stream. It holds, by process id, the last cursor that its chunks gave.
	Cursors map[string]int64 `json:"cursors,omitempty"`
}

// MergedChunk is one piece of a merged log.
type MergedChunk struct {
	Lines []MergedLine `json:"lines,omitempty"`
	// Names are those of the processes that have just joined the stream.
	Names []string `json:"names,omitempty"`
	// Cursors holds the cursors that have moved, by process id.
	Cursors map[string]int64 `json:"cursors,omitempty"`
	Notes   []string         `json:"notes,omitempty"`
}

// MergedLine is a line of one process's output, or a gap in it.
type MergedLine struct {
	// Name and Process are the process's name and id.
	Name    string `json:"name"`
	Process string `json:"process"`
	// Time is when its last byte was written. A log that an older tend wrote has none.
	Time time.Time `json:"time,omitzero"`
	Text string    `json:"text"`
	// Lost, if set, stands for so many bytes that are no longer in the log.
	Lost int64 `json:"lost,omitempty"`
}

// ReadMergedRequest reads what the caller's lease has not seen of several processes, within one budget.
type ReadMergedRequest struct {
	// Names are as in [MergedLogsRequest].
	Names []string `json:"names,omitempty"`
	// Since and Tail are as there too. Either reads what has been seen as well, and neither moves the lease's place.
	Since Duration `json:"since_seconds,omitempty"`
	Tail  int      `json:"tail,omitempty"`
	// FromStart reads all that is retained, as a search needs to. It does not move the place either.
	FromStart bool `json:"from_start,omitempty"`
	// Wait bounds the wait for a line of any of them that passes the filter.
	Wait     Duration `json:"wait_seconds,omitempty"`
	Filter   string   `json:"filter,omitempty"`
	Exclude  bool     `json:"filter_exclude,omitempty"`
	MaxBytes int      `json:"max_bytes,omitempty"`
}

// MergedResult holds the lines of every process whose output fits its share of the budget.
// Any other has a digest in its report.
type MergedResult struct {
	Lines   []MergedLine `json:"lines"`
	Reports []Report     `json:"reports"`
	// Woke is empty if the call did not wait.
	Woke  Woke     `json:"woke,omitempty"`
	Notes []string `json:"notes,omitempty"`
	Delivery
}
