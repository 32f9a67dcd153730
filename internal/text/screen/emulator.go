package screen

import (
	"bytes"
	"fmt"
	"io"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// How much of the log a screen is rebuilt from. A full-screen program gets
// more: it may draw its frame once and then only update it.
const (
	mainTail = 128 << 10
	altTail  = 2 << 20
)

// emulator is a vt.Emulator that never blocks, panics or grows.
type emulator struct {
	*vt.Emulator
	pos int64 // the log has been drawn up to here
}

func newEmulator(s size) *emulator {
	e := &emulator{Emulator: vt.NewEmulator(s.cols, s.rows)}
	e.SetScrollbackSize(1)
	// It writes its own answers to a pipe, and would wait for a reader.
	if pipe, ok := e.InputPipe().(io.Closer); ok {
		_ = pipe.Close()
	}
	// A handler that returns false hands the parameters, as it left them, to the
	// built-in one. These loop or allocate by their count.
	for _, final := range "@ILMPSTXZb" {
		e.RegisterCsiHandler(int(final), func(params ansi.Params) bool {
			if n, _, _ := params.Param(0, 1); len(params) > 0 && (n > maxSide || n < 0) {
				params[0] = maxSide
			}
			return false
		})
	}
	// Only the modes that affect drawing get through: the Terminal switches
	// screens itself, and every unknown mode would be remembered for ever.
	for _, final := range []byte("hl") {
		e.RegisterCsiHandler(ansi.Command('?', 0, final), func(params ansi.Params) bool {
			for i, param := range params {
				if mode := param.Param(0); mode != 6 && mode != autoWrap && mode != 69 && mode != 1048 {
					params[i] = 0
				}
			}
			return false
		})
		e.RegisterCsiHandler(int(final), func(params ansi.Params) bool {
			mode, _, _ := params.Param(0, 0)
			return len(params) != 1 || mode != 20
		})
	}
	// Erasing the scrollback must leave the screen alone.
	e.RegisterCsiHandler('J', func(params ansi.Params) bool {
		n, _, _ := params.Param(0, 0)
		return n == 3
	})
	return e
}

// emulate returns the emulator, brought up to t.pos.
func (t *Terminal) emulate() *emulator {
	spans := t.current()
	from := tailStart(spans, [2]int64{mainTail, altTail}[t.screen()])
	midway := false
	if t.emu == nil || t.emu.pos < from {
		t.emu, midway = newEmulator(t.size), from > spans[0].from
		t.emu.pos = from
	}
	for _, s := range spans {
		if s.to <= t.emu.pos {
			continue
		}
		t.emu.resize(s.size)
		read(t.src, max(s.from, t.emu.pos), s.to, func(data []byte, _ int64) {
			if midway { // the tail may begin inside a sequence or a character
				data, midway = data[max(bytes.IndexAny(data, "\x1b\r\n"), 0):], false
			}
			if !t.emu.draw(data) {
				t.emu = newEmulator(s.size)
			}
		})
		t.emu.pos = s.to
	}
	t.emu.resize(t.size)
	return t.emu
}

// tailStart returns where the last n bytes of spans begin.
func tailStart(spans []span, n int64) int64 {
	for i := len(spans) - 1; i >= 0; i-- {
		if n -= spans[i].to - spans[i].from; n < 0 {
			return spans[i].from - n
		}
	}
	return spans[0].from
}

// draw reports false if the emulator broke on data. No output of a program may
// take the daemon down.
func (e *emulator) draw(data []byte) (ok bool) {
	defer func() { ok = recover() == nil }()
	// It knows only the other spelling of "restore the cursor".
	_, _ = e.Write(bytes.ReplaceAll(data, []byte("\x1b[u"), []byte("\x1b8")))
	return true
}

func (e *emulator) resize(s size) {
	if s.cols == e.Width() && s.rows == e.Height() {
		return
	}
	// It would cut rows off the bottom, where a shell's prompt is.
	if over := e.CursorPosition().Y + 1 - s.rows; over > 0 {
		e.draw(fmt.Appendf(nil, "\x1b[%dS", over))
	}
	e.Resize(s.cols, s.rows)
}
