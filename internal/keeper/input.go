package keeper

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/quickio"
)

// rememberedInputs is how many of a run's latest input ids are kept.
const rememberedInputs = 64

// input is what stands in front of a run's stdin.
type input struct {
	mu     sync.Mutex
	queue  *quickio.Queue // made by the first input
	closed bool
	column int // the length of a terminal's unfinished line
	recent []typedInput
}

type typedInput struct {
	id    string
	typed proto.Typed
}

// mode is how a terminal treats what is typed.
type mode struct {
	terminal, echo, canonical bool
	endOfFile                 string // the keys for it
}

func (in *input) add(r *run, id string, data []byte, eof bool) (proto.Typed, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if i := slices.IndexFunc(in.recent, func(past typedInput) bool { return past.id == id }); i >= 0 {
		typed := in.recent[i].typed
		typed.Duplicate = true
		return typed, nil
	}
	if in.closed {
		return proto.Typed{}, proto.ErrInputClosed
	}
	if in.queuedLocked()+len(data) > proto.InputLimit {
		return proto.Typed{}, proto.ErrInputFull
	}
	mode := r.stdio.mode()
	column := 0
	if mode.canonical {
		var longest int
		if column, longest = measureLines(in.column, data, mode.endOfFile[0]); longest > maxLine {
			return proto.Typed{}, &proto.Error{Kind: proto.ErrLineTooLong.Kind, Message: fmt.Sprintf(
				"a line of %d bytes is too long for a terminal in line mode, which would cut it at %d; send shorter lines, or use a file", longest, maxLine)}
		}
	}
	if eof && mode.terminal {
		// On an unfinished line the key only hands that line over.
		if data = append(data, mode.endOfFile...); column > 0 {
			data, column = append(data, mode.endOfFile...), 0
		}
	}
	if in.queue == nil {
		file, err := r.stdio.openInput()
		if err != nil {
			return proto.Typed{}, err
		}
		in.queue = quickio.NewQueue(file, r.stdio.closeInput)
	}

	if r.stdout == nil { // otherwise the answer goes to another log
		// What was printed before this input must not be taken for its answer.
		r.stdio.drain()
	}
	typed := proto.Typed{Hidden: mode.canonical && !mode.echo}
	typed.LogEnd, _ = r.log.flush()
	if !in.queue.Put(data) {
		return proto.Typed{}, proto.ErrInputClosed
	}
	if id != "" {
		in.recent = append(in.recent[max(0, len(in.recent)+1-rememberedInputs):], typedInput{id, typed})
	}
	if in.column, in.closed = column, eof && !mode.terminal; in.closed {
		in.queue.Finish()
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

func (in *input) queued() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.queuedLocked()
}

func (in *input) queuedLocked() int {
	if in.queue == nil {
		return 0
	}
	return in.queue.Size()
}

// abandon refuses further input, and interrupts a write that nobody will read.
func (in *input) abandon() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed = true; in.queue != nil {
		in.queue.Close()
	}
}
