//go:build linux

package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func race(own float64) row {
	return row{key: "cli-start", title: "`a` <b>", unit: "ms", series: []series{
		{"tend", []float64{100, own, 0}}, {"slow", []float64{8}}, {"quick", []float64{3, 5}},
	}}
}

func TestVerdictsTurnAtTheirTargets(t *testing.T) {
	for name, c := range map[string]struct {
		row   row
		holds bool
	}{
		"at the ratio":        {race(16).within(2), true},
		"over the ratio":      {race(16.1).within(2), false},
		"at the limit":        {race(24).atMost(24), true},
		"over the limit":      {race(24.1).atMost(24), false},
		"ahead of every peer": {race(3.9).fastest(), true},
		"level with the best": {race(4).fastest(), false},
	} {
		if c.row.verdict.holds != c.holds {
			t.Errorf("%s: %v, with %s", name, c.row.verdict, c.row.verdict.found)
		}
	}
}

func TestInterleaveTakesTurnsAndDropsTheWarmUp(t *testing.T) {
	var clock time.Duration
	tick := func() time.Duration {
		clock += time.Millisecond
		return clock
	}
	results := interleave(3, trial{"a", tick}, trial{"b", tick})
	for round := range 3 {
		got := slices.Sorted(slices.Values([]float64{results[0].samples[round], results[1].samples[round]}))
		if want := []float64{float64(2*round + 3), float64(2*round + 4)}; !slices.Equal(got, want) {
			t.Errorf("round %d had the turns %v, want %v", round, got, want)
		}
	}
}

func TestAFailedExperimentIsCleanedUpAndReported(t *testing.T) {
	var order []string
	err := new(lab).conduct(experiment{"trial", func(l *lab) {
		l.cleanup(func() { order = append(order, "first") })
		l.cleanup(func() { order = append(order, "second") })
		require(false, "bytes were lost")
	}})
	if err == nil || err.Error() != "trial: bytes were lost" || !slices.Equal(order, []string{"second", "first"}) {
		t.Errorf("got the error %v, and the clean-ups %v", err, order)
	}
}

func TestWritingReplacesOnlyTheFigures(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "performance.md")
	check(os.WriteFile(path, []byte("above\n"+beginFigures+"stale\n"+endFigures+"below\n"), 0o600))
	check(writeDocs(dir, &lab{rows: []row{race(5).fastest()}}))
	page := string(must(os.ReadFile(path)))
	if !strings.HasPrefix(page, "above\n") || !strings.HasSuffix(page, "below\n") || strings.Contains(page, "stale") || !strings.Contains(page, "missed: 1.25× quick") {
		t.Errorf("the page is:\n%s", page)
	}
	var svg struct {
		Titles []string `xml:"g>text"`
	}
	check(xml.Unmarshal(must(os.ReadFile(filepath.Join(dir, "performance.svg"))), &svg))
	if !slices.Equal(svg.Titles, []string{"a <b>"}) {
		t.Errorf("the chart's titles are %q", svg.Titles)
	}
}
