package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tend/tend/internal/text/labelled"
	"github.com/tend/tend/internal/text/rank"
)

// example is one log, as the fitting sees it.
type example struct {
	group       string
	groupNumber int
	weight      float64 // logs of one repository are much alike, and count for less each
	rows        []row
}

// row is one line of a log.
type row struct {
	features []float32
	inCause  bool
	stands   float64 // for this many lines, of which the others were not sampled
}

// prepare turns the cases into examples. It leaves out a log that is all cause, or in which the cause isn't found.
func prepare(cases []labelled.Case) ([]example, error) {
	sizes, numbers := make(map[string]int), make(map[string]int)
	for _, c := range cases {
		if sizes[c.Group]++; sizes[c.Group] == 1 {
			numbers[c.Group] = len(numbers)
		}
	}
	var examples []example
	for _, c := range cases {
		texts, lines, err := c.Log.Lines(0)
		if err != nil {
			return nil, err
		}
		if inCause := locate(texts, c.Cause); slices.Contains(inCause, true) && slices.Contains(inCause, false) {
			examples = append(examples, example{c.Group, numbers[c.Group], 1 / math.Sqrt(float64(sizes[c.Group])), sample(lines, inCause)})
		}
	}
	return examples, nil
}

// locate marks the lines of the cause: each stretch of the log that holds as many
// of them in order as any does, and then the same for the lines that remain.
func locate(texts, cause []string) []bool {
	const (
		skips  = 4 // lines in a row that a label may have left out
		copies = 3 // a lone line that is found more often than this is found by chance
	)
	letters := make([]string, len(texts))
	for i, text := range texts {
		letters[i] = labelled.Letters(text)
	}
	marks := make([]bool, len(texts))
	for len(cause) > 0 {
		var stretches [][2]int
		most := 1
		for lo := range letters {
			found, hi := 0, lo
			for i := lo; i < len(letters) && found < len(cause) && i <= hi+skips*min(found, 1); i++ {
				if strings.Contains(letters[i], cause[found]) {
					found, hi = found+1, i+1
				}
			}
			if found > most {
				most, stretches = found, nil
			}
			if found == most {
				stretches = append(stretches, [2]int{lo, hi})
			}
		}
		for _, s := range stretches {
			for i := s[0]; i < s[1] && (most > 1 || len(stretches) <= copies); i++ {
				marks[i] = true
			}
		}
		cause = cause[most:]
	}
	return marks
}

// sample keeps the cause, the end of the log, and a few hundred of its other lines.
func sample(lines []*rank.Line, inCause []bool) (rows []row) {
	const enough = 120
	class := func(i int) int {
		if inCause[i] || i >= len(lines)-enough/2 {
			return -1
		}
		return int(lines[i].Severity)
	}
	sizes := make(map[int]int)
	for i := range lines {
		if class(i) >= 0 {
			sizes[class(i)]++
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	var kept []int
	for i := range lines {
		if stands := max(float64(sizes[class(i)])/enough, 1); random.Float64()*stands < 1 {
			kept, rows = append(kept, i), append(rows, row{inCause: inCause[i], stands: stands})
		}
	}
	for _, values := range rank.Features(lines) {
		for j, i := range kept {
			rows[j].features = append(rows[j].features, values[i])
		}
	}
	return rows
}
