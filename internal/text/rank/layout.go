package rank

import "bytes"

// readLayout finds the signals that lie in a line's punctuation. The line has no space at either end.
func readLayout(body []byte, indent int) signal {
	lo, hi := findPlace(body)
	s := when(hi > 0, place) | when(hi > 0 && lo == 0, located)
	digits := len(body) - len(bytes.TrimLeft(body, "0123456789"))
	afterNumber := body[digits:]
	isFrame := hasAnyPrefix(body, "at ", "At ", `File "`, "❯ ") && (indent > 0 || hi > 0) ||
		hi == len(body) && lo == 0 ||
		hi == len(body)-1 && lo > 1 && body[lo-1] == '(' && bytes.IndexByte(body[:lo-2], ' ') < 0 ||
		hi > 0 && (hasAnyPrefix(body, "in call from ", "in function ") || bytes.Contains(body[:lo], []byte(", called at ")) || body[0] == '#' && isDigit(body[1])) ||
		hi > 0 && (hasAnyPrefix(body, "from ", "# ", "(") || bytes.Contains(body, []byte(" +0x")) || hasAnyPrefix(body[hi:], ": in ")) ||
		bytes.Contains(body, []byte(":in ")) && hasAnySuffix(body, "'") ||
		body[0] == '#' && bytes.Contains(body, []byte(" 0x")) ||
		digits > 0 && hasAnyPrefix(afterNumber, ": ") && (bytes.Contains(body, []byte("::")) || bytes.Contains(body, []byte(" 0x")))
	if isFrame {
		s = s&^located | frame
	} else if hi = barePlace(body); hi > 0 {
		s |= located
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
		when(hasAnyPrefix(body, "^-") && isLetter(body[len(body)-2]), complains|labelled) |
		when(digits > 0 && digits < 4 && hasAnyPrefix(afterNumber, ") ", ". "), numbered) |
		when(hasAnySuffix(body, ":"), heading) |
		when(bytes.Contains(body, []byte("://")), url) |
		when(hasAnyPrefix(body, "$ ", "> ", "+ ", "++") && indent == 0 || bytes.Count(body, []byte(" -")) > 3, command) |
		when(hasAnyPrefix(body, "√", "[+]", "....") || hasAnySuffix(body, " ok", " OK", "✓"), passing) |
		when(hasAnyPrefix(body, "E  ", "! ", "!! ", "** ("), complains|labelled) |
		when(hasAnyPrefix(body, "npm ERR!", "npm error") || bytes.Contains(body, []byte(": *** [")), status) |
		when(hasAnyPrefix(body, "FAIL\t") || string(body) == "FAIL", summary) |
		when(isProgress(body), progress) | when(startsWithTime(body) || hasAnyPrefix(body, "console.", "stderr |", "stdout |"), logged)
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
