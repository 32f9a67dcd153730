package digest

import (
	"math"
	"slices"

	"github.com/tend/tend/api"
)

const (
	// lead is how far before its first line a renderer begins to draw, to learn the colour
	// in force, and so that redraws of earlier lines have somewhere to land.
	lead = 16 << 10
	// stepSize is how much is drawn before a renderer looks whether its batch is full.
	stepSize = 16 << 10
	// batchSize is when it is, with each line counting lineCost beside its text.
	batchSize = 256 << 10
	lineCost  = 64
)

// Range selects the lines of a log that were first drawn from From on, and before Before.
type Range struct {
	From, Before int64
	// Resumed says that the reader has seen what came before From, and so wants its redraws too.
	Resumed bool
}

// ToEnd is the Before of a range that has no end.
const ToEnd = math.MaxInt64

// Renderer draws a log for a person, a batch at a time and as the log grows: each
// line as it was last drawn, and nothing folded or left out. Use only one of
// [Renderer.Text], [Renderer.WholeLines] and [Renderer.Lines], which give the same text.
type Renderer struct {
	span    Range
	pos     int64 // the cursor after what has been drawn
	canvas  canvas
	secrets *Secrets

	batch []drawnLine
	size  int
	// shown holds the lines that the reader has, and that a redraw can still reach.
	shown []drawnLine
	open  bool // the text so far does not end in a newline
	// pieces is the start of a long line, which [Renderer.WholeLines] holds until its end.
	pieces []drawnLine
}

type drawnLine struct {
	api.StyledLine
	text string
	end  int64 // the cursor after its first drawing, or after its latest if it is given again
	open bool  // no newline follows
}

// NewRenderer returns a renderer of the lines in span.
func NewRenderer(span Range) *Renderer {
	r := &Renderer{span: span, pos: span.From}
	if !span.Resumed {
		r.pos = max(span.From-lead, 0)
	}
	r.canvas.emit = r.take
	return r
}

// Lines returns the next lines with their colours, an unfinished one included.
// Call it until the batch is no longer behind, and again when the log has grown.
func (r *Renderer) Lines(l Log) (api.LineBatch, error) {
	if r.canvas.pens == nil {
		r.canvas.pens = newPens()
	}
	more, err := r.draw(l, block.settled)
	settled := len(r.batch)
	r.canvas.peek()
	same := 0
	for same < min(len(r.shown), len(r.batch)) && r.shown[same].Cursor == r.batch[same].Cursor &&
		slices.Equal(r.shown[same].Spans, r.batch[same].Spans) {
		same++
	}
	batch := api.LineBatch{Replace: len(r.shown) - same, Lines: []api.StyledLine{}}
	for _, line := range r.batch[same:] {
		batch.Lines = append(batch.Lines, line.StyledLine)
	}
	if r.shown = slices.Clone(r.batch[settled:]); more {
		batch.Behind = l.End - r.pos
	}
	return batch, err
}

// Text returns the next lines as text, and whether more are ready. Text can't be
// taken back, so a line that is redrawn after it was returned comes again. An
// unfinished line waits for its end, unless last says that no other call will follow.
func (r *Renderer) Text(l Log, last bool) (chunks []api.Chunk, more bool, err error) {
	lines, cursor, more, err := r.unseen(l, last)
	var chunk api.Chunk
	endLine := func() {
		if r.open {
			chunk.Data, r.open = append(chunk.Data, '\n'), false
		}
	}
	for _, line := range lines {
		if line.Lost > 0 { // a chunk tells of a gap only at its start
			if endLine(); len(chunk.Data) > 0 {
				chunk.Cursor = line.Cursor
				chunks, chunk = append(chunks, chunk), api.Chunk{}
			}
			chunk.Lost += line.Lost
		} else if chunk.Data, r.open = append(chunk.Data, line.text...), true; !line.open {
			endLine()
		}
	}
	if last && !more {
		endLine()
	}
	chunk.Cursor = max(cursor, r.span.From)
	return append(chunks, chunk), more, err
}

