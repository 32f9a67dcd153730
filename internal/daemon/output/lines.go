package output

import (
	"cmp"
	"context"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// SendLines streams p's log as styled lines. The first batch is sent even if it is empty.
func SendLines(ctx context.Context, r *registry.Registry, p *registry.Process, req api.LinesRequest, send func(api.LineBatch) error) error {
	var renderer *digest.Renderer
	return Follow(ctx, r, p, "", func(s *Snapshot) (time.Duration, error) {
		if s.Err != nil {
			return 0, s.Err
		}
		first := renderer == nil
		if first {
			span, err := rangeOf(s, req)
			if err != nil {
				return 0, s.Unreadable(err)
			}
			renderer = digest.NewRenderer(span)
		}
		batch, err := renderer.Lines(s.Log)
		if err != nil {
			return 0, s.Unreadable(err)
		}
		if first || len(batch.Lines)+batch.Replace > 0 {
			err = send(batch)
		}
		if batch.Behind > 0 {
			// From a new snapshot, so that a slow reader sees how far behind it is falling.
			return time.Nanosecond, err
		}
		if !req.Follow || s.Log.Final {
			err = cmp.Or(err, ErrDone)
		}
		return 0, err
	})
}

func rangeOf(s *Snapshot, req api.LinesRequest) (digest.Range, error) {
	before := int64(digest.ToEnd)
	if req.Before != nil {
		before = *req.Before
	}
	if req.Tail > 0 {
		return s.Log.LastLines(before, req.Tail, api.MostTailBytes)
	}
	return digest.Range{From: min(req.Cursor, s.Log.End), Before: before}, nil
}

// sendText sends what the renderer draws of a snapshot. On the last, an unfinished line is sent too.
func (st *logStream) sendText(ctx context.Context, s *Snapshot, last bool) error {
	if st.skipped > 0 {
		st.text = digest.NewRenderer(digest.Range{From: st.cursor, Before: digest.ToEnd, Resumed: true})
	}
	for more := true; more && ctx.Err() == nil; {
		var chunks []api.Chunk
		var err error
		if chunks, more, err = st.text.Text(s.Log, last); err != nil {
			return s.Unreadable(err)
		}
		for _, chunk := range chunks {
			if err := st.pass(chunk); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
