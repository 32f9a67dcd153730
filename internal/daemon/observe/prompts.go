package observe

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/text/digest"
)

// settleDelay is how long after output a run is looked at, when nobody waits.
const settleDelay = 250 * time.Millisecond

// lineEnders are the keys that finish or abandon a line of input.
const lineEnders = "\r\n\x03\x04"

// Prompts finds out when a run waits for input, and announces it.
type Prompts struct {
	r     *registry.Registry
	ports *Ports
	// settling holds the processes for which a look is scheduled. The registry's mutex guards it.
	settling map[*registry.Process]bool
}

// activity is what a run has been seen doing.
type activity struct {
	at      time.Time // of the last output or input
	typedAt int64     // one more than the output's end at the last input
	escaped time.Time // when input last ended in a lone Escape
	looked  time.Time

	waiting      api.Waiting
	hidden, busy bool
	unread       int
	secret       []byte // the unfinished line at a hidden prompt
}

const activities registry.RunSlot[activity] = "activity"

func newPrompts(r *registry.Registry, ports *Ports) *Prompts {
	o := &Prompts{r: r, ports: ports, settling: map[*registry.Process]bool{}}
	r.AddObserver(registry.Observer{Attach: o.attach, Output: o.noteOutput, Describe: describePrompt})
	return o
}

func (o *Prompts) attach(tx *registry.Tx, run *registry.Run) {
	p := run.Process
	from := p.Current.LogStart
	tx.Later(func() { o.r.WatchLog(p.Log, from) })
}

func describePrompt(v *registry.View, p *registry.Process, _ string, out *api.Process) {
	if out.State == api.Running {
		a := activities.Of(v, p)
		out.WaitingForInput, out.HiddenInput = a.waiting, a.hidden
	}
}

// Waiting reports whether p was waiting for input at the last look.
func (o *Prompts) Waiting(v *registry.View, p *registry.Process) bool {
	return activities.Of(v, p).waiting != api.NotWaiting
}

// Busy reports whether a thread of p's tree was at work at the last look.
func (o *Prompts) Busy(v *registry.View, p *registry.Process) bool { return activities.Of(v, p).busy }

// UnreadInput returns how many bytes of input p had yet to read at the last look.
func (o *Prompts) UnreadInput(v *registry.View, p *registry.Process) int {
	return activities.Of(v, p).unread
}

// Silence returns the end of p's output, and how long ago it last printed or was typed into.
func (o *Prompts) Silence(p *registry.Process) (end int64, quiet time.Duration) {
	end = output.End(p.Log)
	printed := time.Now()
	if info, err := os.Stat(p.Log); err == nil {
		printed = printed.Add(-max(0, printed.Sub(info.ModTime())))
	}
	o.r.Update(func(tx *registry.Tx) {
		a := activities.Of(tx.View, p)
		if a.at.IsZero() && p.Run != nil && !p.Run.Recovered(tx.View) {
			a.at = p.Life.Started
		}
		if end > p.OutputEnd || a.at.IsZero() {
			p.OutputEnd = max(p.OutputEnd, end)
			endPrompt(tx, p)
			if printed.After(a.at) {
				a.at = printed
			}
		}
		if end = p.OutputEnd; time.Since(a.escaped) >= escapeDelay {
			quiet = time.Since(a.at)
		}
	})
	return end, quiet
}

func endPrompt(tx *registry.Tx, p *registry.Process) {
	if a := activities.Of(tx.View, p); a.waiting != api.NotWaiting {
		a.waiting, a.hidden = api.NotWaiting, false
		tx.Changed(p)
	}
}

// Look finds out which of the processes wait for input, and announces new prompts.
// It returns how soon another look is worth its cost: prompts come soon after output or input.
func (o *Prompts) Look(processes ...*registry.Process) (again time.Duration) {
	shortest := time.Hour
	runs := map[string]*registry.Run{}
	for _, p := range processes {
		run := registry.Get(o.r, func(v *registry.View) *registry.Run {
			if p.Life.Phase != api.Running || p.Current.PID == 0 || p.Streams != proto.Merged || p.Log == "" {
				return nil
			}
			activities.Of(v, p).looked = time.Now()
			return p.Run
		})
		if run == nil {
			continue
		}
		_, quiet := o.Silence(p)
		if shortest = min(shortest, quiet); quiet >= promptDelay {
			runs[run.ID()] = run
		}
	}
	if len(runs) > 0 {
		probed := time.Now()
		found, _ := o.r.Keeper.Inspect(backend.WantActivity, slices.Collect(maps.Keys(runs))...) // a dead keeper's runs are about to end
		for id, facts := range found {
			o.judge(runs[id], facts.Activity, probed)
		}
	}
	return max(shortest/2, promptDelay)
}

// LookAtStalest looks for prompts among a bounded number of processes. One that
// follows output has been found already; this catches a read that nothing announced.
func (o *Prompts) LookAtStalest(processes []*registry.Process) {
	const most = 8
	var stale []*registry.Process
	o.r.View(func(v *registry.View) {
		looked := func(p *registry.Process) time.Time { return activities.Of(v, p).looked }
		stale = slices.DeleteFunc(slices.Clone(processes), func(p *registry.Process) bool {
			return p.Life.Phase != api.Running || p.Streams != proto.Merged || p.Log == "" || time.Since(looked(p)) < promptDelay
		})
		slices.SortFunc(stale, func(a, b *registry.Process) int { return looked(a).Compare(looked(b)) })
		if len(stale) > 4*most {
			for _, p := range stale[:most] {
				o.settleSoon(v, p) // so small a sample is not worth holding up a long list for; a later one has it
			}
			stale = nil
		}
	})
	o.Look(stale[:min(len(stale), most)]...)
}

