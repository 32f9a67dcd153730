// Package rank says which lines of a command's output tell why it failed.
//
// [Read] notes a few dozen signals of each line. [Features] turns the signals of
// a line and of its neighbours into numbers, and [Weights] adds those up to a
// score. The weights are fitted to labelled logs by tools/fitrank. Nothing here
// knows a tool by its name, so what holds for one tool carries over to the next.
package rank

import (
	"bytes"
)

// Colour is the set of colours that a line was printed in.
type Colour uint8

// The colours that tools give a meaning.
const (
	Red Colour = 1 << iota
	Green
	Yellow
)

// Line is what is known of one line of output. It holds none of its text.
type Line struct {
	Severity Severity
	Alarm    int    // where its most alarming word starts
	Shape    uint64 // see [Shape]
	Size     int    // in bytes, with its ending

	// The caller sets these.
	Gap    int64 // bytes of output just before it that are not among the lines
	Repeat bool  // an earlier error has its shape
	Known  bool  // the last run that passed printed it too

	signals signal
	indent  int
	kind    uint64 // a hash of how it starts, which the items of one list share
	alike   int32  // the most lines that were ever seen beside it with its shape,
	akin    int32  // and with its kind
}

// signal is a set of things that a line can show.
type signal uint64

const (
	failure   signal = 1 << iota // see [Failure]
	suspect                      // see [Suspect]
	fresh                        // a failure, and the first of its shape
	exception                    // KeyError: 'rate'
	labelled                     // error: something
	place                        // cart.ts:12:5
	located                      // it starts with a place, as a compiler's message does
	frame                        // at total (cart.ts:12:5)
	foreign                      // a path into a library or the runtime
	compares                     // expected 1, got 2
	complains                    // missing, invalid, must
	diff                         // a line that starts with + or -
	quote                        // 12 | return total, or the carets under it
	warning
	passing  // a test that passed or was skipped
	progress // Downloading, Compiling, 45%
	command  // the echo of a command
	summary  // 3 failed, 120 passed
	status   // a runner saying that its child failed: exited with code 1
	advice   // for more information, run with --verbose
	numbered // 1) or 1.
	heading  // it ends in a colon
	rule     // ====== or ------
	url
	logged // it starts with a time or a level such as INFO
	blank
	indented
	long
	red
	green
	yellow
	common // many lines start as it does
	afterGap
)

// readBytes is how much of a line is searched for signals other than alarms.
const readBytes = 400

// Read notes the signals of a cleaned line, which has no ending.
func Read(text []byte, colour Colour) Line {
	l := Line{Shape: Shape(text), Size: len(text) + 1}
	l.Severity, l.Alarm = Judge(text)
	body := bytes.TrimLeft(text, " \t")
	l.indent = len(text) - len(body)
	l.indent += 3 * bytes.Count(text[:l.indent], []byte("\t"))
	if body = bytes.TrimRight(body[:min(len(body), readBytes)], " \t"); len(body) == 0 {
		l.signals = blank
		return l
	}
	l.signals, l.kind = readWords(body)
	l.signals |= readLayout(body, l.indent) |
		when(l.indent > 0, indented) | when(len(text) > 200, long) |
		when(colour&Red != 0, red) | when(colour&Green != 0, green) | when(colour&Yellow != 0, yellow)
	if l.Severity == Failure {
		l.signals &^= passing | progress
	}
	if l.has(passing) && l.has(summary) {
		l.signals &^= passing
	}
	if reportsSuccess(body) {
		l.signals = l.signals&^(compares|complains|exception|labelled|status|warning|advice|summary) | passing
	}
	return l
}

// MarkException notes that the line ends a traceback, and so names what was raised.
func (l *Line) MarkException() {
	l.Severity = Failure
	l.signals = l.signals&^(passing|progress) | exception | labelled
}

// Part returns what is known of the bytes from lo to hi of a long line.
func (l Line) Part(lo, hi int) Line {
	if l.Alarm < lo || l.Alarm >= hi {
		l.Severity = Ordinary
		l.signals &= long | red | indented
	}
	l.Size = hi - lo
	return l
}

func (l *Line) has(s signal) bool { return l.signals&s != 0 }

