package api

import (
	"encoding/json"
	"time"
)

// Routes for what agents tell and ask the person. All but the first are refused
// to a caller that holds an agent's lease, or runs inside a managed tree.
const (
	NotificationList    Call[Empty, NotificationListResult] = "/v1/notifications/list"
	NotificationRead    Call[MarkReadRequest, Empty]        = "/v1/notifications/read"
	NotificationRespond Call[RespondRequest, Notification]  = "/v1/notifications/respond"
	NotificationForget  Call[ForgetRequest, ForgetResult]   = "/v1/notifications/forget"
	NotificationClear   Call[ClearRequest, ClearResult]     = "/v1/notifications/clear"
)

// EventNotificationsChanged says that notifications were read or cleared, or answers forgotten. It is not stored.
const EventNotificationsChanged EventType = "notifications_changed"

// NotificationType is "info", "error", "security_alert", "status_change" or [PermissionRequest].
type NotificationType string

// PermissionRequest is the type of notification that waits for an answer.
const PermissionRequest NotificationType = "permission_request"

// Answer is the answer to a permission request.
type Answer string

// The answers.
const (
	Allow Answer = "allow"
	Deny  Answer = "deny"
)

// Notification is a message from an agent to the person. Its text is the agent's own.
type Notification struct {
	// ID is tend's, such as "n12". The agent is answered under its own id, if it sent one.
	ID       string           `json:"id"`
	Agent    string           `json:"agent"`
	Time     time.Time        `json:"time"`
	Type     NotificationType `json:"type"`
	Title    string           `json:"title"`
	Message  string           `json:"message"`
	Tool     string           `json:"tool,omitempty"`
	ToolArgs json.RawMessage  `json:"tool_args,omitempty"`
	Actions  json.RawMessage  `json:"actions,omitempty"`
	Read     bool             `json:"read"`
	// Pending is set on a permission request that can still be answered.
	Pending bool `json:"pending"`
	// ExpiresAt is when a pending request is denied, if it has a timeout.
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
	// Answer stays empty if the run that asked ended first.
	Answer Answer `json:"answer,omitempty"`
	// AnsweredBy is who answered, or "timeout" or "remembered".
	AnsweredBy string `json:"answered_by,omitempty"`
}

// Remembered is an answer that tend gives by itself whenever that agent asks about that tool.
type Remembered struct {
	Agent  string    `json:"agent"`
	Tool   string    `json:"tool"`
	Answer Answer    `json:"answer"`
	Time   time.Time `json:"time"`
}

// NotificationListResult holds notifications, oldest first, and the remembered answers.
type NotificationListResult struct {
	Notifications []Notification `json:"notifications"`
	Remembered    []Remembered   `json:"remembered"`
}

// MarkReadRequest marks notifications as read; with no IDs, all of them.
type MarkReadRequest struct {
	IDs []string `json:"ids,omitempty"`
}

// RespondRequest answers a permission request. The first answer wins.
type RespondRequest struct {
	// ID is tend's id, or the agent's own if only one pending request has it.
	ID       string `json:"id"`
	Answer   Answer `json:"answer"`
	Remember bool   `json:"remember,omitempty"`
}

// ForgetRequest drops an agent's remembered answer for Tool, or with none, all of its answers.
type ForgetRequest struct {
	Agent string `json:"agent"`
	Tool  string `json:"tool,omitempty"`
}

// ForgetResult holds the answers that were dropped.
type ForgetResult struct {
	Forgotten []Remembered `json:"forgotten"`
}

// ClearRequest deletes notifications; with no IDs, all but the requests that wait for an answer.
type ClearRequest struct {
	IDs []string `json:"ids,omitempty"`
}

// ClearResult holds the ids of the notifications that were deleted.
type ClearResult struct {
	Cleared []string `json:"cleared"`
}
