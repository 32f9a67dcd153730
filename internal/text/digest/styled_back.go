package digest

import (
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/match"
)

// LastLines returns the range of the last n lines before a cursor, as a [Renderer] draws
// them: a display that redraws six rows counts as six. It leaves out the first of them
// while their text passes limit bytes.
func (l Log) LastLines(before int64, n int, limit int64) (Range, error) {
	end := l.clamp(before)
	if n <= 0 {
		return Range{From: end, Before: before, Resumed: true}, nil
	}
	for reach := (int64(n) + depth) * 128; ; reach *= 4 {
		span := Range{From: max(end-reach, 0), Before: before}
		var lines, size int64
		if err := l.eachLine(span, func(line drawnLine, begins bool) bool {
			if size += int64(len(line.text)); begins {
				lines++
			}
			return true
		}); err != nil {
			return Range{}, err
		}
		from, margin := span.From, 0
		if err := l.eachLine(span, func(line drawnLine, begins bool) bool {
			if begins && margin > 0 {
				lines--
			}
			from, size = line.Cursor, size-int64(len(line.text))
			margin += max(len(line.text), maxWidth)
			return lines > int64(n) || size > limit
		}); err != nil {
			return Range{}, err
		}
		// The first lines of a guess may be the middle of a display that began earlier.
		if span.From == 0 || margin > depth*maxWidth+blockSize {
			return Range{From: from, Before: before}, nil
		}
	}
}

// eachLine calls fn with the lines of span until it returns false. begins is false for the later pieces of a long line.
func (l Log) eachLine(span Range, fn func(line drawnLine, begins bool) bool) (err error) {
	r, begins := NewRenderer(span), true
	for more := true; more && err == nil; {
		if more, err = r.draw(l, block.peeked); !more {
			r.canvas.peek()
		}
		for _, line := range r.batch {
			if !fn(line, begins) {
				return err
			}
			begins = !line.open
		}
	}
	return err
}

const (
	searchWindow = 2 << 20 // bytes searched between two reports of progress
	mostMatches  = 200     // in one report
	longestMatch = 400     // bytes shown of a line that matched
)

// SearchBack searches the log from its end to its start, and reports each step of the way until send fails.
func (l Log) SearchBack(pattern *match.Pattern, send func(api.SearchStep) error) error {
	for total, done := l.End, false; !done; {
		from, err := Log{Source: l.Source, End: max(l.End-searchWindow, 0)}.lineStart(1, max(l.End-2*searchWindow, 0))
		if err != nil {
			return err
		}
		var found []Line
		_, lost, err := l.Scan(from, Query{Pattern: pattern, Partial: true}, func(line Line) bool {
			if found = append(found, line); len(found) > mostMatches {
				from, found = found[1].Start, found[1:]
			}
			return true
		})
		if err != nil {
			return err
		}
		step := api.SearchStep{Matches: []api.Line{}, Left: from, Total: total}
		for _, line := range slices.Backward(found) {
			at, _ := pattern.Find([]byte(line.Text))
			step.Matches = append(step.Matches, api.Line{Cursor: line.Start, Text: excerpt([]byte(line.Text), at, longestMatch)})
		}
		if done = from == 0; done || lost < l.End-from {
			if err := send(step); err != nil {
				return err
			}
		}
		// Not final, so that the half of a secret at the end of a window is held back.
		l.End, l.Final = from, false
	}
	return nil
}
