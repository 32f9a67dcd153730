package keeper

import (
	"bytes"
	"os"
	"sync"

	"github.com/tend/tend/internal/keeper/proto"
)

// maxBlank is how much of the file may be blanked lines before it is rewritten.
const maxBlank = 1 << 20

// exits keeps unreleased exits on disk, for when the keeper and the daemon die
// together. The file has a RunInfo a line. A release blanks its line, since Meta
// may hold secrets. Errors are ignored: on a full disk, memory still has the exits.
type exits struct {
	path string

	mu          sync.Mutex
	file        *os.File
	held        map[string]*exitLine
	size, blank int64
}

type exitLine struct {
	text   []byte
	offset int64
}

func openExits(path string, saved []proto.RunInfo) *exits {
	e := &exits{path: path, held: map[string]*exitLine{}}
	for _, info := range saved {
		e.held[info.Run] = &exitLine{text: proto.ExitLine(info)}
	}
	e.rewrite()
	return e
}

func (e *exits) save(info proto.RunInfo) {
	line := &exitLine{text: proto.ExitLine(info)}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held[info.Run] = line
	e.append(line)
}

func (e *exits) append(line *exitLine) {
	line.offset = e.size
	e.size += int64(len(line.text))
	_, _ = e.file.WriteAt(line.text, line.offset)
}

func (e *exits) forget(run string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	line := e.held[run]
	if line == nil {
		return
	}
	delete(e.held, run)
	_, _ = e.file.WriteAt(bytes.Repeat([]byte{' '}, len(line.text)-1), line.offset+1)
	if e.blank += int64(len(line.text)); len(e.held) == 0 {
		e.size, e.blank = 0, 0 // reuse the space, which a full disk would not give back
	} else if e.blank > max(maxBlank, e.size/2) {
		e.rewriteLocked()
	}
}

func (e *exits) rewrite() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.rewriteLocked()
}

func (e *exits) rewriteLocked() {
	const flags = os.O_WRONLY | os.O_CREATE
	_ = e.file.Close()
	e.size, e.blank = 0, 0
	draft := e.path + ".new"
	e.file, _ = os.OpenFile(draft, flags|os.O_TRUNC, 0o600)
	for _, line := range e.held {
		e.append(line)
	}
	_ = e.file.Close() // Windows renames no file that is open
	_ = os.Rename(draft, e.path)
	e.file, _ = os.OpenFile(e.path, flags, 0o600)
}
