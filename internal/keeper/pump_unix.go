//go:build unix

package keeper

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
)

const (
	// maxDrain is more than a pipe or terminal holds. It ends a drain that a leftover keeps feeding.
	maxDrain = 2 << 20
	// busyMove is the size of a move that shows a pipe to be worth enlarging.
	busyMove = 32 << 10
	// widePipe is the size of an enlarged pipe.
	widePipe = 1 << 20
	// widePipes is how many pipes are enlarged at a time. Past a limit on pipe
	// memory, every new pipe of this user would be tiny.
	widePipes = 8
)

// pump moves all runs' output to their logs, on one goroutine.
type pump struct {
	poller  *poller
	buffers sync.Pool
	relay   relay

	mu      sync.Mutex
	outputs map[int]*output
	wide    []*output // oldest first
}

// output is the reading end of a pipe, or a terminal's master side.
type output struct {
	pump   *pump
	log    *log
	stream logfile.Stream
	isPipe bool

	mu     sync.Mutex
	fd     int // -1 once closed
	wide   bool
	paused bool // out of the poller, for a reader's sake
}

type buffer [32 << 10]byte

func newPump() (*pump, error) {
	poller, err := newPoller()
	if err != nil {
		return nil, err
	}
	p := &pump{poller: poller, outputs: map[int]*output{}}
	if err := p.relay.open(); err != nil {
		return nil, err
	}
	p.buffers.New = func() any { return new(buffer) }
	go poller.run(func(fd int) {
		p.mu.Lock()
		o := p.outputs[fd]
		p.mu.Unlock()
		if o != nil {
			o.move() // once only, so that a flood doesn't starve the others
		}
	})
	return p, nil
}

// add takes over fd, even if it fails.
func (p *pump) add(fd int, to *log, stream logfile.Stream, isPipe bool) (*output, error) {
	o := &output{pump: p, log: to, stream: stream, isPipe: isPipe, fd: fd}
	p.mu.Lock()
	p.outputs[fd] = o
	p.mu.Unlock()
	err := unix.SetNonblock(fd, true)
	if err == nil {
		err = p.poller.add(fd)
	}
	if err != nil {
		o.close()
	}
	return o, err
}

// move takes one helping of output to the log, and returns its size.
func (o *output) move() (n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.fd < 0 {
		return 0
	}
	if moved := o.log.heldBack(); moved != nil {
		o.pause(moved)
		return 0
	}
	var err error
	o.log.use(func(w *logfile.Writer) {
		if o.isPipe {
			n = o.splice(w)
		}
		if n == 0 {
			n, err = o.copy(w)
		}
	})
	switch {
	case errors.Is(err, unix.EAGAIN):
	case n == 0: // end of file, which a terminal reports as EIO
		o.closeLocked()
	case n >= busyMove && o.isPipe && !o.wide:
		o.widen()
	}
	return n
}

// pause leaves the output unread until resume is closed. The command waits once its pipe is full.
func (o *output) pause(resume <-chan struct{}) {
	if o.paused {
		return
	}
	o.paused = true
	o.pump.poller.remove(o.fd)
	go func() {
		<-resume
		_ = o.with(func(fd int) error {
			o.paused = false
			return o.pump.poller.add(fd)
		})
	}()
}

func (o *output) copy(w *logfile.Writer) (int, error) {
	buf := o.pump.buffers.Get().(*buffer)
	defer o.pump.buffers.Put(buf)
	for {
		n, err := unix.Read(o.fd, buf[:])
		if err == nil {
			w.Write(o.stream, buf[:n])
		}
		if !errors.Is(err, unix.EINTR) {
			return max(n, 0), err
		}
	}
}

// widen enlarges a busy pipe, at the cost of the one that was enlarged longest ago.
func (o *output) widen() {
	o.wide = true
	setPipeSize(o.fd, widePipe)
	p := o.pump
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wide = append(p.wide, o); len(p.wide) > widePipes {
		go p.wide[0].narrow()
		p.wide = p.wide[1:]
	}
}

func (o *output) narrow() {
	_ = o.with(func(fd int) error {
		o.wide = false
		setPipeSize(fd, 64<<10)
		return nil
	})
}

func (o *output) drain() {
	for moved := 0; moved < maxDrain; {
		n := o.move()
		if n == 0 {
			return
		}
		moved += n
	}
}

// with calls f with the descriptor, which stays open meanwhile.
func (o *output) with(f func(fd int) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.fd < 0 {
		return proto.ErrInputClosed
	}
	return f(o.fd)
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.fd >= 0 {
		o.closeLocked()
	}
}

func (o *output) closeLocked() {
	// Closing is not enough while a child between fork and exec shares the descriptor.
	o.pump.poller.remove(o.fd)
	o.pump.mu.Lock()
	delete(o.pump.outputs, o.fd)
	o.pump.mu.Unlock()
	_ = unix.Close(o.fd)
	o.fd = -1
}
