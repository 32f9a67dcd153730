package registry

import (
	"cmp"
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/match"
	"github.com/tend/tend/internal/text/screen"
)

const chunkSize = 128 << 10

// Logs streams a process's output. A slow reader holds up nothing but itself.
func (r *Registry) Logs(ctx context.Context, c api.Caller, req api.LogsRequest, send func(api.Chunk) error) error {
	st := logStream{req: req, send: send}
	st.req.Format = cmp.Or(req.Format, api.LogText)
	find := r.findLogged
	switch st.req.Format {
	case api.LogTerminal:
		find = r.findTerminal
	case api.LogText, api.LogMasked, api.LogRaw:
	default:
		return invalid("the format is %.40q; use text, masked, raw or terminal", req.Format)
	}
	if req.Grep != "" && st.req.Format != api.LogText {
		return invalid("a search works on cleaned lines, so it can't be combined with the %s format", st.req.Format)
	}
	var err error
	if st.grep, err = r.compile("the search pattern", req.Grep); err != nil {
		return err
	}
	p, err := find(c, req.Name)
	if err != nil {
		return err
	}

	w := r.newWaiter(p)
	defer w.close()
	for opening := true; ; opening = false {
		s := r.see(p, c.Lease)
		done := !req.Follow || s.State.Ended() || req.Foreground && !s.Foreground
		if err = s.failure; opening && err == nil {
			err = st.open(r, s)
		}
		if err == nil {
			err = st.catchUp(ctx, s, done)
		}
		s.close()
		if err != nil {
			return err
		}
		if done {
			return send(api.Chunk{Data: st.queries.Flush(), Cursor: st.cursor, Process: &s.Process, Interrupted: req.Foreground && s.interrupted})
		}
		w.watch(p.log, s.log.End)
		if err := w.sleep(ctx, forever); err != nil {
			return err
		}
	}
}

type logStream struct {
	req     api.LogsRequest
	grep    *match.Pattern
	send    func(api.Chunk) error
	cursor  int64
	skipped int64
	queries screen.QueryFilter
}

// open finds where the stream begins, and sends its first chunk.
func (st *logStream) open(r *Registry, s *sight) (err error) {
	chunk := api.Chunk{Process: &s.Process}
	switch {
	case st.req.Cursor != nil:
		st.cursor = max(0, min(*st.req.Cursor, s.log.End))
	case st.req.Format == api.LogTerminal:
		t := r.terminalAt(s)
		t.mu.Lock()
		chunk.Data, st.cursor = t.Repaint(), t.Offset()
		t.mu.Unlock()
	case st.req.Tail != nil && st.grep != nil:
		st.cursor, err = lastMatches(s, st.grep, *st.req.Tail)
	case st.req.Tail != nil:
		st.cursor, err = s.tail(*st.req.Tail)
	}
	if err != nil {
		return unreadable(s, err)
	}
	chunk.Cursor = st.cursor
	return st.send(chunk)
}

// lastMatches returns where the last n matching lines begin.
func lastMatches(s *sight, pattern *match.Pattern, n int) (int64, error) {
	var starts []int64
	next, _, err := s.log.Scan(0, digest.Query{Pattern: pattern, Partial: true}, func(line digest.Line) bool {
		if starts = append(starts, line.Start); len(starts) > n {
			starts = starts[1:]
		}
		return true
	})
	if len(starts) > 0 {
		next = starts[0]
	}
	return next, err
}

// catchUp sends all that a sight holds. On the last, an unfinished line is sent too.
func (st *logStream) catchUp(ctx context.Context, s *sight, last bool) error {
	if lag := s.log.End - st.cursor; st.req.MaxLag > 0 && lag > st.req.MaxLag {
		st.skipped = lag - st.req.MaxLag
		st.cursor += st.skipped
	}
	for st.cursor < s.log.End && ctx.Err() == nil {
		chunk, err := st.next(s, last)
		if err != nil {
			return unreadable(s, err)
		}
		if chunk.Cursor == st.cursor {
			break // the rest is held back until more comes
		}
		st.cursor, chunk.Lost, st.skipped = chunk.Cursor, chunk.Lost+st.skipped, 0
		if len(chunk.Data) > 0 || chunk.Lost > 0 {
			if err := st.send(chunk); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (st *logStream) next(s *sight, last bool) (api.Chunk, error) {
	if st.req.Format == api.LogText {
		return st.nextLines(s, last)
	}
	log := s.log
	if st.req.Format != api.LogMasked {
		log.Secrets = nil
	}
	data, at, err := log.Bytes(st.cursor, chunkSize)
	chunk := api.Chunk{Lost: at - st.cursor, Data: data, Cursor: at + int64(len(data))}
	if st.req.Format == api.LogTerminal {
		chunk.Data = st.queries.Filter(data)
	}
	return chunk, err
}

// nextLines ends a chunk at a gap, so that the gap is told where it is.
func (st *logStream) nextLines(s *sight, last bool) (chunk api.Chunk, err error) {
	end, gap := st.cursor, false
	chunk.Cursor, chunk.Lost, err = s.log.Scan(st.cursor, digest.Query{Pattern: st.grep, Partial: last}, func(line digest.Line) bool {
		if gap = st.grep == nil && len(chunk.Data) > 0 && line.Start > end; gap {
			return false
		}
		chunk.Data, end = append(append(chunk.Data, line.Text...), '\n'), line.End
		return len(chunk.Data) < chunkSize
	})
	if gap {
		chunk.Lost = 0
		if _, at, _ := s.reader.Read(make([]byte, 1), st.cursor); at > st.cursor {
			chunk.Lost = at - st.cursor
		}
	}
	if gap || end > chunk.Cursor {
		chunk.Cursor = end
	}
	return chunk, err
}
