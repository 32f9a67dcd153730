// Package rank says which lines of a command's output tell why it failed.
//
// [Read] notes a few dozen signals of each line. [Features] turns the signals of
// a line and of its neighbours into numbers, and [Weights] adds those up to a
// score. The weights are fitted to labelled logs by tools/fitrank. Nothing here
// knows a tool by its name, so what holds for one tool carries over to the next.
package rank

import "bytes"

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

	signals     signal
	indent      int
	verdictForm int

	// The items of one list start or end with the same two words, of which these are hashes.
	opening, closing uint64
	// alike counts the most lines that were ever seen beside it with its shape, its opening and its closing.
	alike [3]int32
}

// signal is a set of things that a line can show.
type signal uint64

const (
	failure   signal = 1 << iota // see [Failure]
	suspect                      // see [Suspect]
	fresh                        // a failure, and the first of its shape
	exception                    // KeyError: 'rate'
	labelled                     // error: something
	verdict                      // --- FAIL: TestTotal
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
	tagged // only its tag, such as [ERROR], makes it an error
	inner  // a later part of a long line
	raised // it ends a traceback
	common // many lines start as it does
	afterGap
)

// readBytes is how much of a line is searched for signals other than alarms.
const readBytes = 400

// Read notes the signals of a cleaned line, which has no ending.
func Read(text []byte, colour Colour) Line {
	l := Line{Shape: Shape(text), Size: len(text) + 1}
	timed, prefix := startsWithTime(text), prefixLen(text)
	text = text[prefix:]
	l.Severity, l.Alarm = judge(text)
	tag := tagLen(text)
	warns, tagAlarms := tag > 0 && text[1]|0x20 == 'w', l.Alarm < tag
	text, l.Alarm = text[tag:], l.Alarm+prefix
	body := bytes.TrimLeft(text, " \t")
	l.indent = len(text) - len(body)
	l.indent += 3 * bytes.Count(text[:l.indent], []byte("\t"))
	if body = bytes.TrimRight(body[:min(len(body), readBytes)], " \t"); len(body) == 0 {
		l.Severity, l.signals = Ordinary, blank
		return l
	}
	l.signals, l.opening, l.closing = readWords(body)
	l.signals |= readLayout(body, l.indent) |
		when(l.indent > 0, indented) | when(len(text) > 200, long) | when(timed, logged) | when(warns, warning) |
		when(colour&Red != 0, red) | when(colour&Green != 0, green) | when(colour&Yellow != 0, yellow)
	if l.has(quote) && isDigit(bytes.TrimLeft(body, "> ")[0]) {
		l.Severity, l.signals = Ordinary, l.signals&^(labelled|exception) // the words of a program's source
	}
	if tagAlarms && l.Severity == Failure {
		own, _ := judge(body)
		l.signals |= when(own == Ordinary, tagged)
		if l.has(frame) {
			l.Severity = Ordinary // one error's trace, not as many errors
		}
	}
	if l.Severity == Suspect && l.has(located) && l.has(labelled) {
		l.Severity = Failure // a linter's columns: "17:21  error  x is not defined"
	}
	if hasAnyPrefix(text, "! ") && len(text) > 2 && text[2]-'A' < 26 {
		l.Severity = Failure // TeX's mark
	}
	if l.Severity == Failure {
		l.verdictForm = verdictForm(body)
		l.signals = l.signals&^(passing|progress) | when(l.verdictForm > 0, verdict)
	}
	if l.has(passing) && l.has(summary) {
		l.signals &^= passing
	}
	if reportsSuccess(body) {
		l.signals = l.signals&^(compares|complains|exception|labelled|status|warning|advice|summary) | passing
	}
	return l
}

// tagLen returns the length of a level such as "[ERROR] " that a build tool puts before every line.
func tagLen(text []byte) int {
	if hasAnyPrefix(text, "[INFO]", "[info]", "[ERROR]", "[error]", "[WARNING]", "[WARN]", "[warn]") {
		return min(bytes.IndexByte(text, ']')+2, len(text))
	}
	return 0
}

// MarkException notes that the line ends a traceback, and so names what was raised.
func (l *Line) MarkException() {
	l.Severity = Failure
	l.signals = l.signals&^(passing|progress) | exception | labelled | raised
}

// Part returns what is known of the bytes from lo to hi of a long line.
func (l Line) Part(lo, hi int) Line {
	if l.Alarm < lo || l.Alarm >= hi {
		l.Severity = Ordinary
		l.signals &= long | red | indented
	}
	l.signals |= when(lo > 0, inner)
	l.Size = hi - lo
	return l
}

func (l *Line) has(s signal) bool { return l.signals&s != 0 }

// Noise reports whether the line is a passing test, a word on progress or a frame in other people's code.
func (l *Line) Noise() bool {
	return l.Severity != Failure && (l.has(passing|progress) || l.has(frame) && l.has(foreign))
}

// Blank reports whether the line holds nothing but white space.
func (l *Line) Blank() bool { return l.has(blank) }

// Indented reports whether the line starts with white space, as the details of an error do.
func (l *Line) Indented() bool { return l.has(indented) }

func when(holds bool, s signal) signal {
	if holds {
		return s
	}
	return 0
}
