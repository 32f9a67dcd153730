package keeper

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/tend/tend/internal/home"
)

// exits keeps unreleased exits on disk, for when the keeper and the daemon die
// together. The file has a RunInfo a line; one with no Exit releases its run.
// Errors are ignored: on a full disk, memory still has the exits.
type exits struct {
	path string

	mu      sync.Mutex
	file    *os.File
	held    map[string][]byte
	written int // lines in the file
}

// SavedExits returns the unreleased exits that a keeper left on disk. A daemon
// whose keeper has died reads them before it calls any run lost.
func SavedExits(dir home.Dir) []RunInfo {
	text, _ := os.ReadFile(dir.Exits())
	return parseExits(text)
}

func parseExits(text []byte) []RunInfo {
	held := map[string]RunInfo{}
	for line := range bytes.Lines(text) {
		var info RunInfo
		switch {
		case json.Unmarshal(line, &info) != nil: // cut short by a full disk or a power cut
		case info.Exit == nil:
			delete(held, info.Run)
		default:
			held[info.Run] = info
		}
	}
	return slices.SortedFunc(maps.Values(held), func(a, b RunInfo) int { return a.Exit.Time.Compare(b.Exit.Time) })
}

func openExits(path string, saved []RunInfo) *exits {
	e := &exits{path: path, held: map[string][]byte{}}
	for _, info := range saved {
		e.held[info.Run] = exitLine(info)
	}
	e.open()
	return e
}

func (e *exits) open() {
	e.file, _ = os.OpenFile(e.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// exitLine begins with a newline, which ends any line that was cut short.
func exitLine(record any) []byte {
	text, _ := json.Marshal(record)
	return append([]byte{'\n'}, text...)
}

func (e *exits) save(info RunInfo) {
	line := exitLine(info)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held[info.Run] = line
	e.append(line)
}

func (e *exits) append(line []byte) {
	_, _ = e.file.Write(line)
	e.written++
}

func (e *exits) forget(run string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.held, run)
	if len(e.held) == 0 && os.Truncate(e.path, 0) == nil {
		e.written = 0
		return
	}
	e.append(exitLine(struct{ Run string }{run}))
	if e.written > 4*len(e.held)+256 {
		e.compact()
	}
}

func (e *exits) compact() {
	draft := e.path + ".new"
	if os.WriteFile(draft, slices.Concat(slices.Collect(maps.Values(e.held))...), 0o600) == nil {
		_ = e.file.Close()
		_ = os.Rename(draft, e.path)
		e.open()
	}
	e.written = len(e.held)
}
