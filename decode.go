package tend

import "github.com/segmentio/encoding/json"

// decode reads an answer of the daemon's. With the standard library's decoder,
// that would be over a quarter of the time of "tend ps", and most of "tend logs".
func decode(text []byte, into any) error { return json.Unmarshal(text, into) }
