//go:build unix

package keeper

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/quickio"
	"github.com/tend/tend/internal/sys/tree"
)

// stdio is the keeper's side of a run's standard streams.
type stdio struct {
	outputs []*output
	// terminal says that outputs[0] is a terminal's master side.
	terminal bool

	mu sync.Mutex
	// stdin is the writing end of a pipe, or a terminal's slave side, or -1.
	// Holding the slave keeps the terminal alive while no process has it open.
	stdin int
}

func noStdio() *stdio { return &stdio{stdin: -1} }

// connect returns the child's three descriptors. Those that the keeper has no use for are added to theirs.
func (s *stdio) connect(r *run, spec *proto.Spec, theirs *descriptors) (standard [3]int, err error) {
	capture := func(fd int, to *log, stream logfile.Stream) error {
		o, err := r.keeper.pump.add(fd, to, stream, !s.terminal)
		if err == nil {
			s.outputs = append(s.outputs, o)
		}
		return err
	}
	if spec.Terminal != nil {
		master, slave, err := openTerminal(*spec.Terminal)
		if err != nil {
			return standard, fmt.Errorf("cannot open a terminal: %w", err)
		}
		s.terminal, s.stdin = true, slave
		return [3]int{slave, slave, slave}, capture(master, r.log, logfile.Stdout)
	}

	outputPipe := func(to *log, stream logfile.Stream) (int, error) {
		ends, err := pipe()
		if err != nil {
			return -1, err
		}
		*theirs = append(*theirs, ends[1])
		return ends[1], capture(ends[0], to, stream)
	}
	if standard[0], err = s.connectStdin(spec.Stdin); err != nil {
		return standard, err
	}
	*theirs = append(*theirs, standard[0])
	if standard[1], err = outputPipe(r.stdoutLog(), logfile.Stdout); err != nil {
		return standard, err
	}
	if standard[2] = standard[1]; spec.Streams != proto.Merged {
		standard[2], err = outputPipe(r.log, stderrStream(spec))
	}
	return standard, err
}

func (s *stdio) connectStdin(open bool) (int, error) {
	if !open {
		// Not a closed pipe: ripgrep and others would search that instead of the folder.
		return unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	ends, err := pipe()
	if err == nil {
		s.stdin = ends[1]
	}
	return ends[0], err
}

func openTerminal(size proto.Size) (master, slave int, err error) {
	masterFile, slaveFile, err := pty.Open()
	if err != nil {
		return -1, -1, err
	}
	defer masterFile.Close()
	defer slaveFile.Close()
	if master, err = duplicate(int(masterFile.Fd())); err != nil {
		return -1, -1, err
	}
	if slave, err = duplicate(int(slaveFile.Fd())); err != nil {
		_ = unix.Close(master)
		return -1, -1, err
	}
	_ = unix.SetNonblock(slave, false)
	_ = setSize(slave, size)
	if settings, err := unix.IoctlGetTermios(slave, getTermios); err == nil {
		settings.Iflag |= unix.IUTF8 // so that Backspace erases a character, not a byte
		_ = unix.IoctlSetTermios(slave, setTermios, settings)
	}
	return master, slave, nil
}

func duplicate(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) }

func setSize(fd int, size proto.Size) error {
	return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
}

// withMaster calls f with the terminal's master side, if there still is one.
func (s *stdio) withMaster(f func(fd int) error) error {
	if !s.terminal {
		return proto.ErrNoTerminal
	}
	return s.outputs[0].with(f)
}

func (s *stdio) resize(size proto.Size) error {
	if err := checkSize(size); err != nil {
		return err
	}
	return s.withMaster(func(fd int) error { return setSize(fd, size) })
}

// foreground returns the terminal's foreground process group, or 0.
func (s *stdio) foreground() (group int) {
	_ = s.withMaster(func(fd int) error {
		group = ioctlInt(fd, unix.TIOCGPGRP)
		return nil
	})
	return group
}

func (s *stdio) mode() mode {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := mode{terminal: s.terminal}
	if s.terminal {
		if settings, err := unix.IoctlGetTermios(s.stdin, getTermios); err == nil {
			m.echo, m.canonical = settings.Lflag&unix.ECHO != 0, settings.Lflag&unix.ICANON != 0
			m.endOfFile = string(settings.Cc[unix.VEOF : unix.VEOF+1])
		}
	}
	return m
}

func (s *stdio) probe(members []int) proto.Probe {
	m := s.mode()
	if s.terminal {
		members = tree.Foreground(members, s.foreground())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return proto.Probe{
		Unread: unreadInput(s.stdin), Activity: tree.Observe(members, s.stdin),
		Terminal: m.terminal, Echo: m.echo, Canonical: m.canonical,
	}
}

// unreadInput returns how much waits in a terminal, or in a pipe of which fd is the writing end.
func unreadInput(fd int) int {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	// Linux answers the ioctl, and gives a pipe no size. macOS does the opposite at this end.
	return max(ioctlInt(fd, bytesToRead), int(stat.Size))
}

// openInput returns a file whose writes wait without a thread, and end when it is closed.
func (s *stdio) openInput() (file io.WriteCloser, err error) {
	open := func(fd int) error {
		fd, err := duplicate(fd)
		if err == nil && isSpare(fd) {
			_, err = unix.Close(fd), unix.EMFILE
		}
		if err == nil {
			_ = unix.SetNonblock(fd, true)
			file = quickio.Wrap(os.NewFile(uintptr(fd), "stdin"))
		}
		return explain(err)
	}
	if s.terminal {
		err = s.withMaster(open)
		return file, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err = open(s.stdin)
	return file, err
}

func (s *stdio) closeInput() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stdin >= 0 {
		_ = unix.Close(s.stdin)
		s.stdin = -1
	}
}

// drain moves what the run has written so far to its logs.
func (s *stdio) drain() {
	for _, o := range s.outputs {
		o.drain()
	}
}

// finish is called when the first process has exited, and again when the tree is empty.
func (s *stdio) finish(bool) {
	s.drain() // first: on macOS, closing the slave discards what is unread
	s.closeInput()
}

func (s *stdio) close() {
	s.finish(true)
	for _, o := range s.outputs {
		o.close()
	}
}

// ioctlInt reads a C int, and returns 0 on failure.
func ioctlInt(fd int, request uint) int {
	value, err := unix.IoctlGetInt(fd, request)
	if err != nil {
		return 0
	}
	return int(int32(value))
}
