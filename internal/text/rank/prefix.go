package rank

import "bytes"

// maxName is the most bytes of a name that a runner puts before a line.
const maxName = 60

// prefixLen returns the length of what a runner of other programs has put before
// a line of theirs: a time, the name of a task or a service, or both. How a line
// starts and how deep it stands mean something only after that.
func prefixLen(line []byte) (n int) {
	for range 2 {
		part := max(timeLen(line[n:]), nameLen(line[n:]))
		if part == 0 {
			break
		}
		n += part
	}
	return n
}

// timeLen measures a leading "2026-01-02T03:04:05.678Z ", "03:04:05 " or "[03:04:05] ",
// or the step and the seconds that BuildKit prints: "#12 3.456 ".
func timeLen(line []byte) int {
	if hasAnyPrefix(line, "#") {
		step := 1 + spanOf(line[1:], "0123456789")
		if step == 1 || !hasAnyPrefix(line[step:], " ") {
			return 0
		}
		end := step + 1 + spanOf(line[step+1:], "0123456789.")
		if !bytes.Contains(line[step:end], []byte(".")) {
			return 0
		}
		return withSpace(line, end)
	}
	if !startsWithTime(line) {
		return 0
	}
	colon := bytes.IndexByte(line, ':')
	if spanOf(line, "[0123456789-/T ") < colon {
		return 0
	}
	return withSpace(line, colon+spanOf(line[colon:], "0123456789:.,+-Z]"))
}

// nameLen measures a leading "[web] ", "web-1  | ", "@shop/web:test: " or "packages/web test: ".
func nameLen(line []byte) int {
	start := spanOf(line, " ")
	if hasAnyPrefix(line[start:], "[") {
		end := start + 1 + nameEnd(line[start+1:])
		name := line[start+1 : end]
		if !hasAnyPrefix(line[end:], "]") || len(name) == 0 || string(name) == "-" || isLevel(name) {
			return 0
		}
		return withSpace(line, end+1)
	}
	if start > 0 || len(line) == 0 || !isLetter(line[0]) && line[0] != '@' {
		return 0
	}
	end := nameEnd(line)
	name := line[:end]
	if bar := end + spanOf(line[end:], " "); bar > end && hasAnyPrefix(line[bar:], "|") && !hasAnyPrefix(name, "stdout", "stderr") {
		return withSpace(line, bar+1)
	}
	if project, task, _ := bytes.Cut(name, []byte(":")); isTask(task) && !bytes.Contains(project, []byte(".")) && !isLevel(project) {
		return withSpace(line, end)
	}
	if hasAnyPrefix(line[end:], " ") && bytes.Contains(name, []byte("/")) && !bytes.ContainsAny(name, ".:") {
		if task := line[end+1:][:nameEnd(line[end+1:])]; isTask(task) {
			return withSpace(line, end+1+len(task))
		}
	}
	return 0
}

// isTask reports whether word is a script's name with a colon after it, such as "test:unit:".
func isTask(word []byte) bool {
	return len(word) > 1 && word[0] != ':' && hasAnySuffix(word, ":") && spanOf(word, "abcdefghijklmnopqrstuvwxyz2:_-") == len(word) &&
		!isDigit(word[0]) && !isLevel(word[:len(word)-1])
}

// isLevel reports whether a word says how things stand, as WARN and FAIL do, and so names no program.
func isLevel(word []byte) bool {
	at, _ := Alarms().Index(word)
	m := vocabulary()[hashWord(word)]
	return at == 0 || (m.anywhere|m.leading)&(warning|passing|logged|advice) != 0
}

func nameEnd(text []byte) (n int) {
	for n < min(len(text), maxName) && (isLetter(text[n]) || isDigit(text[n]) || bytes.IndexByte([]byte("@/._:-"), text[n]) >= 0) {
		n++
	}
	return n
}

// withSpace returns where the text after a prefix that ends at line[end] starts, or 0 if no space parts the two.
func withSpace(line []byte, end int) int {
	switch {
	case end == len(line):
		return end
	case line[end] == ' ':
		return end + 1
	}
	return 0
}

// spanOf counts the leading bytes of text that are in set.
func spanOf(text []byte, set string) int { return len(text) - len(bytes.TrimLeft(text, set)) }
