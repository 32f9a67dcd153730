package api

// Routes that show a log to a person.
const (
	Lines  Stream[LinesRequest, LineBatch]   = "/v1/processes/lines"
	Search Stream[SearchRequest, SearchStep] = "/v1/processes/search"
)

// The limits of a [LinesRequest]'s tail. It begins later than asked if its text would pass MostTailBytes.
const (
	MostTailLines = 10_000
	MostTailBytes = 512 << 10
)

// LinesRequest streams a log as a terminal would have shown it: the lines of
// [LogText], with their colours. It moves no lease's place.
type LinesRequest struct {
	Name string `json:"name"`
	// The stream begins at the last Tail lines if that is above 0, else with the line at Cursor.
	Tail   int   `json:"tail,omitempty"`
	Cursor int64 `json:"cursor,omitempty"`
	// Before ends the stream before the line at this cursor, and Tail counts back from there.
	Before *int64 `json:"before,omitempty"`
	// Follow goes on until the process has ended.
	Follow bool `json:"follow,omitempty"`
}

// LineBatch is one step of a stream of lines.
type LineBatch struct {
	// Replace counts the last lines of the stream so far that have been redrawn. Lines take their place.
	Replace int          `json:"replace,omitempty"`
	Lines   []StyledLine `json:"lines"`
	// Behind counts the bytes of output that the stream has yet to reach.
	Behind int64 `json:"behind,omitempty"`
}

// StyledLine is a line of a log, or a piece of a very long one, with its secrets masked.
type StyledLine struct {
	// Cursor is where the line was first drawn.
	Cursor int64  `json:"cursor"`
	Spans  []Span `json:"spans,omitempty"`
	// Lost, if set, makes this a stand-in for so many bytes that are no longer in the log.
	Lost int64 `json:"lost,omitempty"`
}

// SearchRequest searches a log from its end towards its start.
type SearchRequest struct {
	Name string `json:"name"`
	Grep string `json:"grep"`
}

// SearchStep is what one part of a log held.
type SearchStep struct {
	// Matches are newest first. A long line is cut down to the part that matched.
	Matches []Line `json:"matches"`
	// Left counts the bytes that have yet to be searched, of Total.
	Left  int64 `json:"left"`
	Total int64 `json:"total"`
}
