package api

// Wake is the route for a host's hook that wakes an idle agent.
const Wake Call[WakeRequest, WakeResult] = "/v1/events/wake"

// WakeRequest waits for events that an agent of the workspace has yet to be
// told of, and that this session has not been woken for. It consumes none.
type WakeRequest struct {
	// Session is the host's id of the conversation. A later wait of the same session ends this one.
	Session string `json:"session"`
}

// WakeResult has no events if the wait was replaced, or there is nothing to wait for.
type WakeResult struct {
	Events []Event `json:"events,omitempty"`
}
