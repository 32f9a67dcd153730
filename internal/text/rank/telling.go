package rank

import "strings"

// Telling returns the index of the line that best says what went wrong, given
// the lines' scores. There must be a line.
func Telling(lines []*Line, scores []float32) int {
	best := 0
	for i := range lines {
		if scores[i]+lines[i].tells() >= scores[best]+lines[best].tells() {
			best = i
		}
	}
	return best
}

// tells is how much a line says when it is read alone. The labels that the
// weights are fitted to can't teach this, since they mark whole blocks.
func (l *Line) tells() (points float32) {
	if l.has(blank) || l.Size == 0 {
		return -100
	}
	for _, s := range [...]struct {
		holds  bool
		points float32
	}{
		{l.Severity == Failure, 1},
		{l.Severity == Suspect || l.has(complains|compares), 1},
		{l.has(labelled), 1.5},
		{l.has(exception), 0.5},
		{l.has(located), 1},
		{l.has(frame | quote), -3},
		{l.has(status | summary | advice), -2},
		{l.has(rule | heading | diff), -1},
		{l.Size < 20, -1},
		{l.Noise(), -2},
	} {
		if s.holds {
			points += s.points
		}
	}
	return points
}

// PlaceOf returns the index of the line that names the place in the project's
// own code that line i is about. It is -1 if there is none, or line i names it.
func PlaceOf(lines []*Line, i int) int {
	if lines[i].has(place) {
		return -1
	}
	// A traceback ends in its exception; other reports start with it.
	steps := []int{1, -1}
	if i > 1 && !lines[i].has(indented) && lines[i-1].has(indented) && lines[i].has(exception) {
		steps = []int{-1, 1}
	}
	for _, step := range steps {
		for j, prose := i+step, 0; j >= 0 && j < len(lines) && (j-i)*step <= maxBlock && prose <= 2; j += step {
			l := lines[j]
			if lines[max(j, j-step)].Gap > 0 || l.has(passing) {
				break
			}
			if l.has(place) && !l.has(foreign|warning|logged) {
				return j
			}
			if !l.has(indented | blank | frame | quote | diff | compares) {
				prose++
			}
		}
	}
	return -1
}

// Place returns the first file and line that text names, as "cart.py:12", or "".
// Folders are left off the start until it has at most limit bytes.
func Place(text string, limit int) string {
	lo, hi := findPlace([]byte(text))
	place := strings.NewReplacer("file://", "", `", line `, ":", " line ", ":", ":[", ":", "(", ":", ",", ":", ")", "", "]", "").Replace(text[lo:hi])
	for len(place) > limit {
		_, place, _ = strings.Cut(place, "/")
	}
	return place
}
