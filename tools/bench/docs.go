//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The part of the page between these lines is the benchmark's to write.
const (
	beginFigures = "<!-- figures: written by go run ./tools/bench -write -->\n"
	endFigures   = "<!-- end of figures -->\n"
)

func writeDocs(dir string, l *lab) error {
	path := filepath.Join(dir, "performance.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), beginFigures)
	_, after, found := strings.Cut(rest, endFigures)
	if !found {
		return fmt.Errorf("%s has no place for the figures; add these lines:\n%s%s", path, beginFigures, endFigures)
	}
	figures := fmt.Sprintf("%s\nMeasured on %s, beside %s.\n", table(l.rows), describeMachine(), strings.Join(l.versions, ", "))
	if err := os.WriteFile(path, []byte(before+beginFigures+figures+endFigures+after), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "performance.svg"), []byte(chart(l.rows)), 0o644)
}

func table(rows []row) string {
	var b strings.Builder
	b.WriteString("| measure | tend | beside it | target | result |\n|---|---|---|---|---|\n")
	for _, r := range rows {
		own := "**" + number(r.series[0].median()) + " " + r.unit + "**"
		if spread := r.series[0].spread(); spread != "" {
			own += " (" + spread + ")"
		}
		var others []string
		for _, s := range r.series[1:] {
			others = append(others, s.name+": "+number(s.median()))
		}
		var result string
		if r.verdict.target != "" {
			result = fmt.Sprintf("%s: %s", r.verdict, r.verdict.found)
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", r.title, own, strings.Join(others, "; "), r.verdict.target, result)
	}
	return b.String()
}
