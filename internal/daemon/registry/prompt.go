package registry

import (
	"os"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/text/digest"
)

// How long a tree must have been silent before a blocked read counts as a prompt.
const (
	// promptDelay applies when it has left the cursor after some text.
	promptDelay = 15 * time.Millisecond
	// echoDelay applies when nothing has come since the last input, which may still be on its way.
	echoDelay = 200 * time.Millisecond
	// barePromptDelay applies otherwise: many programs keep a thread on stdin while they work.
	barePromptDelay = time.Second
	// escapeDelay follows a lone Escape: an editor waits, without redrawing, to see if it begins a key.
	escapeDelay = 1200 * time.Millisecond
)

// The pace of looks for a prompt.
const (
	slowestLook = 250 * time.Millisecond // during a wait
	settleDelay = 250 * time.Millisecond // after output, when nobody waits
)

// activity is what a run has been seen doing.
type activity struct {
	end     int64     // of its output
	at      time.Time // of the last output or input
	typedAt int64     // one more than end was at the last input
	escaped time.Time // when input last ended in a lone Escape
	looked  time.Time

	waiting      api.Waiting
	hidden, busy bool
	unread       int
	secret       []byte // the unfinished line at a hidden prompt

	settling bool // a look is scheduled
}

// evidence is all that bears on whether a run waits for input.
type evidence struct {
	keeper.Probe
	quiet      time.Duration
	lastLine   string // if it has no ending
	fullScreen bool
	unanswered bool // no output has followed the last input
	serving    bool // it is ready, or listens on a port
	wasWaiting bool // and nothing has been printed or typed since
}

// verdict says whether the run waits for input, and whether that would be hidden.
func (e evidence) verdict() (api.Waiting, bool) {
	raw := e.Terminal && !e.Canonical
	asks := e.lastLine != "" || e.fullScreen
	lower := strings.ToLower(e.lastLine)
	// Line editors also turn echo off, so in raw mode only the wording tells a password.
	hidden := e.Terminal && !e.Echo && (e.Canonical || !e.fullScreen && strings.HasSuffix(strings.TrimSpace(lower), ":") &&
		(strings.Contains(lower, "password") || strings.Contains(lower, "passphrase")))

	delay := barePromptDelay
	if asks || hidden {
		delay = promptDelay
		if e.unanswered {
			delay = echoDelay
		}
	}
	switch {
	case e.Unread > 0 && !e.Canonical, e.quiet < delay, e.Busy && !e.wasWaiting:
	case e.serving && !hidden && (!asks || !e.Reading && !raw):
		// A server that takes hotkeys, or watches for the end of its input, is asking nothing.
	case e.Reading, e.Polling && (raw || hidden):
		return api.IsWaiting, hidden
	case e.Polling && asks && e.quiet >= echoDelay:
		// An event loop has stdin in its set whether or not it wants an answer.
		if strings.ContainsAny(lastRune(e.lastLine), ":?>])$#") {
			return api.IsWaiting, false
		}
	case e.Unknown && (asks || raw || hidden) && e.quiet >= echoDelay:
		return api.MaybeWaiting, hidden
	}
	return api.NotWaiting, false
}

func lastRune(line string) string {
	line = strings.TrimSpace(line)
	return line[max(0, len(line)-1):]
}

// silence returns the end of p's output, and how long ago it last printed or was typed into.
func (r *Registry) silence(p *process) (int64, time.Duration) {
	end := logEnd(p.log)
	printed := time.Now()
	if info, err := os.Stat(p.log); err == nil {
		printed = printed.Add(-max(0, printed.Sub(info.ModTime())))
	}
	r.lock()
	defer r.unlock()
	a := &p.activity
	if end > a.end || a.at.IsZero() {
		r.outputReached(p, end)
		if printed.After(a.at) {
			a.at = printed
		}
	}
	if time.Since(a.escaped) < escapeDelay {
		return a.end, 0
	}
	return a.end, time.Since(a.at)
}

func (r *Registry) outputReached(p *process, end int64) {
	a := &p.activity
	a.end = max(a.end, end)
	if a.waiting != api.NotWaiting {
		a.waiting, a.hidden = api.NotWaiting, false
		r.changed(p)
	}
}

