// Package inbox keeps what agents tell and ask the person, and sends the answers back.
package inbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// MethodSend is the method by which an agent sends a notification.
const MethodSend = "notification/send"

const (
	scopeNotifications = "notifications"
	scopeRemembered    = "remembered"
	// maxText bounds each part of a notification.
	maxText = 16 << 10
)

// Store is where an inbox outlives the daemon.
type Store interface {
	Put(scope, key string, value any) error
	Delete(scope, key string) error
	Each(scope string, visit func(key string, value json.RawMessage) error) error
}

// Options connect an inbox to its surroundings. The functions must not call the inbox.
type Options struct {
	Store Store
	// Keep is how many notifications are kept.
	Keep int
	// Deliver sends the params of an answer to the run that asked, and to no other.
	Deliver func(run string, params json.RawMessage) error
	// Announce is told of a notification when it comes, and when it stops being pending.
	Announce func(api.Notification)
}

// Source is where a notification came from.
type Source struct {
	Agent string
	Run   string
	// Offset is its place in the run's stdout, which a new daemon may read again.
	Offset int64
	// Mask hides the run's secrets in text.
	Mask func(string) string
}

type record struct {
	api.Notification
	Seq    int64  `json:"seq"`
	Run    string `json:"run"`
	Offset int64  `json:"offset"`
	// OwnID is the id that the agent knows it by.
	OwnID json.RawMessage `json:"own_id"`
	// Owed is the answer's params, from when it is decided until it has been sent.
	Owed json.RawMessage `json:"owed,omitempty"`

	// Request is the id of the call that answered it, so that a retry is no second answer.
	Request string `json:"request,omitempty"`
	// Cleared is set once its text has been deleted. The rest stays, so that its id is not
	// given again, and a daemon that reads the run's stdout again does not bring it back.
	Cleared bool `json:"cleared,omitempty"`

	timer *time.Timer
}

func (r *record) key() string { return fmt.Sprintf("%016d", r.Seq) }

// subject is what a remembered answer is about: the tool, or failing that, the question.
func (r *record) subject() string { return cmp.Or(r.Tool, r.Title, r.Message) }

// Inbox is safe for concurrent use.
type Inbox struct {
	options Options

	mu         sync.Mutex
	records    []*record
	lastSeq    int64
	remembered []api.Remembered
}

// Open loads an inbox. Call [Inbox.Resume] once it is known which runs are left.
func Open(options Options) (*Inbox, error) {
	in := &Inbox{options: options}
	if err := load(options.Store, scopeRemembered, &in.remembered); err != nil {
		return nil, err
	}
	if err := load(options.Store, scopeNotifications, &in.records); err != nil {
		return nil, err
	}
	for _, r := range in.records {
		in.lastSeq = r.Seq
	}
	return in, nil
}

// Resume closes the requests of runs that ended while no daemon ran, and times the others.
func (in *Inbox) Resume(live func(run string) bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.records {
		if r.Pending && !live(r.Run) {
			in.settle(r)
		}
		in.arm(r)
	}
}

func load[T any](store Store, scope string, list *[]T) error {
	return store.Each(scope, func(_ string, text json.RawMessage) error {
		var item T
		err := json.Unmarshal(text, &item)
		*list = append(*list, item)
		return err
	})
}

// Receive takes the params of a [MethodSend], and returns the id that the agent will be answered under.
func (in *Inbox) Receive(from Source, params json.RawMessage) json.RawMessage {
	r := parse(from, params)
	in.mu.Lock()
	defer in.mu.Unlock()
	if seen := in.find(func(old *record) bool { return old.Run == r.Run && old.Offset == r.Offset }); len(seen) > 0 {
		return seen[0].OwnID
	}
	in.lastSeq++
	r.Seq, r.ID = in.lastSeq, fmt.Sprint("n", in.lastSeq)
	if r.OwnID == nil {
		r.OwnID = jsonrpc.Encode(r.ID)
	}
	in.records = append(in.records, r)
	if i := in.recall(r.Agent, r.subject()); r.Pending && i >= 0 {
		in.answer(r, in.remembered[i].Answer, "remembered", true)
	} else {
		in.save(r)
		in.arm(r)
		in.options.Announce(r.Notification)
	}
	in.trim()
	return r.OwnID
}

