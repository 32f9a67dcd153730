package tend

import (
	"encoding/json"

	quick "github.com/segmentio/encoding/json"
)

// longAnswer is the size from which the quicker decoder repays its longer set-up in a single call.
const longAnswer = 8 << 10

// decode reads an answer of the daemon's. With the standard library's decoder
// alone, that would be over a quarter of the time of a long "tend ps".
func decode(text []byte, into any) error {
	if len(text) < longAnswer {
		return json.Unmarshal(text, into)
	}
	return quick.Unmarshal(text, into)
}