// look finds out which of the processes wait for input, and announces new prompts.
// It returns the shortest of their silences.
func (r *Registry) look(processes ...*process) time.Duration {
	shortest := time.Hour
	var runs []*Run
	var ids []string
	for _, p := range processes {
		r.lock()
		run, takesInput := p.run, p.Life.Phase == api.Running && p.Current.PID != 0 && p.Streams == keeper.Merged
		p.activity.looked = time.Now()
		r.unlock()
		if !takesInput {
			continue
		}
		_, quiet := r.silence(p)
		if shortest = min(shortest, quiet); quiet >= promptDelay {
			runs, ids = append(runs, run), append(ids, run.id)
		}
	}
	if len(runs) == 0 {
		return shortest
	}
	probed := time.Now()
	probes, err := r.Keeper.Probe(ids...)
	if err != nil {
		return shortest
	}
	for _, run := range runs {
		if probe, ok := probes[run.id]; ok {
			r.judge(run, probe, probed)
		}
	}
	return shortest
}

func (r *Registry) judge(run *Run, probe keeper.Probe, probed time.Time) {
	p := run.p
	e := evidence{Probe: probe}
	if probe.Reading || probe.Polling || probe.Unknown {
		r.findPorts()
		s := r.see(p, "")
		e.lastLine, _ = s.log.LastLine() // an unreadable log shows no prompt
		e.lastLine = strings.TrimLeft(e.lastLine, " \t")
		e.fullScreen, e.serving = r.fullScreen(s), s.Ready || len(s.Ports) > 0
		s.close()
	}
	end, _ := r.silence(p)

	r.lock()
	defer r.unlock()
	a := &p.activity
	if p.run != run || p.Life.Phase != api.Running {
		return
	}
	// Measured up to the probe: output or input since then has made it stale.
	e.quiet, e.unanswered, e.wasWaiting = probed.Sub(a.at), a.typedAt == end+1, a.waiting != api.NotWaiting
	waiting, hidden := e.verdict()
	a.busy, a.unread = probe.Busy, probe.Unread
	if waiting != a.waiting || hidden != a.hidden {
		a.waiting, a.hidden = waiting, hidden
		r.changed(p)
	}
	if waiting != api.NotWaiting && (p.Current.PromptEvent == 0 || p.Current.PromptEnd != end) {
		r.announcePrompt(p, e.lastLine, end)
	}
}

func (r *Registry) announcePrompt(p *process, line string, end int64) {
	event := api.Event{Type: api.EventPrompt, Message: "is waiting for input"}
	if p.activity.hidden {
		event.Message = "is waiting for hidden input, which the person can type with: tend attach " + api.ShellWord(p.Name)
	} else if p.activity.waiting == api.MaybeWaiting {
		event.Message = "may be waiting for input"
	}
	if line != "" {
		event.Lines = []api.Line{{Cursor: end, Text: digest.Clip(line, 200)}}
	}
	p.Current.PromptEvent, p.Current.PromptEnd = r.publishAbout(p, event, r.concerned(p)), end
	r.save(p)
}

// heard takes the keeper's word that p has printed something.
func (r *Registry) heard(p *process, end int64) {
	if end > p.activity.end {
		r.outputReached(p, end)
		p.activity.at = time.Now()
	}
	r.settleSoon(p)
}

// settleSoon looks at p once its output pauses, and then waits for more. So a
// prompt is found with nobody waiting, and a silent process costs nothing.
func (r *Registry) settleSoon(p *process) {
	if !p.activity.settling && p.active() {
		p.activity.settling = true
		time.AfterFunc(settleDelay, func() { r.settle(p) })
	}
}

func (r *Registry) settle(p *process) {
	r.look(p)
	end, quiet := r.silence(p)
	r.lock()
	defer r.unlock()
	r.grew(p, end)
	if quiet < barePromptDelay && p.Life.Phase == api.Running && p.activity.waiting == api.NotWaiting {
		time.AfterFunc(barePromptDelay-quiet+promptDelay, func() { r.settle(p) })
		return
	}
	p.activity.settling = false
	if p.active() {
		r.later(func() { _ = r.Keeper.Watch(p.log, end) }) // a dead keeper is noticed elsewhere
	}
}
