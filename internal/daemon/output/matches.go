package output

import "github.com/tend/tend/internal/text/digest"

// TailOf returns where the last n of the lines that a query selects begin.
func (s *Snapshot) TailOf(q digest.Query, n int) (int64, error) {
	if q.Pattern == nil {
		return s.Tail(n)
	}
	var starts []int64
	next, _, err := s.Log.Scan(0, q, func(line digest.Line) bool {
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
