package keeper

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/windows"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
)

const (
	// maxLine is never reached: a pseudo-console doesn't say when it is in line mode.
	maxLine = proto.InputLimit
	// A pipe that is being read can't be asked what it holds. So a drain ends at
	// end of file, or when the pipe has been quiet, or when it has gone on too long.
	drainQuiet    = 30 * time.Millisecond
	drainPatience = 2 * time.Second
)

// pump has nothing to share here. An anonymous pipe can't be polled, so each takes a thread.
type pump struct{}

func newPump() (*pump, error) { return &pump{}, nil }

// output is the reading end of a pipe.
type output struct {
	file  *os.File
	steps atomic.Int64 // odd while a read is being logged
	done  chan struct{}
}

func (o *output) copy(to *log, stream logfile.Stream) {
	defer close(o.done)
	for buf := make([]byte, 32<<10); ; {
		for moved := to.heldBack(); moved != nil; moved = to.heldBack() {
			<-moved
		}
		n, err := o.file.Read(buf)
		if err != nil {
			return
		}
		o.steps.Add(1)
		to.use(func(w *logfile.Writer) { w.Write(stream, buf[:n]) })
		o.steps.Add(1)
	}
}

func (o *output) drain(toEnd bool) {
	for deadline := time.Now().Add(drainPatience); time.Now().Before(deadline); {
		before := o.steps.Load()
		select {
		case <-o.done:
			return
		case <-time.After(drainQuiet):
		}
		if !toEnd && before%2 == 0 && o.steps.Load() == before {
			return
		}
	}
}

// stdio is the keeper's side of a run's standard streams.
type stdio struct {
	outputs  []*output
	stdin    *os.File
	terminal bool

	mu      sync.Mutex
	console windows.Handle // 0 once closed
}

func noStdio() *stdio { return &stdio{} }

// connect gives p its standard files or its pseudo-console. What the keeper has no use for is added to theirs.
func (s *stdio) connect(r *run, spec *proto.Spec, p *process, theirs *files) (err error) {
	outputPipe := func(to *log, stream logfile.Stream) (*os.File, error) {
		readEnd, writeEnd, err := pipe()
		if err == nil {
			o := &output{file: readEnd, done: make(chan struct{})}
			s.outputs, *theirs = append(s.outputs, o), append(*theirs, writeEnd)
			go o.copy(to, stream)
		}
		return writeEnd, err
	}
	standard := make([]*os.File, 3)
	if spec.Stdin || spec.Terminal != nil {
		standard[0], s.stdin, err = pipe()
	} else {
		standard[0], err = os.Open(os.DevNull)
	}
	if err != nil {
		return err
	}
	*theirs = append(*theirs, standard[0])
	if standard[1], err = outputPipe(r.stdoutLog(), logfile.Stdout); err != nil {
		return err
	}

	if spec.Terminal != nil {
		err := windows.CreatePseudoConsole(coord(*spec.Terminal), inheritable(standard[0]), inheritable(standard[1]), 0, &s.console)
		if err != nil {
			return fmt.Errorf("cannot open a terminal: %w", err)
		}
		s.terminal, p.console = true, s.console
		return nil
	}
	if standard[2] = standard[1]; spec.Streams != proto.Merged {
		standard[2], err = outputPipe(r.log, stderrStream(spec))
	}
	p.standard = standard
	return err
}

func coord(size proto.Size) windows.Coord {
	return windows.Coord{X: int16(size.Cols), Y: int16(size.Rows)}
}

func (s *stdio) resize(size proto.Size) error {
	if err := checkSize(size); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.console == 0 {
		return proto.ErrNoTerminal
	}
	return windows.ResizePseudoConsole(s.console, coord(size))
}

func (*stdio) foreground() int { return 0 }

func (s *stdio) mode() mode {
	return mode{terminal: s.terminal, echo: s.terminal, endOfFile: "\x1a\r"}
}

func (s *stdio) probe(members []int) proto.Probe {
	return proto.Probe{Activity: tree.Activity{Unknown: len(members) > 0}, Terminal: s.terminal, Echo: s.terminal}
}

func (s *stdio) openInput() (io.WriteCloser, error) { return inputFile{s}, nil }

type inputFile struct{ stdio *stdio }

func (f inputFile) Write(p []byte) (int, error) { return f.stdio.stdin.Write(p) }

func (f inputFile) Close() error {
	f.stdio.closeInput()
	return nil
}

func (s *stdio) closeInput() {
	if !s.terminal { // a pseudo-console would take it for a closed window
		go s.stdin.Close() // it waits for a write, which a leftover may never read
	}
}

// drain has nothing to do: each pipe is always being read.
func (*stdio) drain() {}

// finish is called when the first process has exited, and again when the tree is empty.
func (s *stdio) finish(empty bool) {
	s.closeInput()
	if empty {
		// A pseudo-console outlives its programs, and holds back output until it is closed.
		s.mu.Lock()
		if s.console != 0 {
			windows.ClosePseudoConsole(s.console)
		}
		s.console = 0
		s.mu.Unlock()
	}
	for _, o := range s.outputs {
		o.drain(empty)
	}
}

func (s *stdio) close() {
	s.finish(true)
	_ = s.stdin.Close()
	for _, o := range s.outputs {
		_ = o.file.Close()
	}
}
