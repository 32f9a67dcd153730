package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sync"
)

// edge is how much is kept of each end of a line that is too long.
const edge = 512

// Line is one line of a stream that is not blank.
type Line struct {
	// Data is valid only until the function that was given the line returns. It is nil if TooLong.
	Data []byte
	// End is the offset in the stream at which the next line begins.
	End     int64
	TooLong bool
	// ID is the id of a message that was too long, if it stood at either end.
	ID json.RawMessage
}

// Splitter cuts a stream into lines, holding at most Limit bytes. The limit is
// on one line, so no message is lost for arriving together with others.
type Splitter struct {
	Limit int
	// Offset is that of the next byte to be fed.
	Offset int64

	partial []byte
	// head and tail are set while a line that is too long goes by.
	head, tail []byte
}

// Feed takes the stream's next bytes, and calls each for every line that they complete.
func (s *Splitter) Feed(data []byte, each func(Line)) {
	for len(data) > 0 {
		piece, rest, complete := bytes.Cut(data, []byte("\n"))
		s.Offset += int64(len(data) - len(rest))
		data = rest
		if complete && s.partial == nil && s.head == nil && len(piece) <= s.Limit {
			s.emit(piece, each)
			continue
		}
		s.hold(piece)
		if complete {
			s.Flush(each)
		}
	}
}

func (s *Splitter) hold(piece []byte) {
	if s.head == nil {
		if s.partial = append(s.partial, piece...); len(s.partial) <= s.Limit {
			return
		}
		piece, s.partial = s.partial, nil
		s.head = bytes.Clone(piece[:min(edge, len(piece))])
	}
	s.tail = append(s.tail, piece[max(0, len(piece)-edge):]...)
	s.tail = s.tail[max(0, len(s.tail)-edge):]
}

// Flush ends the present line, as at the end of the stream.
func (s *Splitter) Flush(each func(Line)) {
	if s.head != nil {
		each(Line{End: s.Offset, TooLong: true, ID: idAtEdge(s.head, s.tail)})
	} else {
		s.emit(s.partial, each)
	}
	s.partial, s.head, s.tail = nil, nil, nil
}

// Overlong reports whether the present line has passed the limit.
func (s *Splitter) Overlong() bool { return s.head != nil }

// Skip accounts for bytes that were lost. The line that they were part of is lost with them.
func (s *Splitter) Skip(n int64) {
	s.Offset += n
	s.partial, s.head, s.tail = nil, nil, nil
}

func (s *Splitter) emit(line []byte, each func(Line)) {
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
		each(Line{Data: line, End: s.Offset})
	}
}

var lastID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`,\s*"id"\s*:\s*(-?[1-9]\d*|0|"[\w .:-]*")\s*(,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?}\s*$`)
})

// idAtEdge finds a message's id from its ends, so that its sender can be told
// at once that it was refused. Libraries write the id first or last.
func idAtEdge(head, tail []byte) json.RawMessage {
	dec := json.NewDecoder(bytes.NewReader(head))
	if open, _ := dec.Token(); open == json.Delim('{') {
		for {
			var value json.RawMessage
			key, err := dec.Token()
			if err != nil || dec.Decode(&value) != nil {
				break
			}
			if key == "id" {
				return value
			}
		}
	}
	if found := lastID().FindSubmatch(tail); found != nil {
		return found[1]
	}
	return nil
}

// Scan calls each for every line of r, until r ends. The end of file is no error.
func Scan(r io.Reader, limit int, each func(Line)) error {
	s := Splitter{Limit: limit}
	buf := make([]byte, 64<<10)
	for {
		n, err := r.Read(buf)
		s.Feed(buf[:n], each)
		if errors.Is(err, io.EOF) {
			s.Flush(each)
			return nil
		} else if err != nil {
			return err
		}
	}
}
