package registry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/digest"
)

// Definition is the stored part of a process that never changes. It may be read without the mutex.
type Definition struct {
	ID        string   `json:"id"`
	Kind      api.Kind `json:"kind"`
	Workspace string   `json:"workspace"`
	Owner     string   `json:"owner"`
	// Agent is the id of the supervised agent that it runs, which its events carry.
	Agent string `json:"agent,omitempty"`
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
	Streams proto.Streams     `json:"streams,omitempty"`
	// Link is the symbolic link through which Cwd reached the workspace, as "current" does a release's folder.
	Link string `json:"link,omitempty"`
	// Shell runs its shell text, if /bin/sh does not.
	Shell string `json:"shell,omitempty"`
	// AskGrace is how long a run has to obey its kind's AskToStop.
	AskGrace time.Duration `json:"ask_grace,omitempty"`
	RawPaths *rawPaths     `json:"raw_paths,omitempty"`

	Starter Starter `json:"starter,omitzero"`
	// Job is the same for all processes that run one command in one repository, whichever the worktree.
	Job string `json:"job,omitempty"`
}

// Starter says who asked for a process. It stays as it is when leases end or are taken over.
type Starter struct {
	Lease string `json:"lease,omitempty"`
	// Agent says that it was a model, or a command of one.
	Agent bool `json:"agent,omitempty"`
	// Parent is the id of the process from whose tree the call came.
	Parent string `json:"parent,omitempty"`
	// PID is the caller's, or 0. It holds only during the call.
	PID int `json:"-"`
}

func (d *Definition) work() work { return work{d.Workspace, d.Cwd, d.Text(), d.Streams} }

// secrets returns those of its environment, and those that its commands spell out.
func (d *Definition) secrets() *digest.Secrets {
	secrets := digest.NewSecrets(d.Environ.Entries()).WithCommand(d.Text()).WithCommand(d.StopCommand).WithCommand(d.Ready.Command).WithCommand(d.Build)
	if d.Health != nil {
		secrets = secrets.WithCommand(d.Health.Command)
	}
	return secrets
}

// SameWork reports whether either process can stand in for the other.
func (d *Definition) SameWork(other *Definition) bool { return d.work() == other.work() }

// Record is the stored part of a process that changes.
type Record struct {
	Life    lifecycle.State  `json:"life"`
	Policy  lifecycle.Policy `json:"policy"`
	Current RunRecord        `json:"run"`

	// Keep lets it outlive the leases that hold it.
	Keep bool `json:"keep,omitempty"`
	// HandedOver says that a person has kept or restarted it, and NewOwner who restarted it.
	HandedOver bool   `json:"handed_over,omitempty"`
	NewOwner   string `json:"new_owner,omitempty"`
	// Alias is the name that it was given after it had started without one.
	Alias string `json:"alias,omitempty"`
	// Foreground says that a call is blocked on it, and Interrupted that an interrupt released that call.
	Foreground  bool `json:"foreground,omitempty"`
	Interrupted bool `json:"interrupted,omitempty"`
	// Unlisted takes the process off the list once it has ended.
	Unlisted bool `json:"unlisted,omitempty"`
	// Stopper is the lease that asked for the stop, and so needs no event about it.
	Stopper string `json:"stopper,omitempty"`

	// HealthError is from the last health check that found it unhealthy, in whichever run.
	HealthError string `json:"health_error,omitempty"`

	// Readers and Monitors are keyed by lease; a monitor of no lease, by "".
	Readers  map[string]*Reader  `json:"readers,omitempty"`
	Monitors map[string]*Monitor `json:"monitors,omitempty"`
	Requests []Request           `json:"requests,omitempty"`
	Slots    slots               `json:"slots,omitempty"`
}

// RunRecord is what is stored about the current run.
type RunRecord struct {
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
	// Unhealthy is set while it fails its health check.
	Unhealthy bool `json:"sick,omitempty"`
	// Before holds the sockets that listened on its readiness ports before it began.
	Before []uint64 `json:"before,omitzero"`
	// PromptEvent announced the prompt that ends at PromptEnd.
	PromptEvent int64 `json:"prompt_event,omitempty"`
	PromptEnd   int64 `json:"prompt_end,omitempty"`

	// Outside is set while it has work outside its tree; see [Outside].
	Outside bool `json:"outside,omitempty"`

	// StopMark is that of its stop command, once that has been started. StopCommandDone is set when it has ended.
	StopMark        tree.Mark `json:"stop_mark,omitempty"`
	StopCommandDone bool      `json:"stop_command_done,omitempty"`

	// KindState is what [Run.Save] was last given.
	KindState json.RawMessage `json:"driver,omitempty"`
	Slots     slots           `json:"slots,omitempty"`
}

