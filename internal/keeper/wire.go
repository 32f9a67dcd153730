package keeper

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tend/tend/internal/sys/quickio"
	"github.com/tend/tend/internal/sys/tree"
)

// maxFrame is far above any real message. It keeps a damaged length from being allocated.
const maxFrame = 256 << 20

// The operations of a request.
const (
	opHello    = "hello"
	opUp       = "up"
	opSpawn    = "spawn"
	opStop     = "stop"
	opSignal   = "signal"
	opInput    = "input"
	opResize   = "resize"
	opProbe    = "probe"
	opMembers  = "members"
	opStrays   = "strays"
	opWatch    = "watch"
	opNote     = "note"
	opRelease  = "release"
	opRenew    = "renew"
	opShutdown = "shutdown"
)

// request goes from the daemon to the keeper. One with no ID gets no reply.
type request struct {
	ID      uint64 `json:",omitempty"`
	Op      string
	Run     string        `json:",omitempty"`
	Runs    []string      `json:",omitempty"`
	Spec    *Spec         `json:",omitempty"`
	Args    int           `json:",omitempty"` // how many of a spawn's parts are its Argv
	Signal  tree.Signal   `json:",omitempty"`
	Grace   time.Duration `json:",omitempty"`
	Spare   []string      `json:",omitempty"`
	InputID string        `json:",omitempty"`
	EOF     bool          `json:",omitempty"`
	Size    Size          `json:",omitzero"`
	Log     string        `json:",omitempty"`
	Limit   int64         `json:",omitempty"`
	Offset  int64         `json:",omitempty"`
}

// reply goes from the keeper to the daemon: an answer, or with no ID, notices or runs.
type reply struct {
	ID      uint64           `json:",omitempty"`
	Error   *Error           `json:",omitempty"`
	Hello   Hello            `json:",omitzero"`
	Runs    []RunInfo        `json:",omitempty"` // sent ahead of Hello, in as many frames as it takes
	Started Started          `json:",omitzero"`
	Stopped Stopped          `json:",omitzero"`
	Typed   Typed            `json:",omitzero"`
	Probes  map[string]Probe `json:",omitempty"`
	Members map[string][]int `json:",omitempty"`
	Strays  []int            `json:",omitempty"`
	Notices []Notice         `json:",omitempty"`
}

// wire carries frames. A frame is a length and then parts, each with a length
// of its own: first a JSON message, then any raw bytes that belong to it.
type wire struct {
	conn    *quickio.Conn
	in      *bufio.Reader
	sending sync.Mutex
}

func newWire(conn io.ReadWriteCloser) *wire {
	quick := quickio.Wrap(conn)
	return &wire{conn: quick, in: bufio.NewReaderSize(quick, 16<<10)}
}

func (w *wire) send(message any, parts ...[]byte) error {
	frame, err := encodeFrame(message, parts...)
	if err != nil {
		return err
	}
	w.sending.Lock()
	defer w.sending.Unlock()
	if _, err := w.conn.Write(frame); err != nil {
		return ErrGone
	}
	return nil
}

// trySend sends a message if that takes no waiting, and reports whether it did.
func (w *wire) trySend(message any) bool {
	frame, err := encodeFrame(message)
	if err != nil || !w.sending.TryLock() {
		return false
	}
	n := w.conn.TryWrite(frame)
	if n == 0 || n == len(frame) {
		w.sending.Unlock()
		return n > 0
	}
	go func() {
		defer w.sending.Unlock()
		_, _ = w.conn.Write(frame[n:])
	}()
	return true
}

func encodeFrame(message any, parts ...[]byte) ([]byte, error) {
	head, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	size := 4 + len(head)
	for _, part := range parts {
		size += 4 + len(part)
	}
	if size > maxFrame {
		return nil, fmt.Errorf("a message of %d bytes is too large for the keeper", size)
	}
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, 4+size), uint32(size))
	frame = appendPart(frame, head)
	for _, part := range parts {
		frame = appendPart(frame, part)
	}
	return frame, nil
}

func appendPart(frame, part []byte) []byte {
	return append(binary.BigEndian.AppendUint32(frame, uint32(len(part))), part...)
}

var errBadFrame = errors.New("a damaged frame on the keeper's link")

func (w *wire) receive(message any) ([][]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(w.in, length[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > maxFrame {
		return nil, errBadFrame
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(w.in, frame); err != nil {
		return nil, err
	}
	return decodeFrame(frame, message)
}

func decodeFrame(frame []byte, message any) ([][]byte, error) {
	var parts [][]byte
	for len(frame) >= 4 {
		size := binary.BigEndian.Uint32(frame)
		if frame = frame[4:]; uint64(size) > uint64(len(frame)) {
			return nil, errBadFrame
		}
		parts, frame = append(parts, frame[:size:size]), frame[size:]
	}
	if len(frame) > 0 || len(parts) == 0 {
		return nil, errBadFrame
	}
	return parts[1:], json.Unmarshal(parts[0], message)
}

// payload returns the bytes of a message that has one raw part.
func payload(parts [][]byte) []byte {
	if len(parts) == 0 {
		return nil
	}
	return parts[0]
}

// parts lists the fields that JSON doesn't carry.
func (s *Spec) parts() [][]byte {
	parts := append(make([][]byte, 0, 3+len(s.Argv)+len(s.Env)), s.Meta, []byte(s.Command), []byte(s.Dir))
	for _, list := range [][]string{s.Argv, s.Env} {
		for _, text := range list {
			parts = append(parts, []byte(text))
		}
	}
	return parts
}

// setParts is the inverse of parts.
func (s *Spec) setParts(parts [][]byte, args int) error {
	if args < 0 || args > len(parts)-3 {
		return errBadFrame
	}
	texts := make([]string, len(parts)-1)
	for i, part := range parts[1:] {
		texts[i] = string(part)
	}
	// Meta outlives the frame, and must not keep all of it in memory.
	s.Meta = append([]byte(nil), parts[0]...)
	s.Command, s.Dir, s.Argv, s.Env = texts[0], texts[1], texts[2:2+args], texts[2+args:]
	return nil
}
