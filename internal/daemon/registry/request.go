package registry

import (
	"slices"
)

// Request is a call that acted on a process. It is stored in the same commit as
// its effect, so a retry finds either both or neither.
type Request struct {
	ID string `json:"id"`
	// Cursor is what "from now" meant to a wait.
	Cursor int64 `json:"cursor,omitempty"`
}

// keptRequests is how many calls a process remembers. Retries come within moments.
const keptRequests = 16

// Remember notes that a call has acted on p.
func (tx *Tx) Remember(p *Process, req Request) {
	if req.ID == "" {
		return
	}
	if len(p.Requests) == keptRequests {
		withdraw(tx.requests, p.Requests[0].ID, p)
		p.Requests = slices.Delete(p.Requests, 0, 1)
	}
	p.Requests = append(p.Requests, req)
	tx.requests[req.ID] = append(tx.requests[req.ID], p)
	tx.Save(p)
}

// Retried returns the processes that an earlier try of a call made or acted on.
func (v *View) Retried(request string) []*Process { return slices.Clone(v.requests[request]) }
