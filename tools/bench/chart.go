//go:build linux

package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// charted are the rows in which tend meets its peers.
var charted = []string{"cli-start", "cli-stop", "cli-ps", "capture", "memory", "idle"}

// The chart's measures, in pixels.
const (
	columns     = 2
	panelWidth  = 420
	panelHeight = 160
	margin      = 20
	labelWidth  = 84
	longestBar  = 220
	barPitch    = 21
)

const chartStyle = `<style>
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title, .own text { font-weight: 600 }
.paper { fill: #fff } .bar { fill: #afb8c1 } .own .bar { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .paper { fill: #0d1117 } .bar { fill: #59636e } .own .bar { fill: #4493f8 }
}
</style>
`

// chart draws a panel of bars for each charted row. Every scale is linear, from zero.
func chart(rows []row) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.Contains(charted, r.key) })
	slices.SortFunc(rows, func(a, b row) int { return slices.Index(charted, a.key) - slices.Index(charted, b.key) })
	width, height := columns*panelWidth+margin, (len(rows)+columns-1)/columns*panelHeight+margin
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`+"\n", width, height)
	b.WriteString("<title>tend beside other supervisors; a shorter bar is better</title>\n" + chartStyle)
	b.WriteString(`<rect class="paper" width="100%" height="100%" rx="6"/>` + "\n")
	for i, r := range rows {
		fmt.Fprintf(&b, `<g transform="translate(%d %d)">`+"\n", margin+i%columns*panelWidth, margin+i/columns*panelHeight)
		drawPanel(&b, r)
		b.WriteString("</g>\n")
	}
	return b.String() + "</svg>\n"
}

func drawPanel(b *strings.Builder, r row) {
	fmt.Fprintf(b, `<text class="title" y="14">%s</text>`+"\n", html.EscapeString(strings.NewReplacer("`tend ", "", "`", "").Replace(r.title)))
	largest := 1e-9
	for _, s := range r.series {
		largest = max(largest, s.median())
	}
	for i, s := range r.series {
		class, y, length := "other", 28+i*barPitch, max(1, s.median()/largest*longestBar)
		if i == 0 {
			class = "own"
		}
		fmt.Fprintf(b, `<g class="%s"><text y="%d">%s</text><rect class="bar" x="%d" y="%d" width="%.1f" height="14"/><text x="%.1f" y="%[2]d">%[8]s %[9]s</text></g>`+"\n",
			class, y+12, html.EscapeString(s.name), labelWidth, y, length, labelWidth+length+6, number(s.median()), r.unit)
	}
}
