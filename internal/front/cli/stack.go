package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// A stack shows the output of a project's processes as one stream. Streams are
// read by goroutines of their own, which hand all else to run as steps.
type stack struct {
	app    *app
	client *tend.Client
	file   string
	lanes  []*lane
	// together stops everything once one process has ended.
	together bool

	out   *bufio.Writer
	steps chan func() error
	// busy counts the logs being followed and the stops in progress.
	busy     int
	stopping bool
	// ending is the exit status, once there is a reason for one.
	ending error
}

// A lane is one declared name, whose process may end and be started again.
type lane struct {
	// label is the name, padded and coloured.
	label string
	// own is the id of the process that we started, if we did.
	own string
	// shown is the process whose log we follow, and latest the newest of this name.
	shown, latest api.Process
	following     bool
	cursor        int64
	partial, said string
}

func newStack(a *app, c *tend.Client, up api.UpResult, together bool) *stack {
	s := &stack{app: a, client: c, file: up.File, together: together, out: bufio.NewWriter(a.stdout), steps: make(chan func() error)}
	width := 0
	for _, result := range up.Results {
		width = max(width, ansi.StringWidth(result.Process.Name))
	}
	for i, result := range up.Results {
		p := result.Process
		l := &lane{label: labelOf(&a.console, p.Name, i, width), shown: p, latest: p}
		if !result.Reused {
			l.own = p.ID
		}
		s.lanes = append(s.lanes, l)
		a.notes(result.Notes)
	}
	return s
}

// labelOf returns what stands before each line of the nth process of a merged stream.
func labelOf(c *console, name string, n, width int) string {
	colors := []style{"36", yellow, green, "35", "34", "96", "93", "92", "95", "94"}
	return c.paint(colors[n%len(colors)], name+strings.Repeat(" ", width-ansi.StringWidth(name))+" |")
}

// run returns once every process has ended, or those that we started have been stopped.
func (s *stack) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	signals := catchEndings()
	defer signal.Stop(signals)
	for _, l := range s.lanes {
		logs := api.LogsRequest{Cursor: new(int64(0))}
		if l.own == "" {
			s.say(l, "was already running; Ctrl-C leaves it to whoever started it")
			logs = api.LogsRequest{Tail: new(0)}
		}
		if !l.shown.State.Ended() { // an end is said after the last line
			s.sayState(l, l.shown)
		}
		s.follow(ctx, l, logs)
	}
	go s.watch(ctx)
	if s.together {
		s.stopOnExit(ctx)
	}
	for s.busy > 0 {
		err := s.out.Flush()
		if err == nil {
			select {
			case step := <-s.steps:
				err = step()
			case caught := <-signals:
				s.interrupted(ctx, caught, signals)
			}
		}
		if err != nil {
			return err
		}
	}
	if err := s.out.Flush(); err != nil {
		return err
	}
	return s.ending
}

// step has run call do, unless it has returned.
func (s *stack) step(ctx context.Context, do func() error) {
	select {
	case s.steps <- do:
	case <-ctx.Done():
	}
}

func (s *stack) interrupted(ctx context.Context, caught os.Signal, signals chan os.Signal) {
	if s.ending = endedBy(caught); s.stopping {
		signal.Stop(signals) // yet another ends us at once, and the lease's end finishes the stop
	} else {
		s.app.notef("stopping; Ctrl-C again sends KILL")
	}
	s.stop(ctx, s.stopping)
}

// stop ends what we started, and lets go of the rest.
func (s *stack) stop(ctx context.Context, force bool) {
	s.leaveOthers(func(*lane) bool { return false })
	request := api.DownRequest{File: s.file, Force: force}
	for _, l := range s.lanes {
		if l.following {
			request.Names = append(request.Names, l.own)
		}
	}
	if len(request.Names) == 0 {
		return
	}
	s.busy++
	go func() {
		result, err := s.client.Down(ctx, request)
		s.step(ctx, func() error {
			s.busy--
			return cmp.Or(survivors(result), err)
		})
	}()
}

// stopOnExit has the daemon stop what we started once any of the processes has ended.
func (s *stack) stopOnExit(ctx context.Context) {
	request := api.DownRequest{File: s.file}
	for _, l := range s.lanes {
		if request.AfterEndOf = append(request.AfterEndOf, l.shown.ID); l.own != "" {
			request.Names = append(request.Names, l.own)
		}
	}
	go func() {
		result, err := s.client.Down(ctx, request)
		list, listErr := s.client.List(ctx, api.ListRequest{})
		s.step(ctx, func() error {
			s.leaveOthers(func(l *lane) bool {
				return !slices.ContainsFunc(list.Processes, func(p api.Process) bool { return p.ID == l.shown.ID && !p.State.Ended() })
			})
			err = cmp.Or(err, listErr)
			return cmp.Or(survivors(result), err)
		})
	}()
}

// leaveOthers stops following the processes that we did not start, but for those whose last lines are to come.
func (s *stack) leaveOthers(ending func(*lane) bool) {
	s.stopping = true
	for _, l := range s.lanes {
		if l.following && l.own != l.shown.ID && !ending(l) {
			l.following = false
			s.busy--
		}
	}
}

func survivors(result api.StopResult) error {
	for _, outcome := range result.Stopped {
		if len(outcome.Survivors) > 0 {
			return fmt.Errorf("could not end %q (still alive: pid %s)", outcome.Name, joinNumbers(outcome.Survivors, ", "))
		}
	}
	return nil
}

