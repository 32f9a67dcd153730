package match

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

// window is how many leading bytes of each word the filter looks at. With four
// bytes taken a step, five is what fits in the eight lanes of a uint64.
const window = 5

// Set finds any of a few words in a buffer, in one pass. It is safe for
// concurrent use.
//
// The search is a shift-or filter. Words are dealt into eight buckets; bit k of
// lane j in reject[c] is set if no word of bucket k has the byte c at position
// j. A bit that is still clear after five bytes names a bucket to compare.
type Set struct {
	reject   [256]uint64
	buckets  [8][][]byte
	only     []byte      // the word, if a plain search for it does the job
	grams    [128]uint64 // a hashed set of the runs of three bytes in words
	pairs    [256]uint64 // bit b%64 of pairs[a] is set if b follows a in a word
	twoBytes bool        // some word is just two bytes long
	fold     bool
	vector   *nibbles // nil unless it is the quicker filter on this processor
}

// NewSet returns a set of the non-empty words. With fold, ASCII letters match
// in either case.
func NewSet(words []string, fold bool) *Set {
	s := &Set{fold: fold}
	for c := range s.reject {
		s.reject[c] = 1<<(8*window) - 1
	}
	var list [][]byte
	for _, word := range words {
		w := []byte(word)
		for i := range w {
			w[i] = s.lower(w[i])
		}
		if len(w) > 0 {
			list = append(list, w)
		}
	}
	// A short word accepts anything past its end, which would weaken the filter
	// for a long one in its bucket: keep like with like.
	slices.SortFunc(list, func(a, b []byte) int {
		return cmp.Or(min(len(a), window)-min(len(b), window), bytes.Compare(a, b))
	})
	list = slices.CompactFunc(list, bytes.Equal)
	for i, word := range list {
		s.add(word, i*len(s.buckets)/len(list))
	}
	if hasVectors() && len(list) <= vectorWords {
		s.vector = s.nibbles()
	}
	if len(list) == 1 && !fold {
		s.only = list[0]
	}
	return s
}

func (s *Set) add(word []byte, bucket int) {
	s.buckets[bucket] = append(s.buckets[bucket], word)
	for j := range window {
		for c := range s.reject {
			if j >= len(word) || s.lower(byte(c)) == word[j] {
				s.reject[c] &^= 1 << (8*j + bucket)
			}
		}
	}
	for j := 1; j < len(word); j++ {
		i, bit := gram(word[max(j-2, 0)], word[j-1], word[j])
		s.grams[i] |= bit
		for _, a := range s.cases(word[j-1]) {
			for _, b := range s.cases(word[j]) {
				s.pairs[a] |= 1 << (b % 64)
			}
		}
	}
	s.twoBytes = s.twoBytes || len(word) == 2
}

func (s *Set) lower(c byte) byte {
	if s.fold && c-'A' < 26 {
		return c + 'a' - 'A'
	}
	return c
}

// cases returns the bytes that match c, a byte of a word.
func (s *Set) cases(c byte) [2]byte {
	if s.fold && c-'a' < 26 {
		return [2]byte{c, c + 'A' - 'a'}
	}
	return [2]byte{c, c}
}

// Uses reports whether some word holds the byte c.
func (s *Set) Uses(c byte) bool {
	return s.anyWord(func(word []byte) bool { return bytes.IndexByte(word, s.lower(c)) >= 0 })
}

// Spelled reports whether some word can be put together from the bytes of b and
// of extra, in any order and using each any number of times.
func (s *Set) Spelled(b []byte, extra string) bool {
	var searched, present [256]bool
	missing := func(c byte) bool {
		if !searched[c] {
			searched[c] = true
			for _, form := range s.cases(c) {
				present[c] = present[c] || strings.IndexByte(extra, form) >= 0 || bytes.IndexByte(b, form) >= 0
			}
		}
		return !present[c]
	}
	return s.anyWord(func(word []byte) bool { return !slices.ContainsFunc(word, missing) })
}

