package rank

import "bytes"

// Form numbers the way in which a line names a failure, and is 0 if it names
// none. A tool may name one failure in several forms; the lowest form in its
// output names each failure once.
func (l *Line) Form() int {
	const message = 100 // after every form of a verdict
	switch {
	case l.verdictForm > 0:
		return int(l.verdictForm)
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
func verdictForm(body []byte) uint8 {
	for i, holds := range [...]bool{
		hasAnyPrefix(body, "--- FAIL: "),
		hasAnyPrefix(body, "not ok "),
		hasAnyPrefix(body, "● "),
		hasAnyPrefix(body, "FAILED ", "ERROR ") && bytes.Contains(body, []byte("::")),
		hasAnyPrefix(body, "FAIL ") && bytes.Contains(body, []byte(" > ")),
		hasAnyPrefix(body, "× ", "✕ ", "✘ ", "[-] ", "FAIL: "),
		hasAnySuffix(body, " FAILED", "[FAIL]", "<<< FAILURE!", "<<< ERROR!") && !hasAnySuffix(body, "BUILD FAILED"),
	} {
		if holds {
			return uint8(i + 1)
		}
	}
	return 0
}
