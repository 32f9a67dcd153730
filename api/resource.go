package api

import "time"

// ResourcesPath is the WebSocket over which a page or Go program lists its
// resources, one [ResourceMessage] at a time. A connection starts with none,
// reaches only its own, and takes them with it when it closes.
const ResourcesPath = "/v1/resources"

// LongestResourceMessage is the size, in bytes, past which the daemon closes that socket.
// It is far above the limit on metadata, so that passing that gets an answer.
const LongestResourceMessage = 1 << 20

// ResourceOrigin is the query key with which the dashboard's port passes on a
// page's origin. Each of the page's resources has it under the same key of its metadata.
const ResourceOrigin = "origin"

// KindCustom is the kind of a resource that names no other.
const KindCustom Kind = "custom"

// Resource describes work inside a page or Go program.
type Resource struct {
	// Kind is a short word such as "interval"; [KindCustom] by default.
	Kind Kind `json:"kind,omitempty"`
	// Owner is the caller by default.
	Owner       string         `json:"owner,omitempty"`
	Capability  string         `json:"capability,omitempty"`
	Description string         `json:"description,omitempty"`
	Metadata    map[string]any `json:"metadata,omitempty"`
	// StartedAt is now by default.
	StartedAt time.Time `json:"started_at,omitzero"`
}

// ResourceOp says what a [ResourceMessage] does. An unknown one is ignored.
type ResourceOp string

// What the holder of a resource sends.
const (
	ResourceAdd    ResourceOp = "add"    // with Resource
	ResourceRemove ResourceOp = "remove" // it has ended; with Error if a clean-up failed
)

// What the daemon sends.
const (
	ResourceAdded   ResourceOp = "added"   // with Process
	ResourceRefused ResourceOp = "refused" // with Error
	ResourceStop    ResourceOp = "stop"    // run the clean-up, then remove it
)

// ResourceMessage is one message about one resource.
type ResourceMessage struct {
	Op ResourceOp `json:"op"`
	// ID is the holder's own name for the resource, and Process its id in the registry.
	ID       string    `json:"id"`
	Process  string    `json:"process,omitempty"`
	Resource *Resource `json:"resource,omitempty"`
	Error    *Error    `json:"error,omitempty"`
}
