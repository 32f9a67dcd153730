package digest

import (
	"cmp"
	"math"
	"slices"

	"github.com/tend/tend/internal/text/rank"
)

const (
	// leastOdds is what a line must be worth, beside the best, to be worth its tokens.
	leastOdds = 1.0 / 400
	// copyShare is the worth of a second copy of a line: tools print a failure again in their summary.
	copyShare = 0.3
	// gapWeight makes a gap dearer than its note, since it also cuts what is being read in two.
	gapWeight = 1.5
	usualLine = 60 // bytes
)

func (c *collector) weights() rank.Weights {
	if c.Weights != nil {
		return c.Weights
	}
	return rank.Fitted()
}

// lines returns the entries as the ranking sees them.
func (c *collector) lines() []*rank.Line {
	lines := make([]*rank.Line, len(c.entries))
	var seen int64
	for i := range c.entries {
		e := &c.entries[i]
		lines[i], e.Gap, seen = &e.Line, e.before.bytes-seen, e.after.bytes
	}
	return lines
}

// takeLikeliest takes the runs of entries that most likely hold the cause. A
// gap's note costs as much as a line, so whole blocks win over scattered lines.
func (ch *choice) takeLikeliest(odds []float64, limit int) {
	if odds == nil {
		return
	}
	worth := ch.worth(odds)
	if keep, size := ch.buy(worth, leastOdds); size <= limit {
		ch.keep, ch.size = keep, size
		return
	}
	// At the right price for a byte, what is worth buying just fits.
	best, bestSize := ch.keep, ch.size
	for cheap, dear := leastOdds, 2.0; dear > cheap*1.03; {
		price := math.Sqrt(cheap * dear)
		if keep, size := ch.buy(worth, price); size <= limit {
			best, bestSize, dear = keep, size, price
		} else {
			cheap = price
		}
	}
	ch.keep, ch.size = best, bestSize

	ch.grow(odds, limit)
}

// grow lengthens the runs that are kept, at the likeliest end first, so that a
// block that is too long as a whole still gives its best lines.
func (ch *choice) grow(odds []float64, limit int) {
	var ends []int
	offer := func(i int) {
		if i > 0 && ch.entries[i].joined {
			ends = append(ends, i-1)
		}
		if i+1 < len(ch.entries) && ch.entries[i+1].joined {
			ends = append(ends, i+1)
		}
	}
	for i, kept := range ch.keep {
		if kept {
			offer(i)
		}
	}
	for {
		ends = slices.DeleteFunc(ends, func(i int) bool { return ch.keep[i] || odds[i] < leastOdds })
		if len(ends) == 0 {
			return
		}
		i := slices.MaxFunc(ends, func(a, b int) int { return cmp.Compare(odds[a], odds[b]) })
		if ch.take(i, limit) {
			offer(i)
		} else {
			ends = slices.DeleteFunc(ends, func(j int) bool { return j == i })
		}
	}
}

// worth returns what each entry is worth, in bytes. A long line says more than a short one, but not in proportion.
func (ch *choice) worth(odds []float64) []float64 {
	worth := make([]float64, len(odds))
	likeliest := make(map[string]int)
	for i := range ch.entries {
		if odds[i] < leastOdds/8 {
			continue
		}
		text := ch.entries[i].text
		worth[i] = odds[i] * math.Sqrt(usualLine*float64(len(text)))
		lesser, seen := likeliest[text]
		if seen && odds[lesser] >= odds[i] {
			lesser = i
		} else {
			likeliest[text] = i
		}
		if seen {
			worth[lesser] *= copyShare
		}
	}
	return worth
}

// buy returns the entries whose worth most exceeds their cost, gap notes
// included, at a price for each byte. Those that are kept already stay.
func (ch *choice) buy(worth []float64, price float64) (keep []bool, size int) {
	n, note := len(worth), gapWeight*price*float64(ch.gapCost)
	// The best gain up to an entry if it is kept and if it is not, and whether the one before it is kept in each case.
	kept, left := 0.0, math.Inf(-1)
	before := make([]struct{ ifKept, ifLeft bool }, n)
	for i := range n {
		e := &ch.entries[i]
		onward := kept
		if !e.joined {
			onward -= note
		}
		before[i].ifKept, before[i].ifLeft = onward >= left, kept-note >= left
		kept, left = max(onward, left)+worth[i]-price*float64(len(e.text)), max(kept-note, left)
		if ch.keep[i] {
			left = math.Inf(-1)
		}
	}
	keep = make([]bool, n)
	for i, keeps := n-1, kept >= left; i >= 0; i-- {
		keep[i] = keeps
		keeps = keeps && before[i].ifKept || !keeps && before[i].ifLeft
	}
	return keep, ch.sizeOf(keep)
}

func (ch *choice) sizeOf(keep []bool) (size int) {
	for i, kept := range keep {
		if !kept {
			continue
		}
		if size += len(ch.entries[i].text); !ch.entries[i].joined || i > 0 && !keep[i-1] {
			size += ch.gapCost
		}
	}
	if !keep[len(keep)-1] {
		size += ch.gapCost
	}
	return size
}
