package rank

import (
	"math"
	"slices"
)

// Telling returns the index of the line that best says what went wrong, given
// the lines' scores. There must be a line.
func Telling(lines []*Line, scores []float32) int {
	// A line may stand in for a likelier one nearby: scores peak in the middle
	// of a report, and its message is at the start or the end.
	const fade = 0.15
	near, points := slices.Clone(scores), make([]float32, len(lines))
	for i := 1; i < len(near); i++ {
		if lines[i].Gap == 0 {
			near[i] = max(near[i], near[i-1]-fade)
		}
	}
	// What a test prints to a logger may look just like the runner's own report.
	for lo, hi := range Blocks(lines) {
		for i := lo + 1; i < hi && lines[lo].has(logged) && lines[lo].Severity != Failure; i++ {
			points[i] -= 2
		}
	}
	best, most := 0, float32(math.Inf(-1))
	for i := len(near) - 1; i >= 0; i-- {
		if i+1 < len(near) && lines[i+1].Gap == 0 {
			near[i] = max(near[i], near[i+1]-fade)
		}
		if points[i] += (near[i]+scores[i])/2 + lines[i].tells(); points[i] > most {
			best, most = i, points[i]
		}
	}
	return best
}

// tells is how much a line says when it is read alone. The labels that the
// weights are fitted to can't teach this, since they mark whole blocks.
func (l *Line) tells() (points float32) {
	if l.Known {
		return -knownPenalty
	}
	for _, s := range [...]struct {
		holds  bool
		points float32
	}{
		{l.Severity == Failure, 1.5},
		{l.Severity == Suspect || l.has(complains|compares|exception), 1},
		{l.has(labelled), 1.5},
		{l.has(verdict), 1},
		{l.has(located), 1},
		{l.has(frame|quote) && !l.has(labelled) || l.has(inner) && l.Severity != Failure, -3},
		{l.has(status|summary|advice) && !l.has(located), -2},
		{l.has(rule|heading|diff) && !l.has(labelled|verdict), -1},
		{l.has(warning | logged), -1},
		{l.has(tagged) && !l.has(located|complains|compares), -1.5},
		{l.Size < 24 && !l.has(labelled), -1},
		{l.Noise() || l.has(command), -2},
		{l.has(blank), -100},
	} {
		if s.holds {
			points += s.points
		}
	}
	return points
}
