package registry

import "slices"

// request is a call that acted on a process. It is stored in the same commit as
// its effect, so a retry finds either both or neither.
type request struct {
	ID string `json:"id"`
	// Cursor is what "from now" meant to a wait.
	Cursor int64 `json:"cursor,omitempty"`
}

// keptRequests is how many calls a process remembers. Retries come within moments.
const keptRequests = 16

func (r *Registry) remember(p *process, req request) {
	if req.ID == "" {
		return
	}
	if len(p.Requests) == keptRequests {
		withdraw(r.requests, p.Requests[0].ID, p)
		p.Requests = slices.Delete(p.Requests, 0, 1)
	}
	p.Requests = append(p.Requests, req)
	r.requests[req.ID] = append(r.requests[req.ID], p)
	r.save(p)
}

// retried returns the processes that an earlier try of this call acted on.
func (r *Registry) retried(id string) []*process { return slices.Clone(r.requests[id]) }
