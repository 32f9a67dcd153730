package proto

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
	OpHello    = "hello"
	OpUp       = "up"
	OpSpawn    = "spawn"
	OpStop     = "stop"
	OpSignal   = "signal"
	OpInput    = "input"
	OpResize   = "resize"
	OpProbe    = "probe"
	OpMembers  = "members"
	OpUsage    = "usage"
	OpLower    = "lower"
	OpHold     = "hold"
	OpUnhold   = "unhold"
	OpStrays   = "strays"
	OpWatch    = "watch"
	OpNote     = "note"
	OpShrink   = "shrink"
	OpRelease  = "release"
	OpRenew    = "renew"
	OpShutdown = "shutdown"
)

// Request goes from the daemon to the keeper. One with no ID gets no reply.
type Request struct {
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

// Reply goes from the keeper to the daemon: an answer, or with no ID, notices or runs.
type Reply struct {
	ID      uint64                `json:",omitempty"`
	Error   *Error                `json:",omitempty"`
	Hello   Hello                 `json:",omitzero"`
	Runs    []RunInfo             `json:",omitempty"` // sent ahead of Hello, in as many frames as it takes
	Started Started               `json:",omitzero"`
	Stopped Stopped               `json:",omitzero"`
	Typed   Typed                 `json:",omitzero"`
	Probes  map[string]Probe      `json:",omitempty"`
	Members map[string][]int      `json:",omitempty"`
	Usage   map[string]tree.Usage `json:",omitempty"`
	Strays  []int                 `json:",omitempty"`
	Notices []Notice              `json:",omitempty"`
}

// Wire carries frames. A frame is a length and then parts, each with a length
// of its own: first a JSON message, then any raw bytes that belong to it.
type Wire struct {
	conn    *quickio.Conn
	in      *bufio.Reader
	sending sync.Mutex
}

// NewWire takes over conn.
func NewWire(conn io.ReadWriteCloser) *Wire {
	quick := quickio.Wrap(conn)
	return &Wire{conn: quick, in: bufio.NewReaderSize(quick, 16<<10)}
}

// Close closes the connection.
func (w *Wire) Close() error { return w.conn.Close() }

// Send writes one frame.
func (w *Wire) Send(message any, parts ...[]byte) error {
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

// TrySend sends a message if that takes no waiting, and reports whether it did.
func (w *Wire) TrySend(message any) bool {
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

// ErrBadFrame is the error of a frame that breaks the format.
var ErrBadFrame = errors.New("a damaged frame on the keeper's link")

// Receive reads one frame into message, and returns its raw parts.
func (w *Wire) Receive(message any) ([][]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(w.in, length[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > maxFrame {
		return nil, ErrBadFrame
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
			return nil, ErrBadFrame
		}
		parts, frame = append(parts, frame[:size:size]), frame[size:]
	}
	if len(frame) > 0 || len(parts) == 0 {
		return nil, ErrBadFrame
	}
	return parts[1:], json.Unmarshal(parts[0], message)
}

// Payload returns the bytes of a message that has one raw part.
func Payload(parts [][]byte) []byte {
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

// SetParts is the inverse of parts.
func (s *Spec) SetParts(parts [][]byte, args int) error {
	if args < 0 || args > len(parts)-3 {
		return ErrBadFrame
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
