package keeper

import (
	"fmt"
	"io"
	"slices"
	"sync"
)

// rememberedInputs is how many of a run's latest input ids are kept.
const rememberedInputs = 64

// input is the queue in front of a run's stdin. What can't be written at once is
// left to a goroutine, which exists only while there is something to write.
type input struct {
	mu      sync.Mutex
	file    io.WriteCloser // opened by the first input
	queue   [][]byte
	size    int // of the queue and the message being written
	writing bool
	closed  bool // to more input; the file follows once the queue is empty
	column  int  // the length of a terminal's unfinished line
	recent  []typedInput
}

type typedInput struct {
	id    string
	typed Typed
}

// mode is how a terminal treats what is typed.
type mode struct {
	terminal, echo, canonical bool
	endOfFile                 string // the keys for it
}

func (in *input) add(r *run, id string, data []byte, eof bool) (Typed, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if i := slices.IndexFunc(in.recent, func(past typedInput) bool { return past.id == id }); i >= 0 {
		typed := in.recent[i].typed
		typed.Duplicate = true
		return typed, nil
	}
	if in.closed {
		return Typed{}, ErrInputClosed
	}
	if in.size+len(data) > InputLimit {
		return Typed{}, ErrInputFull
	}
	mode := r.stdio.mode()
	column := 0
	if mode.canonical {
		var longest int
		if column, longest = measureLines(in.column, data, mode.endOfFile[0]); longest > maxLine {
			return Typed{}, &Error{ErrLineTooLong.Kind, fmt.Sprintf(
				"a line of %d bytes is too long for a terminal in line mode, which would cut it at %d; send shorter lines, or use a file", longest, maxLine)}
		}
	}
	if eof && mode.terminal {
		// On an unfinished line the key only hands that line over.
		if data = append(data, mode.endOfFile...); column > 0 {
			data, column = append(data, mode.endOfFile...), 0
		}
	}
	if in.file == nil {
		file, err := r.stdio.openInput()
		if err != nil {
			return Typed{}, err
		}
		in.file = file
	}

	if r.stdout == nil { // otherwise the answer goes to another log
		// What was printed before this input must not be taken for its answer.
		r.stdio.drain()
	}
	typed := Typed{Hidden: mode.canonical && !mode.echo}
	typed.LogEnd, _ = r.log.flush()
	if id != "" {
		in.recent = append(in.recent[max(0, len(in.recent)+1-rememberedInputs):], typedInput{id, typed})
	}
	in.column, in.closed = column, eof && !mode.terminal
	if !in.writing && !in.closed {
		if data = data[writeNow(in.file, data):]; len(data) == 0 {
			return typed, nil
		}
	}
	in.queue, in.size = append(in.queue, data), in.size+len(data)
	if !in.writing {
		in.writing = true
		go in.write(r.stdio)
	}
	return typed, nil
}

// measureLines returns the length of the last line and of the longest, when
// data is typed after column bytes of an unfinished one.
func measureLines(column int, data []byte, endOfFile byte) (last, longest int) {
	const interrupt, killLine = 'C' & 0x1f, 'U' & 0x1f
	for _, b := range data {
		if column++; b == '\n' || b == '\r' || b == endOfFile || b == interrupt || b == killLine {
			column = 0
		}
		longest = max(longest, column)
	}
	return column, longest
}

func (in *input) write(stdio *stdio) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queue) > 0 {
		data := in.queue[0]
		in.queue[0], in.queue = nil, in.queue[1:]
		in.mu.Unlock()
		_, err := in.file.Write(data)
		in.mu.Lock()
		if in.size -= len(data); err != nil {
			in.queue, in.size, in.closed = nil, 0, true
		}
	}
	if in.writing, in.queue = false, nil; in.closed {
		_ = in.file.Close()
		stdio.closeInput()
	}
}

func (in *input) queued() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.size
}

// abandon refuses further input, and interrupts a write that nobody will read.
func (in *input) abandon() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed = true; in.file != nil {
		_ = in.file.Close()
	}
}