// unseen returns the lines that are new or have been redrawn since the last call, and the cursor to resume from.
func (r *Renderer) unseen(l Log, last bool) (lines []drawnLine, cursor int64, more bool, err error) {
	more, err = r.draw(l, func(b block) []byte {
		if !last {
			return nil
		}
		return b.peeked()
	})
	settled, before := len(r.batch), r.shown
	r.shown = before[min(settled, len(before)):]
	cursor = r.pos
	if !more {
		r.canvas.peek()
		if n := len(r.batch) - 1; n >= settled && r.batch[n].open && !last {
			cursor, r.batch = r.batch[n].Cursor, r.batch[:n]
		}
		r.shown = slices.Clone(r.batch[settled:])
	} else if unshown := r.canvas.rows[min(len(r.shown), len(r.canvas.rows)):]; len(unshown) > 0 {
		cursor = unshown[0].start
	}
	lines = r.batch[:0]
	for i, line := range r.batch {
		if line.Lost == 0 && i < len(before) {
			if before[i].text == line.text {
				continue
			}
			line.end = cursor
		}
		lines = append(lines, line)
	}
	return lines, cursor, more, err
}

// draw fills a new batch with lines that no redraw can reach any more, and reports
// whether the log holds more. unfinished picks what to draw of a line that has no end yet.
func (r *Renderer) draw(l Log, unfinished func(block) []byte) (more bool, err error) {
	r.batch, r.size, r.secrets, r.canvas.cols = r.batch[:0], 0, l.Secrets, max(l.Cols, 0)
	err = l.blocks(r.pos, Query{}, func(b block) bool {
		if b.lost > 0 {
			r.canvas.flush()
			if from := max(r.pos, r.span.From); from < min(b.at, r.span.Before) {
				r.batch = append(r.batch, drawnLine{StyledLine: api.StyledLine{Cursor: from, Lost: b.at - from}, end: b.at})
			}
			r.pos = b.at
		}
		data := b.data
		if b.partial {
			data = unfinished(b)
		}
		for len(data) > 0 {
			if more = r.size >= batchSize && !r.past(); more || r.past() {
				return false
			}
			data = data[r.step(data):]
		}
		return true
	})
	return more, err
}

// step draws the first lines of data, and returns their length.
func (r *Renderer) step(data []byte) int {
	n := lineEnd(data, min(stepSize, len(data)-1))
	for _, edge := range []int64{r.span.From, r.span.Before} {
		if r.pos < edge {
			n = int(min(int64(n), edge-r.pos))
		} else if r.pos == edge && r.canvas.x > 0 && len(r.canvas.rows[r.canvas.y].cells) > 0 {
			r.canvas.flush() // the range ends between two pieces of a long line
		}
	}
	r.canvas.write(data[:n], r.pos)
	r.pos += int64(n)
	return n
}

// past reports whether no redraw can reach a line of the range any more.
func (r *Renderer) past() bool {
	return r.pos > r.span.Before && (len(r.canvas.rows) == 0 || r.canvas.rows[0].start >= r.span.Before)
}

// take adds a passage to the batch.
func (r *Renderer) take(p passage) {
	if p.start < r.span.From || p.start >= r.span.Before {
		return
	}
	r.secrets.mask(p.text) // a line editor draws a secret piece by piece
	line := drawnLine{text: string(p.text), open: p.open}
	if r.canvas.pens != nil {
		line.Spans = r.canvas.pens.style(line.text, p.cells)
	}
	for i := range int64(p.count) {
		line.Cursor = p.start + i*(p.end-p.start)/int64(p.count)
		line.end = p.start + (i+1)*(p.end-p.start)/int64(p.count)
		r.batch = append(r.batch, line)
		r.size += len(line.text) + lineCost
	}
}
