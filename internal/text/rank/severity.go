package rank

import (
	"bytes"
	"sync"

	"github.com/tend/tend/internal/text/match"
)

// Severity is how much a line looks like an error.
type Severity uint8

// The severities, from the least to the worst.
const (
	Ordinary Severity = iota
	Suspect           // it speaks of a failure in passing: "retrying after an error"
	Failure           // it is laid out as a tool's report of one: "error: ...", "FAIL"
)

// Alarms are the words that make a line worth a closer look.
var Alarms = sync.OnceValue(func() *match.Set {
	return match.NewSet([]string{
		"error", "fail", "fatal", "panic", "exception", "critical", "abort", "assert", "err!",
		"traceback (most", "segmentation fault", "undefined reference", "data race", "not ok ", "✖", "✗", "✕", "✘", "❌", "× ", "⨯ ", "● ", "[-] ",
		"not found", "no such", "denied", "refused", "cannot", "can't", "could not", "couldn't", "unable to", "timed out", "killed", "out of memory",
		"expected", "unexpected", ".go:", ": *** ",
	}, true)
})

// Judge rates a cleaned line, and returns where its most alarming word starts.
// It is written by hand because a log can hold a million lines with "error" in
// them, and a regular expression takes microseconds over each.
func Judge(line []byte) (worst Severity, at int) {
	prefix := prefixLen(line)
	if worst, at = judge(line[prefix:]); worst == Ordinary {
		return Ordinary, 0
	}
	return worst, prefix + at
}

// judge is [Judge] for a line with no prefix.
func judge(line []byte) (worst Severity, at int) {
	for i := 0; worst < Failure; {
		start, n := Alarms().Index(line[i:])
		if start < 0 {
			break
		}
		start += i
		if s := judgeWord(line, start, start+n); s > worst {
			worst, at = s, start
		}
		i = start + n
	}
	if worst > Ordinary && reportsSuccess(line) {
		return Ordinary, 0
	}
	return worst, at
}

// judgeWord rates the alarm at line[lo:hi] by what stands around it.
func judgeWord(line []byte, lo, hi int) Severity {
	switch first := line[lo]; {
	case line[hi-1] == ' ' && first != ':': // a test runner's mark, which means nothing later in a line
		if len(bytes.TrimSpace(line[:lo])) == 0 && string(line[hi:]) != "Console" {
			return Failure
		}
		return Ordinary
	case first >= 0x80, line[hi-1] == '!':
		return Failure
	case first == '.':
		return judgeGoPlace(line[:lo], line[hi:])
	case first == ':':
		if hasAnyPrefix(line, "make", "gmake") {
			return Failure
		}
		return Ordinary
	case bytes.IndexByte(line[lo:hi], ' ') > 8, string(line[lo:hi]) == "DATA RACE":
		return Failure // a phrase that only a crash prints
	}
	stem := hi
	for hi < len(line) && isLetter(line[hi]) {
		hi++
	}
	before, word, after := line[:lo], line[lo:hi], line[hi:]
	if !inflection(line[stem:hi]) || hasAnyPrefix(after, "_", "/", "-", "(") || len(after) > 1 && after[0] == '.' && isLetter(after[1]) {
		return Ordinary // part of a name: failover, error_log, errors.go
	}
	labelled := hasAnyPrefix(after, ":", "[", "]", " [", " TS", " CS")
	if lo > 0 && isLetter(line[lo-1]) {
		// The end of a name counts only as the class of an exception.
		if (string(word) == "Error" || string(word) == "Exception") && (labelled || len(after) == 0) {
			return Failure
		}
		return Ordinary
	}
	if hasAnySuffix(before, "_", "/", "-", ".") && !hasAnySuffix(before, "..") && !labelled || none(before, after) {
		return Ordinary
	}
	shouted := word[len(word)-1] <= 'Z'
	if shouted || labelled && hi == stem || len(before) == 0 && hi == stem ||
		hasAnySuffix(before, "npm ", "level=", `"level":"`, `"level": "`, "] ") && hi == stem || string(word) == "panicked" ||
		string(word) == "Error" && hasAnyPrefix(after, " at ", " in ") {
		return Failure
	}
	return Suspect
}

