package agent

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent/inbox"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

const (
	// saveEvery bounds how much of stdout a new daemon reads again.
	saveEvery = 1 << 20
	// maxNotes is how many stray lines of a run's stdout are copied to its log.
	maxNotes = 1000
	// maxShown bounds a line that is quoted, and maxEvent a message that is passed to listeners.
	maxShown = 1 << 10
	maxEvent = 64 << 10
	// A flood on stderr is passed to listeners as its last stderrLines, once in each stderrPause.
	stderrLines = 100
	stderrPause = 50 * time.Millisecond
)

// readStdout routes the run's messages, and returns when it has read the last.
func (t *connection) readStdout(ctx context.Context) {
	stream := output.Stdout(t.run)
	defer stream.Close()
	t.saving.Lock()
	saved := max(t.saved.Offset, stream.Start)
	t.saving.Unlock()

	lines := jsonrpc.Splitter{Limit: t.MaxLine, Offset: saved}
	boundary, acted, warned := saved, false, false
	each := func(line jsonrpc.Line) {
		acted = t.take(line) || acted
		boundary, warned = line.End, false
	}
	for buf := make([]byte, 16<<10); ; {
		n, at, err := stream.Read(ctx, buf, lines.Offset)
		if err != nil {
			if ctx.Err() == nil {
				t.noteInLog("cannot read its stdout: %v", err)
				t.run.SetHealthy(false)
				<-ctx.Done()
			}
			lines.Flush(each)
			return
		}
		if lost := at - lines.Offset; lost > 0 {
			t.noteInLog("%d bytes of its stdout were lost, to the log's limit or a full disk", lost)
			t.link.FailAll(t.outputLost)
			lines.Skip(lost)
		}
		lines.Feed(buf[:n], each)
		if lines.Overlong() && !warned {
			warned = true
			t.noteInLog("a line on stdout is over the limit of %s, and is dropped", api.FormatSize(int64(t.MaxLine)))
		}
		if acted || boundary-saved > saveEvery {
			saved, acted = boundary, false
			t.save(func(s *savedRun) { s.Offset = boundary })
		}
		if n == len(buf) && n < 1<<20 {
			buf = make([]byte, 4*n)
		}
	}
}

// take handles one line of stdout. It reports whether a new daemon must not handle it again.
func (t *connection) take(line jsonrpc.Line) (acted bool) {
	if line.TooLong {
		t.link.Fail(line.ID, api.Errorf(api.Limit, "the reply of agent %q is over the limit of %s on one line; ask for less, or raise limits.request in config.toml",
			t.id, api.FormatSize(int64(t.MaxLine))))
		return false
	}
	if line.Data[0] != '{' && t.notes.Load() >= maxNotes {
		return false // a flood of text must cost next to nothing
	}
	m, err := jsonrpc.Parse(line.Data)
	switch {
	case err != nil:
		// Masked before it is cut, since half a secret would not be recognised.
		text := string(line.Data[:min(len(line.Data), 8*maxShown)])
		return t.noteInLog("not a message, on stdout: %s", digest.Clip(t.secrets.Mask(text), maxShown))
	case m.Method == inbox.MethodSend:
		id := t.Inbox.Receive(inbox.Source{Agent: t.id, Run: t.run.ID(), Offset: line.End, Mask: t.secrets.Mask}, m.Params)
		if m.IsRequest() {
			_ = t.link.Send(jsonrpc.Reply(m.ID, jsonrpc.Object{"notification_id": id}))
		}
		return true
	case !t.link.Receive(m) && t.Service.Feed.Listened():
		data := jsonrpc.Encode(jsonrpc.Object{"method": digest.Clip(m.Method, maxShown), "omitted_bytes": len(line.Data)})
		if len(line.Data) <= maxEvent {
			data = maskJSON(t.secrets, line.Data)
		}
		t.broadcast(t.id, api.EventStdoutMessage, "sent a message that nobody asked for", data)
	}
	return m.IsRequest() || m.Method != "" && m.Method != "notifications/progress"
}

// noteInLog adds a line of tend's own to the run's log, unless it has had too many.
func (t *connection) noteInLog(format string, args ...any) (noted bool) {
	text := fmt.Sprintf(format, args...)
	if n := t.notes.Add(1); n > maxNotes {
		return false
	} else if n == maxNotes {
		text = "no more is noted about this run's stdout"
	}
	if err := t.run.Note("[tend] " + text + "\n"); err != nil {
		slog.Warn(text, "agent", t.id)
	}
	return true
}

// announceStderr passes the run's log lines to whoever is listening for events.
func (t *connection) announceStderr(ctx context.Context) {
	stream := output.Stderr(t.run)
	defer stream.Close()
	next, seen := stream.Start, stream.Start
	if t.resumed {
		next, seen = stream.End(), stream.End()
	}
	for probe := make([]byte, 1); ; {
		_, _, err := stream.Read(ctx, probe, seen)
		log := stream.Log()
		if seen = log.End; !t.Service.Feed.Listened() {
			next = log.End
		} else if from, err := log.Tail(stderrLines); err == nil {
			event := api.Event{Type: api.EventStderrLine, Name: t.id, Agent: t.id, Message: "wrote to its log"}
			next, _, _ = log.Scan(max(from, next), digest.Query{}, func(line digest.Line) bool {
				event.Lines = append(event.Lines, api.Line{Cursor: line.Start, Text: digest.Clip(line.Text, maxShown)})
				return true
			})
			if len(event.Lines) > 0 {
				t.Service.Feed.Broadcast(event)
			}
		}
		if err != nil {
			return
		}
		_ = t.run.Registry.Pause(ctx, stderrPause) // after the exit, the rest is read at once
	}
}

// lastWords returns the last line of the run's log.
func (t *connection) lastWords() string {
	stream := output.Stderr(t.run)
	defer stream.Close()
	return stream.Log().LastWords(stream.Start, 200)
}
