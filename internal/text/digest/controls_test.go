package digest

import (
	"bytes"
	"testing"
)

func TestEveryByteIsClassedAlikeInEveryPlace(t *testing.T) {
	for c := range 256 {
		for at := range 2*stride + 12 {
			b := bytes.Repeat([]byte("a\t\n\x80"), (2*stride+12)/4)
			b[at] = byte(c)
			want := len(b)
			if isControl(b[at]) {
				want = at
			}
			if got := indexControl(b); got != want {
				t.Fatalf("%#x at %d: indexControl = %d, want %d", c, at, got, want)
			}
			b[2*stride-1] = esc
			i, found := nextControls(b)
			if j, portable := nextControlsPortable(b); i != j || found != portable {
				t.Fatalf("%#x at %d: got %d and %#x, but portably %d and %#x", c, at, i, found, j, portable)
			}
		}
	}
}
