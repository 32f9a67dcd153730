package match

const (
	// vectorReach is how much one step reads: 32 positions, and four bytes from each.
	vectorReach = 32 + len(nibbles{}) - 1
	// vectorWords is the most words for which the vector filter is the quicker.
	// With more in a bucket, their halves combine into too many false alarms.
	vectorWords = 16
)

// nibbles is the filter in the form that vector instructions can look up, after
// Hyperscan's Teddy. For each of a word's first four bytes it has two tables,
// indexed by the low and the high half of a byte, of the buckets that allow it.
type nibbles [4][2][16]uint8

func (s *Set) nibbles() *nibbles {
	n := new(nibbles)
	for j := range n {
		for c, reject := range &s.reject {
			allow := ^uint8(reject >> (8 * j))
			n[j][0][c%16] |= allow
			n[j][1][c/16] |= allow
		}
	}
	return n
}

// indexVectors is Index for all but the last few bytes of b. If length is 0, no
// word starts before at.
func (s *Set) indexVectors(b []byte) (at, length int) {
	for ; ; at++ {
		if at += skipVectors(s.vector, b[at:]); len(b)-at < vectorReach {
			return at, 0
		}
		if length = s.longest(b[at:], 0xff); length > 0 {
			return at, length
		}
	}
}
