package output

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/match"
)

// A merge reads this much ahead in each log, and counts this much for a line beside its text.
const aheadSize, lineOverhead = 64 << 10, 100

// Since returns where the first line begins that was finished at or after t.
// For a log with no times it returns the start, and a note that says so.
func (s *Snapshot) Since(t time.Time) (cursor int64, notes []string, err error) {
	cursor, known := s.Reader.OffsetSince(t)
	if !known {
		return 0, []string{fmt.Sprintf("an older tend kept no times for the output of %q, so all of it is taken", s.Name)}, nil
	}
	if cursor >= s.Log.End {
		return s.Log.End, nil, nil
	}
	through := s.Log
	through.End = cursor + 1
	cursor, err = through.Tail(1)
	return cursor, nil, err
}

// Timed returns a line of the snapshot's log with its process and its time. That is the
// time of its end, since only then can it be shown, and so a live merge keeps its order.
func (s *Snapshot) Timed(line digest.Line) api.MergedLine {
	return api.MergedLine{Name: s.Name, Process: s.ID, Time: s.Reader.TimeAt(line.End - 1).UTC(), Text: line.Text}
}

// A lane is one process's place in a merged stream.
type lane struct {
	process *registry.Process
	// snapshot is set during a round.
	snapshot *Snapshot
	// ahead holds lines that have been read and not sent. next is the cursor after them.
	ahead   []aheadLine
	next    int64
	drained bool
	// renderer draws the lines, unless only those that match a pattern are wanted.
	renderer *digest.Renderer
}

type aheadLine struct {
	api.MergedLine
	end int64
}

type merge struct {
	r     *registry.Registry
	req   api.MergedLogsRequest
	grep  *match.Pattern
	since time.Time
	send  func(api.MergedChunk) error
	lanes []*lane
	// places holds where a process goes on if it joins, by id.
	places map[string]int64
}

// SendMerged streams the lines of the processes that choose gives, in the order of their times.
// While it follows, it asks choose again whenever a process may have been started.
func SendMerged(ctx context.Context, r *registry.Registry, req api.MergedLogsRequest, grep *match.Pattern,
	choose func(*registry.View) []*registry.Process, send func(api.MergedChunk) error) error {
	m := merge{r: r, req: req, grep: grep, send: send, since: time.Now().Add(-req.Since.Std()), places: map[string]int64{}}
	maps.Copy(m.places, req.Cursors)
	w := r.NewWaiter()
	defer w.Close()
	r.View(w.JoinEvents)
	for first, chosenAt := true, int64(-1); ; first = false {
		var joined []*lane
		r.View(func(v *registry.View) {
			if chosenAt == v.LastEvent() {
				return
			}
			chosenAt = v.LastEvent()
			chosen := choose(v)
			// A process that is no longer chosen still has its last lines to give.
			m.lanes = slices.DeleteFunc(m.lanes, func(l *lane) bool {
				leaves := l.drained && l.process.Ended() && !slices.Contains(chosen, l.process)
				if leaves {
					m.places[l.process.ID] = l.next
				}
				return leaves
			})
			for _, p := range chosen {
				if !slices.ContainsFunc(m.lanes, func(l *lane) bool { return l.process == p }) {
					joined = append(joined, &lane{process: p})
					w.JoinProcess(v, p)
				}
			}
		})
		if err := m.join(joined, first); err != nil {
			return err
		}
		live, err := m.round(ctx)
		if err != nil || !req.Follow || !live && chosenAt == registry.Get(r, (*registry.View).LastEvent) {
			return err
		}
		if err := w.Sleep(ctx, registry.Forever); err != nil {
			return err
		}
	}
}

// join finds where each new lane begins. Only those of the first choice have anything to skip.
func (m *merge) join(lanes []*lane, first bool) error {
	if len(lanes) == 0 {
		return nil
	}
	chunk := api.MergedChunk{Cursors: map[string]int64{}}
	for _, l := range lanes {
		span := digest.Range{From: m.places[l.process.ID], Before: digest.ToEnd, Resumed: true}
		if first && len(m.req.Cursors) == 0 {
			s := Open(m.r, l.process, "")
			from, notes, err := m.beginning(s)
			if s.Close(); err != nil {
				return s.Unreadable(err)
			}
			span, chunk.Notes = from, append(chunk.Notes, notes...)
		}
		if m.grep == nil {
			l.renderer = digest.NewRenderer(span)
		}
		l.next, chunk.Cursors[l.process.ID] = span.From, span.From
		m.lanes, chunk.Names = append(m.lanes, l), append(chunk.Names, l.process.Name)
	}
	return m.send(chunk)
}