func (o *Prompts) judge(run *registry.Run, probe proto.Probe, probed time.Time) {
	p := run.Process
	e := evidence{Probe: probe}
	var answered output.Answered
	if probe.Reading || probe.Polling || probe.Unknown {
		o.ports.Refresh()
		s := output.Open(o.r, p, "")
		e.lastLine, _ = s.Log.LastLine() // an unreadable log shows no prompt
		e.lastLine = strings.TrimLeft(e.lastLine, " \t")
		e.serving = s.Ready || len(s.Ports) > 0
		if p.Terminal && s.State == api.Running {
			t := s.Terminal()
			e.fullScreen, answered = t.FullScreen(), t.Answered()
		}
		s.Close()
	}
	end, _ := o.Silence(p)

	o.r.Update(func(tx *registry.Tx) {
		if !run.Running(tx.View) {
			return
		}
		a := activities.Of(tx.View, p)
		// The terminal's answer to a query is input too, and may be what the run was blocked on.
		if answered.End > 0 {
			a.noteInput(answered.At, answered.End)
		}
		// Measured up to the probe: output or input since then has made it stale.
		e.quiet, e.unanswered, e.wasWaiting = probed.Sub(a.at), a.typedAt == end+1, a.waiting != api.NotWaiting
		waiting, hidden := e.verdict()
		a.busy, a.unread = probe.Busy, probe.Unread
		if waiting != a.waiting || hidden != a.hidden {
			a.waiting, a.hidden = waiting, hidden
			tx.Changed(p)
		}
		if waiting != api.NotWaiting && (p.Current.PromptEvent == 0 || p.Current.PromptEnd != end) {
			announcePrompt(tx, p, e.lastLine, end)
		}
	})
}

func announcePrompt(tx *registry.Tx, p *registry.Process, line string, end int64) {
	event := api.Event{Type: api.EventPrompt, Message: "is waiting for input"}
	if a := activities.Of(tx.View, p); a.hidden {
		event.Message = "is waiting for hidden input, which the person can type with: tend attach " + api.ShellWord(p.Name)
	} else if a.waiting == api.MaybeWaiting {
		event.Message = "may be waiting for input"
	}
	if line != "" {
		event.Lines = []api.Line{{Cursor: end, Text: digest.Clip(line, 200)}}
	}
	p.Current.PromptEvent, p.Current.PromptEnd = tx.PublishAbout(p, event, p.Concerned()), end
	tx.Save(p)
}

func (o *Prompts) noteOutput(tx *registry.Tx, p *registry.Process, grew bool) {
	if grew {
		endPrompt(tx, p)
		activities.Of(tx.View, p).at = time.Now()
	}
	o.settleSoon(tx.View, p)
}

// NoteInput takes in that data has been typed into p's current run.
func (o *Prompts) NoteInput(tx *registry.Tx, p *registry.Process, data []byte, typed proto.Typed) {
	a := activities.Of(tx.View, p)
	if typed.Hidden || a.hidden || a.secret != nil {
		a.keepSecret(p, data)
	}
	if a.hidden && !bytes.ContainsAny(data, lineEnders) {
		o.settleSoon(tx.View, p)
		return // it shows nothing of a password, and asks for it until the line ends
	}
	endPrompt(tx, p)
	a.noteInput(time.Now(), typed.LogEnd)
	a.escaped = time.Time{}
	if p.Terminal && bytes.HasSuffix(data, []byte("\x1b")) {
		a.escaped = a.at
	}
	p.Current.PromptEvent = 0
	o.settleSoon(tx.View, p)
}

// noteInput takes in that the run was given input at a time, when its output ended at end.
func (a *activity) noteInput(at time.Time, end int64) {
	if a.typedAt = max(a.typedAt, end+1); at.After(a.at) {
		a.at = at
	}
}

// keepSecret gathers what is typed at a hidden prompt, and masks each finished line
// from then on, in case the program prints it. It is never stored.
func (a *activity) keepSecret(p *registry.Process, typed []byte) {
	var finished []string
	finished, a.secret = typeHidden(a.secret, typed)
	for _, line := range finished {
		p.Secrets = p.Secrets.With(line)
	}
}

// settleSoon looks at p once its output pauses, and then waits for more. So a
// prompt is found with nobody waiting, and a silent process costs nothing.
func (o *Prompts) settleSoon(_ *registry.View, p *registry.Process) {
	if !o.settling[p] && p.Active() {
		o.settling[p] = true
		time.AfterFunc(settleDelay, func() { o.settle(p) })
	}
}

func (o *Prompts) settle(p *registry.Process) {
	if o.r.Context().Err() != nil {
		return
	}
	o.Look(p)
	end, quiet := o.Silence(p)
	o.r.Update(func(tx *registry.Tx) {
		if quiet < barePromptDelay && p.Life.Phase == api.Running && !o.Waiting(tx.View, p) {
			time.AfterFunc(barePromptDelay-quiet+promptDelay, func() { o.settle(p) })
			return
		}
		delete(o.settling, p)
		if p.Active() {
			tx.Later(func() { o.r.WatchLog(p.Log, end) })
		}
	})
}
