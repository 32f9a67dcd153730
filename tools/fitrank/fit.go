package main

import (
	"math"
	"math/rand/v2"

	"github.com/tend/tend/internal/text/rank"
)

const (
	passes = 20
	// shrink pulls each weight towards 0, so that none rests on a few repositories.
	shrink = 0.02
)

// fit finds the weights under which a line that is drawn from a log, with odds
// of e to the power of its score, is most likely to be part of the cause. This
// is a conditional logit, fitted by stochastic gradient descent.
func fit(examples []example) rank.Weights {
	var names []string
	for name := range rank.Features(nil) {
		names = append(names, name)
	}
	w := make([]float32, len(names))
	random := rand.New(rand.NewPCG(1, 1))
	for pass := range passes {
		rate := 0.2 * math.Pow(0.02, float64(pass)/float64(passes-1))
		for _, i := range random.Perm(len(examples)) {
			examples[i].descend(w, rate*examples[i].weight)
		}
	}
	weights := make(rank.Weights)
	for i, name := range names {
		weights[name] = float32(math.Round(float64(w[i])*100) / 100)
	}
	return weights
}

// descend moves w towards the lines of the cause, and away from the lines that it favours now.
func (e example) descend(w []float32, rate float64) {
	odds := make([]float64, len(e.rows))
	var total, causes float64
	for i, r := range e.rows {
		var score float32
		for j, value := range r.features {
			score += w[j] * value
		}
		odds[i] = r.stands * math.Exp(float64(score))
		if total += odds[i]; r.inCause {
			causes++
		}
	}
	for j := range w {
		w[j] *= float32(1 - rate*shrink)
	}
	for i, r := range e.rows {
		step := -odds[i] / total
		if r.inCause {
			step += 1 / causes
		}
		for j, value := range r.features {
			w[j] += float32(rate*step) * value
		}
	}
}
