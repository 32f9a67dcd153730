package digest

import (
	"bytes"

	"github.com/tend/tend/internal/text/rank"
)

// penAfter returns the colour that text is printed in after an escape sequence.
// It knows the 16 basic colours, which are what tools mark their errors with.
func penAfter(pen rank.Colour, sequence []byte) rank.Colour {
	if len(sequence) < 3 || sequence[1] != '[' || sequence[len(sequence)-1] != 'm' {
		return pen
	}
	for code := range bytes.SplitSeq(sequence[2:len(sequence)-1], []byte(";")) {
		switch string(code) {
		case "31", "91", "41":
			pen = rank.Red
		case "32", "92", "42":
			pen = rank.Green
		case "33", "93", "43":
			pen = rank.Yellow
		case "38", "48": // the numbers after it name a colour, and are not codes
			return 0
		case "", "0", "00", "30", "34", "35", "36", "37", "39", "49", "90", "94", "95", "96", "97":
			pen = 0
		}
	}
	return pen
}
