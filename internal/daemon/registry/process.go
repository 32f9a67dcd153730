package registry

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/digest"
)

// spec is the stored part of a process that never changes. It may be read without the mutex.
type spec struct {
	ID        string   `json:"id"`
	Kind      api.Kind `json:"kind"`
	Workspace string   `json:"workspace"`
	Owner     string   `json:"owner"`
	Agent     string   `json:"agent,omitempty"`
	// Salt ends its runs' ids. Trees are found by those, and another state folder may make the same ID.
	Salt string `json:"salt,omitempty"`
	// Request is the id of the call that made it.
	Request string `json:"request,omitempty"`

	// Spec has its name, an absolute Cwd, and no Env: that is merged into Environ.
	api.Spec
	Environ api.Environ       `json:"environ"`
	Umask   int               `json:"umask"`
	Limits  map[string]uint64 `json:"limits,omitempty"`
	Nice    *int              `json:"nice,omitempty"`
	Streams keeper.Streams    `json:"streams,omitempty"`
	// AskGrace is how long a run has to obey its driver's AskToStop.
	AskGrace time.Duration `json:"ask_grace,omitempty"`
}

// record is the stored part of a process that changes.
type record struct {
	Life    lifecycle.State  `json:"life"`
	Policy  lifecycle.Policy `json:"policy"`
	Current runRecord        `json:"run"`

	Keep       bool `json:"keep,omitempty"`
	Foreground bool `json:"foreground,omitempty"`
	// Interrupted says that an interrupt moved it to the background.
	Interrupted bool `json:"interrupted,omitempty"`
	// Unlisted takes the process off the list once it has ended.
	Unlisted bool `json:"unlisted,omitempty"`
	// Stopper is the lease that asked for the stop, and so needs no event about it.
	Stopper string `json:"stopper,omitempty"`

	// Readers and Monitors are keyed by lease; a monitor of no lease, by "".
	Readers  map[string]*reader  `json:"readers,omitempty"`
	Monitors map[string]*monitor `json:"monitors,omitempty"`
	Requests []request           `json:"requests,omitempty"`
}

// runRecord is what is stored about the current run.
type runRecord struct {
	// Keeper and Boot say under which keeper's life and which boot its pid has a meaning.
	Keeper      string    `json:"keeper"`
	Boot        string    `json:"boot"`
	Mark        tree.Mark `json:"mark,omitempty"`
	PID         int       `json:"pid,omitempty"`
	StartTime   int64     `json:"start_time,omitempty"`
	LogStart    int64     `json:"log_start,omitempty"`
	StdoutStart int64     `json:"stdout_start,omitempty"`
	Size        api.Size  `json:"size,omitzero"`

	Ready bool `json:"ready,omitempty"`
	// Sick is set while it fails its health check.
	Sick bool `json:"sick,omitempty"`
	// Before holds the sockets that listened on its readiness ports before it began.
	Before []uint64 `json:"before,omitzero"`
	// PromptEvent announced the prompt that ends at PromptEnd.
	PromptEvent int64 `json:"prompt_event,omitempty"`
	PromptEnd   int64 `json:"prompt_end,omitempty"`

	Driver json.RawMessage `json:"driver,omitempty"`
}

// process is one entry of the registry. All but its spec and log is guarded by the mutex.
type process struct {
	spec
	log string
	record

	removed bool // from the books; whoever still holds it must leave it so

	run *Run // nil until the first
	// held has the runs that the keeper holds, with their leftovers. An earlier
	// run stays here while a spared server of its tree lives on.
	held    map[string][]int
	timer   *time.Timer
	waiters waiters
	// listening are the waiters on its separate stdout, which is busy and concerns nobody else.
	listening waiters
	stdoutEnd atomic.Int64                // as the keeper last told it
	cleanup   func(context.Context) error // of a resource

	secrets   *digest.Secrets
	command   string // as shown: quoted and masked
	activity  activity
	ports     []int
	usage     usage
	lastEvent int64
	// logSize is the disk space that its logs took when its output ended at measuredAt; -1 if unknown.
	logSize, measuredAt int64
}

func (r *Registry) newProcess(s spec) *process {
	r.share(&s)
	p := &process{spec: s, held: map[string][]int{}, logSize: -1}
	if !s.Kind.IsResource() {
		p.log = r.logPath(s.ID)
	}
	p.secrets = digest.NewSecrets(s.Environ.Entries())
	p.command = p.secrets.Mask(s.Text())
	return p
}

func (p *process) ended() bool { return p.Life.Phase.Ended() }

// active reports whether a stop would have anything to do.
func (p *process) active() bool { return !p.ended() || p.Life.Tree }

func (p *process) listed() bool { return !p.Unlisted || p.active() }

func (p *process) leftovers() []int {
	pids := []int{}
	for _, members := range p.held {
		pids = append(pids, members...)
	}
	slices.Sort(pids)
	return pids
}

// view returns p as the given lease is to see it.
func (r *Registry) view(p *process, lease string) api.Process {
	v := api.Process{
		ID: p.ID, Name: p.Name, Kind: p.Kind, Workspace: p.Workspace, Owner: p.Owner,
		Capability: p.Capability, Description: p.secrets.Mask(p.Description), Metadata: p.Metadata,
		Command: p.command, Cwd: p.Cwd, LogPath: p.log,

		PID: p.Current.PID, State: p.Life.Phase, Restarts: p.Life.Restarts, StartedAt: p.Life.Started.UTC(),
		Ports: append([]int{}, p.ports...), Leftovers: p.leftovers(),
		Lifetime: api.LifetimeLease, Mine: p.holder(lease), Foreground: p.Foreground,
	}
	if v.Metadata == nil {
		v.Metadata = map[string]any{}
	}
	if p.Keep {
		v.Lifetime = api.LifetimeKeep
	} else if p.active() {
		v.EndsAt = r.endsAt(p)
	}
	switch {
	case v.State == api.Running:
		v.Ready, v.Healthy = p.Current.Ready, p.run.healthy
		v.WaitingForInput, v.HiddenInput = p.activity.waiting, p.activity.hidden
	case v.State == api.Backoff:
		v.Exit = p.Life.Exit
	case v.State.Ended():
		v.Exit, v.EndedAt = p.Life.Exit, new(p.Life.Ended.UTC())
	}
	for _, key := range slices.Sorted(maps.Keys(p.Monitors)) {
		v.Monitors = append(v.Monitors, p.Monitors[key].status(key == lease))
	}
	return v
}

// Get returns the process with the given id.
func (r *Registry) Get(id string) (api.Process, bool) {
	r.lock()
	defer r.unlock()
	p := r.byID[id]
	if p == nil {
		return api.Process{}, false
	}
	return r.view(p, ""), true
}