// Noise reports whether the line is a passing test, a word on progress or a frame in other people's code.
func (l *Line) Noise() bool {
	return l.Severity != Failure && (l.has(passing|progress) || l.foreignFrame())
}

// Blank reports whether the line holds nothing but white space.
func (l *Line) Blank() bool { return l.has(blank) }

func (l *Line) foreignFrame() bool { return l.has(frame) && l.has(foreign) }

// Indented reports whether the line starts with white space, as the details of an error do.
func (l *Line) Indented() bool { return l.has(indented) }

func when(holds bool, s signal) signal {
	if holds {
		return s
	}
	return 0
}

// readLayout finds the signals that lie in a line's punctuation. The line has no space at either end.
func readLayout(body []byte, indent int) signal {
	lo, hi := findPlace(body)
	s := when(hi > 0, place) | when(hi > 0 && lo == 0, located)
	digits := len(body) - len(bytes.TrimLeft(body, "0123456789"))
	afterNumber := body[digits:]
	isFrame := hasAnyPrefix(body, "at ", "At ", `File "`, "❯ ") && (indent > 0 || hi > 0) ||
		hi > 0 && (hasAnyPrefix(body, "from ", "# ", "(") || bytes.Contains(body, []byte(" +0x")) || hasAnyPrefix(body[hi:], ":in ", ": in ")) ||
		body[0] == '#' && bytes.Contains(body, []byte(" 0x")) ||
		digits > 0 && hasAnyPrefix(afterNumber, ": ") && (bytes.Contains(body, []byte("::")) || bytes.Contains(body, []byte(" 0x")))
	if isFrame {
		s = s&^located | frame
	}
	isRule := hasAnyPrefix(body, "====", "----", "____", "****", "####", "⎯⎯", "──", "━━")
	marks := bytes.TrimLeft(afterNumber, " >")
	if body[0] == '>' {
		marks = bytes.TrimLeft(marks, " 0123456789")
	}
	return s | when(isRule, rule) |
		when((isFrame || hi > 0) && isForeign(body), foreign) |
		when(!isRule && hasAnyPrefix(body, "+", "-", "@@ ", "< "), diff) |
		when(hasAnyPrefix(marks, "|", "│", "^", "~~") || hasAnySuffix(body, "^", "^~", "~~"), quote) |
		when(digits > 0 && digits < 4 && hasAnyPrefix(afterNumber, ") ", ". "), numbered) |
		when(hasAnySuffix(body, ":"), heading) |
		when(bytes.Contains(body, []byte("://")), url) |
		when(hasAnyPrefix(body, "$ ", "> ", "+ ", "++") && indent == 0 || bytes.Count(body, []byte(" -")) > 3, command) |
		when(hasAnyPrefix(body, "√", "[+]", "....") || hasAnySuffix(body, " ok", " OK", "✓"), passing) |
		when(hasAnyPrefix(body, "E  ", "! ", "!! ", "** ("), complains|labelled) |
		when(hasAnyPrefix(body, "npm ERR!", "npm error") || bytes.Contains(body, []byte(": *** [")), status) |
		when(isProgress(body), progress) | when(startsWithTime(body), logged)
}

func isForeign(line []byte) bool {
	at, _ := foreignPaths().Index(line)
	return at >= 0
}

func isProgress(line []byte) bool {
	at := bytes.IndexByte(line, '%')
	return at > 0 && isDigit(line[at-1]) || hasAnySuffix(line, "...", "B/s", "B/s)", "done", "done.", "... yes", "... no")
}

// startsWithTime reports whether a clock's 12:34:56 is near the start of the line.
func startsWithTime(line []byte) bool {
	at := bytes.IndexByte(line[:min(len(line), 24)], ':')
	return at >= 2 && at+4 < len(line) && isDigit(line[at-1]) && isDigit(line[at-2]) && isDigit(line[at+1]) && line[at+3] == ':' && isDigit(line[at+4])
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

// positionEnd returns the end of the line and column that start at line[at], or 0.
func positionEnd(line []byte, at int) int {
	for _, form := range [...]struct{ opens, between, closes string }{
		{":", ":", ""}, {"(", ",", ")"}, {":[", ",", "]"}, {`", line `, ":", ""}, {" line ", ":", ""},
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