func (s *Set) anyWord(holds func(word []byte) bool) bool {
	for _, bucket := range &s.buckets {
		if slices.ContainsFunc(bucket, holds) {
			return true
		}
	}
	return false
}

// Neighbours reports whether b may come right after a in a word.
func (s *Set) Neighbours(a, b byte) bool { return s.pairs[a]>>(b%64)&1 != 0 }

// Joins reports whether a word may run from the end of before into after. If
// not, taking away what stands between them can't bring one into being. A
// control character after the first byte of after counts as unknown text.
func (s *Set) Joins(before, after []byte) bool {
	if len(before) == 0 || len(after) == 0 {
		return false
	}
	a, b := before[len(before)-1], after[0]
	return s.Neighbours(a, b) && (s.twoBytes || len(before) > 1 && s.hasGram(before[len(before)-2], a, b) ||
		len(after) > 1 && (after[1] < ' ' || s.hasGram(a, b, after[1])))
}

// gram returns the bit that stands for three bytes in a row, in either case.
func gram(a, b, c byte) (index int, bit uint64) {
	hash := (uint32(a)<<16 | uint32(b)<<8 | uint32(c) | 0x202020) * 0x9e3779b1 >> 19
	return int(hash / 64), 1 << (hash % 64)
}

func (s *Set) hasGram(a, b, c byte) bool {
	i, bit := gram(a, b, c)
	return s.grams[i]&bit != 0
}

// Index returns the position and length of the first word in b, the longest
// one if several start there. The position is -1 if there is none.
func (s *Set) Index(b []byte) (at, length int) {
	from := 0
	if s.vector != nil && len(b) >= vectorReach {
		if from, length = s.indexVectors(b); length > 0 {
			return from, length
		}
	}
	if at, length = s.indexPortable(b[from:]); at >= 0 {
		at += from
	}
	return at, length
}

func (s *Set) indexPortable(b []byte) (at, length int) {
	if s.only != nil {
		return bytes.Index(b, s.only), len(s.only)
	}
	state := uint64(1<<(8*window) - 1)
	for i := 0; i < len(b)+window-1; {
		if i+4 <= len(b) {
			i, state = s.skip(b, i, state)
		} else {
			// Zeros pad the end, so that a short word there reaches the last lane.
			var last [4]byte
			copy(last[:], b[min(i, len(b)):])
			_, state = s.skip(last[:], 0, state)
			i += 4
		}
		for open := ^state >> 32; open != 0; {
			bit := bits.Len64(open) - 1
			at = i - window - bit/8
			if at >= len(b) {
				break
			}
			if n := s.longest(b[at:], uint8(open>>(bit&^7))); n > 0 {
				return at, n
			}
			open &^= 0xff << (bit &^ 7)
		}
	}
	return -1, 0
}

// skip runs the filter from b[i], four bytes at a time, until a bucket passes
// or fewer than four bytes are left. It is the hot loop of every search.
func (s *Set) skip(b []byte, i int, state uint64) (int, uint64) {
	t := &s.reject
	for i+4 <= len(b) {
		q := b[i : i+4 : i+4]
		state = state<<32 | (t[q[0]]<<24 | t[q[1]]<<16 | t[q[2]]<<8 | t[q[3]])
		i += 4
		if state < 0xffffffff<<32 {
			break
		}
	}
	return i, state
}

// longest returns the length of the longest word in the given buckets that b
// starts with, or 0.
func (s *Set) longest(b []byte, buckets uint8) (n int) {
	for ; buckets != 0; buckets &= buckets - 1 {
		for _, word := range s.buckets[bits.TrailingZeros8(buckets)] {
			if len(word) > n && s.starts(b, word) {
				n = len(word)
			}
		}
	}
	return n
}

func (s *Set) starts(b, word []byte) bool {
	if len(b) < len(word) {
		return false
	}
	for i, c := range word {
		if s.lower(b[i]) != c {
			return false
		}
	}
	return true
}
