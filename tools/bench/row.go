//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// series is one contestant's samples.
type series struct {
	name    string
	samples []float64
}

func (s *series) add(d time.Duration) { s.samples = append(s.samples, d.Seconds()*1000) }

// quantile interpolates between the two nearest samples.
func (s series) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s.samples))
	at := q * float64(len(sorted)-1)
	low, high := sorted[int(at)], sorted[int(math.Ceil(at))]
	return low + (high-low)*(at-math.Floor(at))
}

func (s series) median() float64 { return s.quantile(0.5) }

func (s series) spread() string {
	if len(s.samples) == 1 {
		return ""
	}
	return number(s.quantile(0.1)) + "–" + number(s.quantile(0.9))
}

// row is one measure. Its first series is tend's.
type row struct {
	key     string
	title   string
	unit    string
	series  []series
	verdict verdict
}

// verdict compares a figure with its target. The zero value is for a row with none.
type verdict struct {
	target string
	found  string
	holds  bool
}

func (v verdict) String() string {
	if v.holds {
		return "holds"
	}
	return "missed"
}

func ratioAtMost(limit, ratio float64, of string) verdict {
	return verdict{fmt.Sprintf("at most %g× %s", limit, of), fmt.Sprintf("%.2f×", ratio), ratio <= limit}
}

// within judges tend's median against that of the second series.
func (r row) within(limit float64) row {
	r.verdict = ratioAtMost(limit, r.series[0].median()/r.series[1].median(), r.series[1].name)
	return r
}

// atMost judges tend's median by itself.
func (r row) atMost(limit float64) row {
	found := r.series[0].median()
	r.verdict = verdict{fmt.Sprintf("at most %g %s", limit, r.unit), number(found), found <= limit}
	return r
}

// fastest judges tend's median against the best of the others, if there are any.
func (r row) fastest() row {
	if len(r.series) > 1 {
		best := slices.MinFunc(r.series[1:], func(a, b series) int { return cmp.Compare(a.median(), b.median()) })
		ratio := r.series[0].median() / best.median()
		r.verdict = verdict{"faster than every peer", fmt.Sprintf("%.2f× %s", ratio, best.name), ratio < 1}
	}
	return r
}

func (r row) text(judged bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n%s\n", strings.ReplaceAll(r.title, "`", ""))
	w := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	for i, s := range r.series {
		fmt.Fprintf(w, "  %s\t%s %s\t%s\tn=%d", s.name, number(s.median()), r.unit, s.spread(), len(s.samples))
		if i > 0 && s.median() > 0 {
			fmt.Fprintf(w, "\tratio %.2f", r.series[0].median()/s.median())
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	if v := r.verdict; judged && v.target != "" {
		fmt.Fprintf(&b, "  %s: %s, target %s\n", v, v.found, v.target)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func summary(rows []row) string {
	var targets int
	var missed []string
	for _, r := range rows {
		if r.verdict.target == "" {
			continue
		}
		if targets++; !r.verdict.holds {
			missed = append(missed, r.key)
		}
	}
	text := fmt.Sprintf("\n%d of %d targets hold", targets-len(missed), targets)
	if len(missed) > 0 {
		text += "; missed: " + strings.Join(missed, ", ")
	}
	return text
}

// number keeps two decimals below 10 and one below 100.
func number(v float64) string {
	switch {
	case v >= 100 || v == math.Trunc(v):
		return strconv.FormatFloat(v, 'f', 0, 64)
	case v >= 10:
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
	return strconv.FormatFloat(v, 'f', 2, 64)
}