func (s *stack) watch(ctx context.Context) {
	for change, err := range s.client.Watch(ctx, api.WatchRequest{}) {
		s.step(ctx, func() error {
			for _, p := range change.Processes {
				if i := slices.IndexFunc(s.lanes, func(l *lane) bool { return l.shown.Name == p.Name }); i >= 0 && !p.State.Ended() {
					s.lanes[i].latest = p
					s.catchUp(ctx, s.lanes[i])
				}
			}
			return err
		})
	}
}

// catchUp reports a live process's state, and takes up its log if it has been started again.
// An end is reported from the log, after the last line.
func (s *stack) catchUp(ctx context.Context, l *lane) {
	if !l.following && !s.stopping && l.latest.StartedAt.After(l.shown.StartedAt) {
		if l.latest.ID != l.shown.ID {
			l.cursor = 0
		}
		l.shown = l.latest
		s.follow(ctx, l, api.LogsRequest{Cursor: new(l.cursor)})
	}
	if l.following && l.latest.ID == l.shown.ID {
		s.sayState(l, l.latest)
	}
}

func (s *stack) follow(ctx context.Context, l *lane, request api.LogsRequest) {
	request.Name, request.Follow, request.Format = l.shown.ID, true, api.LogText
	if s.app.color && !s.app.json {
		request.Format = api.LogMasked
	}
	l.following = true
	s.busy++
	go func() {
		for chunk, err := range s.client.Logs(ctx, request) {
			s.step(ctx, func() error {
				s.print(l, chunk)
				return err
			})
		}
		s.step(ctx, func() error {
			s.ended(ctx, l)
			return nil
		})
	}()
}

func (s *stack) ended(ctx context.Context, l *lane) {
	if !l.following {
		return
	}
	l.following = false
	s.busy--
	p := l.shown
	if p.ReplacedBy != "" && !s.stopping {
		if l.own == p.ID {
			l.own = p.ReplacedBy
		}
		l.shown.ID, l.shown.ReplacedBy = p.ReplacedBy, ""
		s.say(l, "was restarted with new settings")
		s.follow(ctx, l, api.LogsRequest{Cursor: new(int64(0))})
		return
	}
	s.sayState(l, p)
	asked := p.Exit != nil && (p.Exit.Reason == api.ReasonRequested || p.Exit.Reason == api.ReasonShutdown)
	if s.ending == nil && !asked && statusOf(p) != 0 {
		s.ending = exitStatus(statusFailed)
	}
	s.catchUp(ctx, l)
}

func (s *stack) print(l *lane, chunk api.Chunk) {
	const longestLine = 64 << 10
	if l.cursor = chunk.Cursor; chunk.Process != nil {
		l.shown = *chunk.Process
	}
	if chunk.Lost > 0 {
		s.say(l, fmt.Sprintf("%d bytes of output are no longer in the log", chunk.Lost))
	}
	text := l.partial + string(chunk.Data)
	l.partial = ""
	for line := range strings.Lines(text) {
		if !strings.HasSuffix(line, "\n") && len(line) < longestLine {
			l.partial = line
		} else {
			s.line(l, "text", keepColors(strings.TrimRight(line, "\r\n")))
		}
	}
}

func (s *stack) sayState(l *lane, p api.Process) {
	if l.partial != "" && (p.State.Ended() || p.WaitingForInput == api.IsWaiting) {
		s.print(l, api.Chunk{Data: []byte("\n"), Cursor: l.cursor})
	}
	passing := p.State == api.Stopping || p.State == api.Running && p.PID == 0
	// Ports come and go with each sample; they are worth a mention only beside a new state.
	if state := fmt.Sprint(p.PID, p.Restarts, stateOf(p).text); state != l.said && !passing {
		l.said = state
		s.say(l, strings.TrimPrefix(describe(p), p.Name+": "))
	}
}

// say writes tend's own words about a process.
func (s *stack) say(l *lane, message string) {
	if !s.app.json {
		message = s.app.paint(faint, "tend: "+message)
	}
	s.line(l, "status", message)
}

// line leaves a failed write for the next Flush to report.
func (s *stack) line(l *lane, key, text string) {
	if s.app.json {
		_ = s.app.printJSONLine(map[string]string{"name": l.shown.Name, key: text})
		return
	}
	fmt.Fprintln(s.out, s.app.paint(faint, time.Now().Format(time.TimeOnly)), l.label, text)
}

// keepColors leaves what a line ends up showing, with its colours but no other
// control code: one that clears the screen or returns the cursor would wipe out
// the label, and other processes' lines.
func keepColors(line string) string {
	var b strings.Builder
	colored := false
	for line = strings.ToValidUTF8(line[strings.LastIndexByte(line, '\r')+1:], "\ufffd"); line != ""; {
		piece, _, size, _ := ansi.DecodeSequence(line, ansi.NormalState, nil)
		line = line[max(size, 1):]
		switch params, escape := strings.CutPrefix(piece, "\x1b["); {
		case escape && strings.TrimLeft(params, "0123456789;:") == "m":
			colored = true
			b.WriteString(piece)
		case piece == "\t", api.OneLine(piece) == piece:
			b.WriteString(piece)
		}
	}
	if colored {
		b.WriteString("\x1b[0m")
	}
	return b.String()
}
