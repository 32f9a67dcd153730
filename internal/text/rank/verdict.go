package rank

import (
	"bytes"
	"slices"
)

// Form numbers the way in which a cleaned line names a failure, and is 0 if it names
// none. A tool may name one failure in several forms; the lowest form in its
// output names each failure once.
func Form(text []byte) int {
	// The forms of a listed test and of a message come after those of a verdict.
	const listed, message = 50, 100
	if form := listedForm(text[prefixLen(text):]); form > 0 {
		return listed + form
	}
	if at, _ := Alarms().Index(text); at < 0 {
		return 0
	}
	switch l := Read(text, 0); {
	case l.verdictForm > 0:
		return l.verdictForm
	case l.Severity != Failure || l.has(status|summary|advice) && !l.has(located):
		return 0
	case l.has(located):
		return message
	case l.has(labelled):
		return message + 1
	}
	return 0
}

// verdictForm numbers the way in which an error line, without its indentation,
// names a test that failed. It is 0 if the line names no test.
func verdictForm(body []byte) int {
	return firstOf(
		hasAnyPrefix(body, "--- FAIL: "),
		hasAnyPrefix(body, "not ok "),
		hasAnyPrefix(body, "● "),
		hasAnyPrefix(body, "FAILED ", "ERROR ") && bytes.Contains(body, []byte("::")),
		hasAnyPrefix(body, "FAIL ") && bytes.Contains(body, []byte(" > ")),
		hasAnyPrefix(body, "× ", "✕ ", "✘ ", "[-] ", "FAIL: ", "FAIL in (", "ERROR in (") ||
			hasAnyPrefix(body, "ERROR: test", "✖ ") && hasAnySuffix(body, ")") && !bytes.Contains(body, []byte(" problem")),
		hasAnyPrefix(body, "[  FAILED  ] ") && bytes.Contains(body, []byte(".")),
		hasAnySuffix(body, " FAILED", "[FAIL]", "<<< FAILURE!", "<<< ERROR!") && !hasAnySuffix(body, "BUILD FAILED") && !hasAnyPrefix(body, "Tests run:"),
	)
}

// listedForm is [verdictForm] for a line that has no alarming word, since it stands in a list of failures.
func listedForm(text []byte) int {
	body := bytes.TrimLeft(text, " ")
	item := bytes.TrimLeft(body, "0123456789")
	numbered := len(item) < len(body) && hasAnyPrefix(item, ") ")
	first, _, _ := bytes.Cut(body, []byte(" "))
	return firstOf(
		hasAnyPrefix(text, "rspec ./"),
		bytes.Contains(first, []byte("#test_")) && hasAnySuffix(body, ":"),
		numbered && (bytes.Contains(item, []byte("::")) || hasAnyPrefix(item, ") test ", ") doctest ")),
		numbered && len(text)-len(body) >= 4,
	)
}

// firstOf counts from 1, and is 0 if none holds.
func firstOf(holds ...bool) int { return slices.Index(holds, true) + 1 }
