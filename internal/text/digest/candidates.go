package digest

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/tend/tend/internal/text/match"
)

const (
	// added holds the bytes that cleaning and masking can put into a line.
	added = " *\ufffd"
	// longLine is the length from which ruling a line out is much cheaper than cleaning it.
	longLine = 512
)

// candidates calls fn with the bounds of each line that may hold one of words
// once it is cleaned; with nil words, of every line. It reports whether fn
// wants more.
func candidates(data []byte, words *match.Set, fn func(lo, hi int) bool) bool {
	return candidatesBut(data, words, nil, func(lo, hi int) (int, bool) { return hi, fn(lo, hi) })
}

// candidatesBut is [candidates] without the words that idle, if given, rules out from the bytes around data[lo:hi].
// Its fn also returns where to go on, which may be some lines later.
func candidatesBut(data []byte, words *match.Set, idle func(data []byte, lo, hi int) bool, fn func(lo, hi int) (next int, more bool)) bool {
	word, splice := -1, -1
	for pos := 0; pos < len(data); {
		lo, hit := pos, pos
		if words != nil {
			if word < pos {
				word = indexWord(data, pos, words, idle)
			}
			if splice < pos {
				splice = indexSplice(data, pos, words)
			}
			if hit = min(word, splice); hit == len(data) {
				break
			}
			lo = lineStart(data, pos, hit)
		}
		pos = lineEnd(data, hit)
		// A progress bar is one long line of redraws, made of few different bytes.
		if words != nil && word >= pos && pos-lo >= longLine && !words.Spelled(data[lo:pos], added) {
			continue
		}
		next, more := fn(lo, pos)
		if pos = next; !more {
			return false
		}
	}
	return true
}

// indexWord returns the start of the first word from i on that is not idle, or len(data).
func indexWord(data []byte, i int, words *match.Set, idle func(data []byte, lo, hi int) bool) int {
	for {
		at, n := words.Index(data[i:])
		if at < 0 {
			return len(data)
		}
		if i += at + n; idle == nil || !idle(data, i-n, i) {
			return i - n
		}
	}
}

// lineStart returns the start of the line that holds b[i], or floor if that is later.
func lineStart(b []byte, floor, i int) int {
	if bytes.IndexByte(b[floor:i], '\n') < 0 { // far quicker than searching backwards in vain
		return floor
	}
	return floor + bytes.LastIndexByte(b[floor:i], '\n') + 1
}

// indexSplice returns the first place from i on where cleaning might put a word
// together, or len(data). CRLF can't, nor can most colour codes, which keeps a
// terminal's log nearly as quick to search as a plain one.
func indexSplice(data []byte, i int, words *match.Set) int {
	for {
		if i += indexControl(data[i:]); i == len(data) {
			return i
		}
		if i = skipStyles(data, i, words); i == len(data) || !isControl(data[i]) {
			continue
		}
		if data[i] == '\r' && i+1 < len(data) && data[i+1] == '\n' {
			i += 2
			continue
		}
		n := styleLen(data[i:])
		if n == 0 || words.Joins(data[:i], data[i+n:]) {
			return i
		}
		i += n
	}
}

// skipStyles is indexSplice's quick way through text that is thick with colour.
// It finds the control characters of 64 bytes at once, and passes those that are
// plainly harmless. It stops at any other, or near the end.
func skipStyles(data []byte, i int, words *match.Set) int {
	for ; i > 0 && i+stride+8 <= len(data); i += stride {
		skipped, found := nextControls(data[i : len(data)-8])
		if i += skipped; found == 0 {
			break
		}
		for ; found != 0; found &= found - 1 {
			at := i + bits.TrailingZeros64(found)
			x := binary.LittleEndian.Uint64(data[at:])
			// A code of one or two digits; the masks also let in : ; < = > ?, which change no text either.
			var after byte
			switch {
			case x&0xfff0ffff == 'm'<<24|'0'<<16|'['<<8|esc:
				after = byte(x >> 32)
			case x&0xfff0f0ffff == 'm'<<32|'0'<<24|'0'<<16|'['<<8|esc:
				after = byte(x >> 40)
			case uint16(x) == '\n'<<8|'\r':
				continue
			default:
				return at
			}
			if after == esc || words.Neighbours(data[at-1], after) {
				return at
			}
		}
	}
	return i
}