func (m *merge) beginning(s *Snapshot) (span digest.Range, notes []string, err error) {
	span.Before = digest.ToEnd
	switch {
	case m.req.Tail == nil:
	case m.grep == nil:
		span, err = s.Log.LastLines(digest.ToEnd, *m.req.Tail, math.MaxInt64)
	default:
		span.From, err = s.TailOf(digest.Query{Pattern: m.grep, Partial: true}, *m.req.Tail)
	}
	if err != nil || m.req.Since == 0 {
		return span, nil, err
	}
	recent, notes, err := s.Since(m.since)
	if recent > span.From {
		span.From, span.Resumed = recent, true // a recent redraw of an older line counts
	}
	return span, notes, err
}

// round sends all that the logs hold now, and reports whether any of their processes is live.
func (m *merge) round(ctx context.Context) (live bool, err error) {
	for _, l := range m.lanes {
		l.snapshot, l.drained = Open(m.r, l.process, ""), false
		defer l.snapshot.Close()
	}
	for more := true; more && ctx.Err() == nil; {
		var chunk api.MergedChunk
		if chunk, more, err = m.nextChunk(); err == nil && len(chunk.Lines) > 0 {
			err = m.send(chunk)
		}
		if err != nil {
			return false, err
		}
	}
	for _, l := range m.lanes {
		ended := l.snapshot.State.Ended()
		if live, l.drained = live || !ended, ended; m.req.Follow && !ended {
			m.r.WatchLog(l.process.Log, l.snapshot.Log.End)
		}
	}
	return live, ctx.Err()
}

func (m *merge) nextChunk() (chunk api.MergedChunk, more bool, err error) {
	chunk.Cursors = map[string]int64{}
	for size := 0; size < chunkSize; {
		var earliest *lane
		for _, l := range m.lanes {
			if err := m.readAhead(l); err != nil {
				return chunk, false, err
			}
			if len(l.ahead) > 0 && (earliest == nil || l.ahead[0].Time.Before(earliest.ahead[0].Time)) {
				earliest = l
			}
		}
		if earliest == nil {
			return chunk, false, nil
		}
		line := earliest.ahead[0]
		earliest.ahead, size = earliest.ahead[1:], size+len(line.Text)+lineOverhead
		chunk.Lines, chunk.Cursors[line.Process] = append(chunk.Lines, line.MergedLine), line.end
	}
	return chunk, true, nil
}

// readAhead gives a lane lines if it has none and its snapshot has more.
func (m *merge) readAhead(l *lane) error {
	s := l.snapshot
	if len(l.ahead) > 0 || l.drained || s.Err != nil {
		return s.Err
	}
	last := !m.req.Follow || s.State.Ended()
	if l.renderer != nil {
		return l.drawAhead(last)
	}
	size, end := 0, l.next
	next, _, err := s.Log.Scan(l.next, digest.Query{Pattern: m.grep, Partial: last}, func(line digest.Line) bool {
		l.ahead, size, end = append(l.ahead, aheadLine{s.Timed(line), line.End}), size+len(line.Text)+lineOverhead, line.End
		return size < aheadSize
	})
	if err != nil {
		return s.Unreadable(err)
	}
	l.next, l.drained = max(next, end), size < aheadSize
	return nil
}

// drawAhead gives a lane the next lines of its log as "tend logs" shows them.
func (l *lane) drawAhead(last bool) error {
	for s := l.snapshot; len(l.ahead) == 0 && !l.drained; {
		lines, more, err := l.renderer.WholeLines(s.Log, last)
		if err != nil {
			return s.Unreadable(err)
		}
		for _, line := range lines {
			l.next = max(l.next, line.End) // a line below a redrawn one must not take the cursor back
			line.End = l.next
			timed := s.Timed(line.Line)
			timed.Lost = line.Lost
			l.ahead = append(l.ahead, aheadLine{timed, l.next})
		}
		l.drained = !more
	}
	return nil
}