// judgeGoPlace rates a line by what stands around ".go:". Go's tools say where something is wrong, and not that it is.
func judgeGoPlace(before, after []byte) Severity {
	// Loggers give a line, and only the compiler and linters a column too.
	if rest, numbers := cutPosition(after); numbers == 2 && hasAnyPrefix(rest, " ") &&
		bytes.IndexByte(bytes.TrimPrefix(before, []byte("vet: ")), ' ') < 0 {
		return Failure
	}
	if !hasAnySuffix(before, "_test") {
		return Ordinary
	}
	// go test -v prints a test's complaint long before it says FAIL.
	for _, word := range [...]string{"want", "got", "expect"} {
		if bytes.Contains(after, []byte(word)) {
			return Failure
		}
	}
	return Suspect
}

// NamesCaller reports whether the alarm at data[lo:hi] is only a logger's "main.go:12", which may be on every line.
func NamesCaller(data []byte, lo, hi int) bool {
	if data[lo] != '.' {
		return false
	}
	_, numbers := cutPosition(data[hi:])
	return numbers != 2 && !hasAnySuffix(data[:lo], "_test")
}

// cutPosition cuts the numbers of "12:" or "12:5:" off the start of text.
func cutPosition(text []byte) (rest []byte, numbers int) {
	for {
		n := 0
		for n < len(text) && isDigit(text[n]) {
			n++
		}
		if n == 0 || !hasAnyPrefix(text[n:], ":") {
			return text, numbers
		}
		text, numbers = text[n+1:], numbers+1
	}
}

// OpensTraceback reports whether line begins a trace of Python's, which names its exception after the last frame.
func OpensTraceback(line []byte) bool { return hasAnyPrefix(line[prefixLen(line):], "Traceback (") }

func inflection(suffix []byte) bool {
	for _, known := range [...]string{"", "s", "ed", "ing", "ure", "ures", "ion", "ked"} {
		if len(suffix) == len(known) && bytes.EqualFold(suffix, []byte(known)) {
			return true
		}
	}
	return false
}

// none reports whether the text around a word says that there were none: "0
// errors", "failed=0", "error: null".
func none(before, after []byte) bool {
	for _, word := range [...]string{"0 ", "no ", "No ", "without "} {
		if rest, ok := bytes.CutSuffix(before, []byte(word)); ok && (len(rest) == 0 || hasAnySuffix(rest, " ", "(", "\t")) {
			return true
		}
	}
	for len(after) > 0 && (after[0] == '"' || after[0] == ':' || after[0] == '=' || after[0] == ' ') {
		after = after[1:]
	}
	for _, word := range [...]string{"0", "null", "nil", "<nil>", "false", "None"} {
		if rest, ok := bytes.CutPrefix(after, []byte(word)); ok {
			// "error: null pointer" is an error, "errors=0 took=3ms" is not.
			return len(rest) == 0 || hasAnyPrefix(rest, ",", "}", ")", ";") || word == "0" && rest[0] == ' '
		}
	}
	return false
}

// reportsSuccess reports whether line is a test runner's word on a test that
// did not fail, whatever that test is called.
func reportsSuccess(line []byte) bool {
	line = bytes.TrimSpace(line)
	return hasAnyPrefix(line, "ok ", "PASS ", "--- PASS", "--- SKIP", "=== ", "✓", "✔", "# Subtest", "[ RUN ", "[       OK ]", "[  PASSED  ]") ||
		hasAnySuffix(line, "... ok") || bytes.Contains(line, []byte(" PASSED"))
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' < 10 }

func hasAnyPrefix(b []byte, prefixes ...string) bool {
	for _, p := range prefixes {
		if len(b) >= len(p) && b[0] == p[0] && string(b[:len(p)]) == p {
			return true
		}
	}
	return false
}

func hasAnySuffix(b []byte, suffixes ...string) bool {
	for _, s := range suffixes {
		if at := len(b) - len(s); at >= 0 && b[at] == s[0] && string(b[at:]) == s {
			return true
		}
	}
	return false
}

// Shape hashes a line without its spacing and without the words that hold
// digits, so that lines which differ only in counts, times or ids are alike.
func Shape(line []byte) uint64 {
	const prime = 1099511628211
	// hash runs over every byte; at the end of a word with a digit in it, it goes
	// back to what it was at the word's start.
	var hash, start uint64
	numeric := false
	for _, c := range line {
		if isLetter(c) {
			hash = hash*31 + uint64(c)
			continue
		}
		if isDigit(c) {
			numeric = true
			continue
		}
		if numeric {
			hash, numeric = start*31+'0', false
		}
		if c != ' ' {
			hash = (hash ^ uint64(c)) * prime
		}
		start = hash
	}
	if numeric {
		return start*31 + '0'
	}
	return hash
}
