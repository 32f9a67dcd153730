package rank

import (
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Weights say how much each feature adds to a line's score.
type Weights map[string]float32

//go:embed weights.txt
var fitted string

// Fitted returns the weights that tend is built with.
var Fitted = sync.OnceValue(func() Weights {
	w := make(Weights)
	for line := range strings.Lines(fitted) {
		number, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if weight, err := strconv.ParseFloat(number, 32); err == nil {
			w[name] = float32(weight)
		}
	}
	return w
})

// String lists the weights as weights.txt does, in the order of the features.
func (w Weights) String() string {
	var out strings.Builder
	for name := range Features(nil) {
		fmt.Fprintf(&out, "%+.2f %s\n", w[name], name)
	}
	return out.String()
}

// Score rates each line. A line that scores 1 more than another is e times as likely to be part of the cause.
func (w Weights) Score(lines []*Line) []float32 {
	scores := make([]float32, len(lines))
	for name, values := range Features(lines) {
		weight := w[name]
		for i, value := range values {
			scores[i] += weight * value
		}
	}
	for i, l := range lines {
		if l.Known {
			scores[i] -= knownPenalty
		} else if l.has(red) {
			scores[i] += redBonus
		}
	}
	return scores
}

// FavourStderr raises the scores of the lines on stderr. It asks only about those that might then be the best.
func FavourStderr(scores []float32, onStderr func(line int) bool) {
	top := slices.Max(scores)
	for i, score := range scores {
		if score > top-3*stderrBonus && onStderr(i) {
			scores[i] += stderrBonus
		}
	}
}

// These are set by judgement, not fitted: the labelled logs come with no passing
// run and as one stream, and their labels take in whole stack traces.
const (
	stderrBonus = 1
	// redBonus is for a red line whose words say nothing. In the labelled logs most say enough, so red is fitted to about 0.
	redBonus       = 0.3
	knownPenalty   = 3
	noisePenalty   = 0.8
	innerPenalty   = 2
	routinePenalty = 4
	// loggedPenalty is for what hangs below a line of a log that reports no error.
	loggedPenalty = 1
	// deepFrame is the number of frames after which a trace is in a framework, whoever wrote it.
	deepFrame = 10
)

// Odds returns how much each line is worth showing, where the best has about 1. A line
// shares in the best score of its block, so that a block stands or falls as one.
func Odds(lines []*Line, scores []float32) []float64 {
	top, odds := slices.Max(scores), make([]float64, len(lines))
	routine := 0 // such lines in a row
	for lo, hi := range Blocks(lines) {
		best, frames := slices.Max(scores[lo:hi]), 0
		nearError := slices.ContainsFunc(lines[lo:min(hi+2, len(lines))], func(l *Line) bool { return l.Severity == Failure })
		for i := lo; i < hi; i++ {
			l, score := lines[i], (scores[i]+best)/2
			if i > lo && lines[lo].has(logged) && lines[lo].Severity != Failure {
				score -= loggedPenalty
			}
			if l.has(frame) {
				frames++
			}
			if routine++; !l.routine(nearError) {
				routine = 0
			}
			if routine > 3 {
				score -= routinePenalty
			} else if l.has(inner) {
				score -= innerPenalty
			} else if l.Noise() || l.has(frame) && frames > deepFrame {
				score -= noisePenalty
			}
			odds[i] = math.Exp(float64(score - top))
		}
	}
	return odds
}

// routine reports whether a line is a passing test or a word on progress, and says nothing
// more, or is one of very many alike and leads up to no error.
func (l *Line) routine(nearError bool) bool {
	const many = 50
	return l.Severity == Ordinary && (l.has(passing|progress) && !l.has(place|warning|complains) ||
		!nearError && !l.has(frame|diff|compares) && (l.has(warning) || !l.has(complains)) && slices.Max(l.alike[:]) > many)
}
