package output

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/match"
	"github.com/tend/tend/internal/text/screen"
)

const chunkSize = 128 << 10

// SendChunks streams p's log as a request that has been checked asks.
func SendChunks(ctx context.Context, r *registry.Registry, p *registry.Process, lease string, req api.LogsRequest, grep *match.Pattern, send func(api.Chunk) error) (err error) {
	send, done := holdBack(r, p, req, send)
	defer func() { done(err == nil) }()
	st := logStream{req: req, grep: grep, send: send}
	opened := false
	return Follow(ctx, r, p, lease, func(s *Snapshot) (time.Duration, error) {
		last := !req.Follow || s.State.Ended() || req.Foreground && !s.Foreground
		err := s.Err
		if err == nil && !opened {
			opened, err = true, st.open(s)
		}
		if err == nil {
			err = st.catchUp(ctx, s, last)
		}
		if err == nil && last {
			err = cmp.Or(send(api.Chunk{Data: st.queries.Flush(), Cursor: st.cursor, Process: &s.Process, Interrupted: req.Foreground && s.Interrupted}), ErrDone)
		}
		return 0, err
	})
}

type logStream struct {
	req     api.LogsRequest
	grep    *match.Pattern
	send    func(api.Chunk) error
	cursor  int64
	skipped int64
	text    *digest.Renderer // set if the whole text is asked for
	queries screen.QueryFilter
}

// open finds where the stream begins, and sends its first chunk.
func (st *logStream) open(s *Snapshot) (err error) {
	chunk := api.Chunk{Process: &s.Process}
	whole, resumed := st.req.Format == api.LogText && st.grep == nil, true
	switch {
	case st.req.Cursor != nil:
		st.cursor = max(0, min(*st.req.Cursor, s.Log.End))
	case st.req.Format == api.LogTerminal:
		chunk.Data, st.cursor = s.Terminal().RepaintAt()
	case st.req.Tail != nil && whole:
		var span digest.Range
		span, err = s.Log.LastLines(digest.ToEnd, *st.req.Tail, math.MaxInt64)
		st.cursor, resumed = span.From, span.Resumed
	case st.req.Tail != nil:
		st.cursor, err = s.TailOf(digest.Query{Pattern: st.grep, Partial: true}, *st.req.Tail)
	}
	if err != nil {
		return s.Unreadable(err)
	}
	if whole {
		st.text = digest.NewRenderer(digest.Range{From: st.cursor, Before: digest.ToEnd, Resumed: resumed})
	}
	chunk.Cursor = st.cursor
	return st.send(chunk)
}

// catchUp sends all that a snapshot holds. On the last, an unfinished line is sent too.
func (st *logStream) catchUp(ctx context.Context, s *Snapshot, last bool) error {
	if lag := s.Log.End - st.cursor; st.req.MaxLag > 0 && lag > st.req.MaxLag {
		st.skipped = lag - st.req.MaxLag
		st.cursor += st.skipped
	}
	if st.text != nil {
		return st.sendText(ctx, s, last)
	}
	for st.cursor < s.Log.End && ctx.Err() == nil {
		chunk, err := st.next(s, last)
		if err != nil {
			return s.Unreadable(err)
		}
		if chunk.Cursor == st.cursor {
			break // the rest is held back until more comes
		}
		if err := st.pass(chunk); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// pass moves the stream past a chunk, and sends it unless it is empty.
func (st *logStream) pass(chunk api.Chunk) error {
	st.cursor, chunk.Lost, st.skipped = chunk.Cursor, chunk.Lost+st.skipped, 0
	if len(chunk.Data) == 0 && chunk.Lost == 0 {
		return nil
	}
	return st.send(chunk)
}

func (st *logStream) next(s *Snapshot, last bool) (api.Chunk, error) {
	if st.grep != nil {
		return st.nextMatches(s, last)
	}
	log := s.Log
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

func (st *logStream) nextMatches(s *Snapshot, last bool) (chunk api.Chunk, err error) {
	end := st.cursor
	chunk.Cursor, chunk.Lost, err = s.Log.Scan(st.cursor, digest.Query{Pattern: st.grep, Partial: last}, func(line digest.Line) bool {
		chunk.Data, end = append(append(chunk.Data, line.Text...), '\n'), line.End
		return len(chunk.Data) < chunkSize
	})
	chunk.Cursor = max(chunk.Cursor, end)
	return chunk, err
}
