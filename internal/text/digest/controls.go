package digest

import (
	"encoding/binary"
	"math/bits"
)

// stride is how many bytes are looked at together.
const stride = 64

// isControl reports whether c is a control character other than a tab or a newline.
func isControl(c byte) bool { return c < ' ' && c != '\t' && c != '\n' || c == 0x7f }

// indexControl returns the position of the first control character, or len(b).
func indexControl(b []byte) int {
	i, found := nextControls(b)
	if found != 0 {
		return i + bits.TrailingZeros64(found)
	}
	for ; i+8 <= len(b); i += 8 {
		if found := controls(b[i:]); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(b) && !isControl(b[i]) {
		i++
	}
	return i
}

// nextControlsPortable finds the first whole stride of b that holds a control
// character, and sets a bit for each. With none, at is the end of the last whole stride.
func nextControlsPortable(b []byte) (at int, found uint64) {
	for ; at+stride <= len(b); at += stride {
		s := (*[stride]byte)(b[at:])
		if controls(s[0:])|controls(s[8:])|controls(s[16:])|controls(s[24:])|
			controls(s[32:])|controls(s[40:])|controls(s[48:])|controls(s[56:]) == 0 {
			continue
		}
		for i := 0; i < stride; i += 8 {
			// The product gathers the high bits of all eight bytes in its top byte.
			found |= controls(s[i:]) * 0x0002040810204081 >> 56 << i
		}
		break
	}
	return at, found
}

// controls looks at eight bytes at once, and sets the high bit of each control
// character. Adding 0x80-c to a 7-bit byte sets its high bit if the byte is at least c.
func controls(b []byte) uint64 {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	x := binary.LittleEndian.Uint64(b)
	y := x &^ high
	// The allowed bytes are those past an odd number of these four bounds.
	return high &^ (x | ((y + (0x80-'\t')*ones) ^ (y + (0x80-'\n'-1)*ones) ^ (y + (0x80-' ')*ones) ^ (y + (0x80-0x7f)*ones)))
}