// Process is one entry of the registry. All but its Definition and Log is guarded by the mutex.
type Process struct {
	Definition
	// Log is the path of its log, and is empty unless the keeper runs it.
	Log string
	Record

	// Run is the current run, and is nil until the first.
	Run     *Run
	Secrets *digest.Secrets
	// Shown is its command as clients see it: quoted and masked.
	Shown string
	// OutputEnd is how far its log is known to go.
	OutputEnd int64
	// Ports is what its trees listened on when they were last looked at.
	Ports []int
	// LinkTarget is where its Link led when that was last looked at.
	LinkTarget string
	// LastNews is the Seq of its last event other than a start or readiness.
	LastNews int64

	// held has the runs that its back end holds, with their leftovers. An earlier
	// run stays here while a spared server of its tree lives on.
	held       map[string][]int
	removed    bool // whoever still holds it must leave it so
	stopDelays int  // side commands that a stop waits for, whose trees are not gone yet
	waitingFor string
	timer      *time.Timer
	waiters    Waiters
	// stdoutWaiters wait on its separate stdout, which is busy and concerns nobody else.
	stdoutWaiters Waiters
	stdoutEnd     atomic.Int64 // as the keeper last told it
}

func (tx *Tx) newProcess(def Definition) *Process {
	// An environment is most of a record's memory, and is nearly always that of a recent process.
	for _, p := range tx.all[max(0, len(tx.all)-16):] {
		if bytes.Equal(p.Environ, def.Environ) && maps.Equal(p.Limits, def.Limits) {
			def.Environ, def.Limits = p.Environ, p.Limits
			break
		}
	}
	def.keepRawPaths()
	p := &Process{Definition: def, held: map[string][]int{}, Secrets: def.secrets()}
	if tx.r.otherBackend(def.Kind) == nil {
		p.Log = tx.r.logPath(def.ID)
	}
	p.Shown = p.Secrets.Mask(def.Text())
	return p
}

func (r *Registry) logPath(id string) string { return filepath.Join(r.Home.Logs(), id+".log") }

// StdoutLog returns the path of the log that holds its stdout, if its streams are separate.
func (p *Process) StdoutLog() string { return strings.TrimSuffix(p.Log, ".log") + ".stdout" }

// Label returns the name that it goes by now.
func (p *Process) Label() string { return cmp.Or(p.Alias, p.Name) }

// OwnerNow returns whose it is now.
func (p *Process) OwnerNow() string { return cmp.Or(p.NewOwner, p.Owner) }

// ByAgent reports whether an agent started it, and no person has taken it over since.
func (p *Process) ByAgent() bool { return p.Starter.Agent && !p.HandedOver }

// In reports whether it belongs to a workspace, or would run there if it were restarted.
func (p *Process) In(workspace string) bool {
	return p.Workspace == workspace || p.LinkTarget != "" && p.LinkTarget == workspace
}

// Ended reports whether it will not run again unless asked to.
func (p *Process) Ended() bool { return p.Life.Phase.Ended() }

// Active reports whether a stop would have anything to do.
func (p *Process) Active() bool { return !p.Ended() || p.Life.Tree }

// Listed reports whether a list shows it without being asked for all.
func (p *Process) Listed() bool { return !p.Unlisted || p.Active() }

// Removed reports whether it has been deleted from the registry.
func (p *Process) Removed() bool { return p.removed }

// Awaited reports whether a call or an observer is waiting on it.
func (p *Process) Awaited() bool { return len(p.waiters) > 0 }

// HasTree reports whether there is anything to measure: a tree that its back end holds, or work outside one.
func (p *Process) HasTree() bool {
	return len(p.held) > 0 && !p.Kind.IsResource() || p.Current.Outside && p.Life.Tree
}

// HoldsRun reports whether the run with the given id is one of its trees.
func (p *Process) HoldsRun(id string) bool {
	_, held := p.held[id]
	return held
}

// Leftovers returns the members of its trees that have outlived their first process.
func (p *Process) Leftovers() []int {
	pids := []int{}
	for _, members := range p.held {
		pids = append(pids, members...)
	}
	slices.Sort(pids)
	return pids
}

// TerminalSize returns the size of its terminal, or zero if it has none.
func (p *Process) TerminalSize() api.Size {
	if !p.Terminal {
		return api.Size{}
	}
	return cmp.Or(p.Current.Size, p.Size, api.Size{Cols: 120, Rows: 40})
}
