// Package api holds what crosses tend's socket: routes, their requests and
// results, and errors. It imports nothing else of tend's.
//
// Every route is an HTTP POST with a JSON body. A [Call] answers with one JSON
// value, a [Stream] with one [Frame] a line. The query string says who is
// calling; see [Caller].
package api

import (
	"net/url"
	"strconv"
	"time"
)

// A Call is the path of a route that takes a Req and answers with one Res.
type Call[Req, Res any] string

// A Stream is the path of a route that takes a Req and answers with Items as they come.
type Stream[Req, Item any] string

// A Frame is one line of a stream: an item, or the error or end that closes it.
// A stream that stops without either was cut, and may be resumed.
type Frame[Item any] struct {
	Item  *Item  `json:"item,omitempty"`
	Error *Error `json:"error,omitempty"`
	End   bool   `json:"end,omitempty"`
}

// Empty is the request or result of a route that has none.
type Empty struct{}

// Caller says on whose behalf a request is made.
type Caller struct {
	// Workspace scopes names and lists.
	Workspace string
	// Owner names the agent or person, and is recorded as who started or stopped a process.
	Owner string
	// Lease is the id of the caller's lease, if it holds one.
	Lease string
	// Request identifies a call across retries: a retry returns the first result.
	Request string
	// Elapsed is how long earlier tries of this request took. Waits are shortened by it.
	Elapsed time.Duration
}

// Query encodes the caller as a query string.
func (c Caller) Query() string {
	q := url.Values{}
	for key, value := range map[string]string{"workspace": c.Workspace, "owner": c.Owner, "lease": c.Lease, "request": c.Request} {
		if value != "" {
			q.Set(key, value)
		}
	}
	if ms := c.Elapsed.Milliseconds(); ms > 0 {
		q.Set("elapsed_ms", strconv.FormatInt(ms, 10))
	}
	return q.Encode()
}

// CallerOf decodes what [Caller.Query] encoded.
func CallerOf(q url.Values) Caller {
	ms, _ := strconv.ParseUint(q.Get("elapsed_ms"), 10, 32)
	return Caller{
		Workspace: q.Get("workspace"),
		Owner:     q.Get("owner"),
		Lease:     q.Get("lease"),
		Request:   q.Get("request"),
		Elapsed:   time.Duration(ms) * time.Millisecond,
	}
}

// Headers with which the tend binary offers itself to a daemon. An older daemon
// answers [Restarting] and is replaced by that binary.
const (
	HeaderVersion = "Tend-Version"
	HeaderBinary  = "Tend-Binary"
)
