package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

var errLineTooLong = errors.New("line too long")

// readLine returns the next line, without its newline. Of one that is longer
// than limit it returns the start and errLineTooLong, having skipped the rest.
func readLine(r *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	for length := 0; ; {
		piece, err := r.ReadSlice('\n')
		piece = bytes.TrimSuffix(piece, []byte("\n"))
		length += len(piece)
		line = append(line, piece[:min(len(piece), limit-len(line))]...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (length == 0 || !errors.Is(err, io.EOF)):
			return nil, err
		case length > limit:
			return line, errLineTooLong
		default:
			return line, nil
		}
	}
}

// leadingID returns the id of a message that is invalid or cut off, if one comes
// before the fault, so that its sender need not wait for a timeout.
func leadingID(message []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(message))
	decoder.UseNumber()
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var value any
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return nil
		}
		switch value.(type) {
		case string, json.Number:
			if key == "id" {
				return value
			}
		}
	}
	return nil
}
