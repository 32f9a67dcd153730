package rank

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
)

// Fingerprint stands for the lines of a run that passed: a sorted list of
// hashes, four bytes each. It holds no text, and nil holds no line. Lines that
// differ only in numbers, times or ids have one hash, unless one is an error.
type Fingerprint []byte

const (
	hashSize = 4
	// MaxFingerprint is the most bytes that a fingerprint has.
	MaxFingerprint = 1024 * hashSize
)

// NewFingerprint returns the fingerprint of lines with these scores. If they are
// too many, it holds those that would most easily be taken for a cause.
func NewFingerprint(lines []*Line, scores []float32) Fingerprint {
	best := make(map[uint32]float32)
	var hashes []uint32
	for i, l := range lines {
		score, seen := best[l.hash()]
		if !seen {
			hashes, score = append(hashes, l.hash()), scores[i]
		}
		best[l.hash()] = max(score, scores[i])
	}
	slices.SortStableFunc(hashes, func(a, b uint32) int { return cmp.Compare(best[b], best[a]) })
	hashes = hashes[:min(len(hashes), MaxFingerprint/hashSize)]
	slices.Sort(hashes)
	var f Fingerprint
	for _, hash := range hashes {
		f = binary.BigEndian.AppendUint32(f, hash)
	}
	return f
}

// Has reports whether the run printed a line like l. A blank line is like none.
func (f Fingerprint) Has(l *Line) bool {
	_, found := sort.Find(len(f)/hashSize, func(i int) int {
		return cmp.Compare(l.hash(), binary.BigEndian.Uint32(f[i*hashSize:]))
	})
	return found && !l.Blank()
}

func (l *Line) hash() uint32 {
	return uint32((l.Shape + uint64(l.Severity)) * 0x9e3779b97f4a7c15 >> 32)
}
