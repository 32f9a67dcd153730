package rank

import "iter"

// maxBlock is the most lines that count as one block.
const maxBlock = 40

// Blocks yields the bounds of each block: a line with the deeper lines, the
// frames and the quoted source under it. Every line is in one block.
func Blocks(lines []*Line) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for lo := 0; lo < len(lines); {
			hi := lo + 1
			for hi < len(lines) && hi-lo < maxBlock && continues(lines[lo], lines[hi:]) {
				hi++
			}
			if !yield(lo, hi) {
				return
			}
			lo = hi
		}
	}
}

// continues reports whether the first of rest belongs to the block that head opens.
func continues(head *Line, rest []*Line) bool {
	l := rest[0]
	if l.has(blank) && l.Gap == 0 && len(rest) > 1 {
		l = rest[1]
	}
	if l.Gap > 0 || head.has(blank) || l.has(passing) {
		return false
	}
	return l.indent > head.indent || l.has(frame|quote|raised) || l.has(compares|diff) && l.Severity != Failure && l.indent == head.indent
}
