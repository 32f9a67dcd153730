package rank

import (
	"bytes"
	"strings"
)

// PlaceOf returns the index of the line that names the place in the project's
// own code that line i is about. It is -1 if there is none, or line i names it.
func PlaceOf(lines []*Line, i int) int {
	if lines[i].has(place) {
		return -1
	}
	if lines[i].has(located) {
		return headOf(lines, i)
	}
	// A traceback ends in its exception; other reports start with it.
	steps := []int{1, -1}
	if lines[i].has(raised) {
		steps = []int{-1, 1}
	}
	for _, step := range steps {
		for j, prose := i+step, 0; j >= 0 && j < len(lines) && (j-i)*step <= maxBlock && prose <= 2; j += step {
			l := lines[j]
			ownMessage := step < 0 && l.has(located) && !l.has(indented)
			if lines[max(j, j-step)].Gap > 0 || l.has(passing) || ownMessage {
				break
			}
			if l.has(place) && !l.has(foreign|warning|logged) {
				return j
			}
			if l.has(frame) {
				prose = 0
			} else if !l.has(indented | blank | quote | diff | compares) {
				prose++
			}
		}
	}
	return -1
}

// headOf returns the index of the unindented line that line i stands under, or -1.
func headOf(lines []*Line, i int) int {
	for j := i - 1; j >= 0 && lines[j+1].Gap == 0 && !lines[j].has(blank); j-- {
		if lines[j].indent == 0 {
			return j
		}
	}
	return -1
}

// Place returns the file and line that a message is about, as "cart.py:12", given the
// text of the line that [PlaceOf] found. Folders are left off until it has at most limit bytes.
func Place(text, message string, limit int) string {
	text, message = text[prefixLen([]byte(text)):], message[prefixLen([]byte(message)):]
	lo, hi := findPlace([]byte(text))
	place := strings.NewReplacer("file://", "", `", line `, ":", ", line ", ":", " on line ", ":", " line ", ":", ":[", ":", "(", ":", ",", ":", ")", "", "]", "").Replace(text[lo:hi])
	message = strings.TrimSpace(message)
	if file, n := strings.Fields(text), barePlace([]byte(message)); n > 0 && len(file) == 1 {
		place = file[0] + ":" + message[:n]
	}
	for len(place) > limit {
		_, place, _ = strings.Cut(place, "/")
	}
	return place
}

// findPlace returns the bounds of the first "cart.ts:12:5", "cart.ts(12,5)" or
// `cart.py", line 12` in a line, with the file's whole path. Both are 0 if there is none.
func findPlace(line []byte) (lo, hi int) {
	for dot := 0; ; dot++ {
		next := bytes.IndexByte(line[dot:], '.')
		if next < 0 {
			return 0, 0
		}
		dot += next
		end := dot + 1
		for end < len(line) && (isLetter(line[end]) || end > dot+1 && isDigit(line[end])) {
			end++
		}
		if dot == 0 || end == dot+1 || end > dot+7 {
			continue
		}
		if hi = positionEnd(line, end); hi == 0 {
			continue
		}
		lo = bytes.LastIndexAny(line[:dot], " \t\"'`([<=") + 1
		if !hasAnyPrefix(line[lo:], "http", "ws:", "tcp:") { // a host and its port
			return lo, hi
		}
	}
}

// barePlace returns the length of the "12:5" that a linter starts a line with under the name of a file, or 0.
func barePlace(body []byte) int {
	end := bytes.Index(body, []byte("  "))
	if end < 0 || bytes.Count(body[:end], []byte(":")) != 1 || len(bytes.Trim(body[:end], "0123456789")) != 1 {
		return 0
	}
	return end
}

// positionEnd returns the end of the line and column that start at line[at], or 0.
func positionEnd(line []byte, at int) int {
	for _, form := range [...]struct{ opens, between, closes string }{
		{":", ":", ""}, {"(", ",", ")"}, {":[", ",", "]"}, {`", line `, ":", ""}, {" line ", ":", ""}, {", line ", ":", ""}, {" on line ", ":", ""},
	} {
		number := func(from int) int { return len(line) - len(bytes.TrimLeft(line[from:], "0123456789")) }
		if !hasAnyPrefix(line[at:], form.opens) {
			continue
		}
		end := number(at + len(form.opens))
		if end == at+len(form.opens) {
			continue
		}
		if hasAnyPrefix(line[end:], form.between) && number(end+1) > end+1 {
			end = number(end + 1)
		}
		if bytes.HasPrefix(line[end:], []byte(form.closes)) {
			return end + len(form.closes)
		}
	}
	return 0
}