func parse(from Source, params json.RawMessage) *record {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(params, &members)
	get := func(keys ...string) json.RawMessage {
		for _, key := range keys {
			if value := members[key]; value != nil && string(value) != "null" {
				return value
			}
		}
		return nil
	}
	cut := func(text string) string {
		if text = from.Mask(text); len(text) > maxText {
			return fmt.Sprintf("%s… (%d more bytes)", strings.ToValidUTF8(text[:maxText], ""), len(text)-maxText)
		}
		return text
	}
	// A value that masking or cutting has spoilt is kept as a string.
	value := func(raw json.RawMessage) json.RawMessage {
		text := cut(string(raw))
		if raw == nil {
			return nil
		} else if !json.Valid([]byte(text)) {
			return jsonrpc.Encode(text)
		}
		return json.RawMessage(text)
	}
	text := func(key string) string { return cut(jsonrpc.Text(members[key])) }

	r := &record{Run: from.Run, Offset: from.Offset, OwnID: get("notification_id", "notificationId")}
	r.Notification = api.Notification{
		Agent: from.Agent, Time: time.Now().UTC(), Type: api.NotificationType(cmp.Or(text("type"), "info")),
		Title: text("title"), Message: text("message"), Tool: text("tool"),
		ToolArgs: value(get("tool_args", "toolArgs")), Actions: value(get("actions")),
	}
	r.Pending = r.Type == api.PermissionRequest
	var timeout api.Duration
	if raw := get("timeout_seconds", "timeoutSeconds"); json.Unmarshal(raw, &timeout) != nil {
		timeout, _ = api.ParseDuration(jsonrpc.Text(raw))
	}
	if timeout > 0 && r.Pending {
		r.ExpiresAt = new(r.Time.Add(timeout.Std()))
	}
	return r
}

func (in *Inbox) find(match func(*record) bool) (found []*record) {
	for _, r := range in.records {
		if match(r) {
			found = append(found, r)
		}
	}
	return found
}

// save goes on without the store: an agent that waits is better answered than not.
func (in *Inbox) save(r *record) {
	if err := in.options.Store.Put(scopeNotifications, r.key(), r); err != nil {
		slog.Error("cannot store a notification", "id", r.ID, "error", err)
	}
}

func (in *Inbox) arm(r *record) {
	if !r.Pending || r.ExpiresAt == nil || r.timer != nil {
		return
	}
	r.timer = time.AfterFunc(time.Until(*r.ExpiresAt), func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		if r.Pending {
			in.answer(r, api.Deny, "timeout", false)
		}
	})
}

// trim drops the oldest notifications, those that wait for an answer last.
// The newest always stays, since the next id is worked out from it.
func (in *Inbox) trim() {
	for len(in.records) > max(in.options.Keep, 1) {
		i := max(0, slices.IndexFunc(in.records[:len(in.records)-1], func(r *record) bool { return !r.Pending }))
		r := in.records[i]
		if r.Pending {
			in.answer(r, api.Deny, "overflow", false)
		}
		in.records = slices.Delete(in.records, i, i+1)
		_ = in.options.Store.Delete(scopeNotifications, r.key()) // else it is trimmed again after a restart
	}
}

// List returns the notifications, oldest first, and the remembered answers.
func (in *Inbox) List() api.NotificationListResult {
	in.mu.Lock()
	defer in.mu.Unlock()
	result := api.NotificationListResult{Notifications: []api.Notification{}, Remembered: append([]api.Remembered{}, in.remembered...)}
	for _, r := range in.find(func(r *record) bool { return !r.Cleared }) {
		result.Notifications = append(result.Notifications, r.Notification)
	}
	return result
}

// MarkRead marks the named notifications as read, or with no names, all.
func (in *Inbox) MarkRead(ids []string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, id := range ids {
		if in.find(func(r *record) bool { return r.ID == id }) == nil {
			return unknown(id)
		}
	}
	for _, r := range in.find(func(r *record) bool { return !r.Read && (len(ids) == 0 || slices.Contains(ids, r.ID)) }) {
		r.Read = true
		in.save(r)
	}
	return nil
}

func unknown(id string) error {
	return api.Errorf(api.NotFound, "there is no notification %q; see tend notifications", id)
}
