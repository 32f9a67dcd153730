package keeper

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

const (
	// daemonLogLimit is the size at which daemon.log becomes daemon.log.1.
	daemonLogLimit = 1 << 20
	// lastWords is how much of a daemon's stderr can become its error.
	lastWords = 2 << 10
)

// daemonLog is daemon.log: the daemon's stderr and the keeper's own few messages.
// It ignores errors, having nowhere to report them.
type daemonLog struct {
	path string
	echo bool // to stderr too

	mu   sync.Mutex
	file *os.File
	size int64
}

func openDaemonLog(path string, echo bool) *daemonLog {
	d := &daemonLog{path: path, echo: echo}
	d.open()
	return d
}

func (d *daemonLog) open() {
	d.file, _ = os.OpenFile(d.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	d.size, _ = d.file.Seek(0, io.SeekEnd)
	_ = debug.SetCrashOutput(d.file, debug.CrashOptions{})
}

func (d *daemonLog) reopen() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.file.Close()
	d.open()
}

func (d *daemonLog) write(p []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.size >= daemonLogLimit {
		// Windows renames no file that is open.
		_, _ = d.file.Close(), debug.SetCrashOutput(nil, debug.CrashOptions{})
		_ = os.Rename(d.path, d.path+".1")
		d.open()
	}
	n, _ := d.file.Write(p)
	d.size += int64(n)
	if d.echo {
		_, _ = os.Stderr.Write(p)
	}
}

func (d *daemonLog) printf(format string, args ...any) {
	d.write(fmt.Appendf(nil, "%s keeper: %s\n", time.Now().Format(time.RFC3339), fmt.Sprintf(format, args...)))
}

// record copies a daemon's stderr until it closes, and returns the error that
// the daemon ended with: its last lines, from the one that begins "tend: ".
func (d *daemonLog) record(stderr io.ReadCloser) string {
	defer stderr.Close()
	var tail []byte
	for buf := make([]byte, 4<<10); ; {
		n, err := stderr.Read(buf)
		if err != nil {
			break
		}
		d.write(buf[:n])
		tail = append(tail, buf[:n]...)
		tail = tail[max(0, len(tail)-lastWords):]
	}
	const prefix = "\ntend: "
	text := "\n" + string(tail)
	if i := strings.LastIndex(text, prefix); i >= 0 {
		text = text[i+len(prefix):]
	}
	return strings.TrimSpace(text)
}
