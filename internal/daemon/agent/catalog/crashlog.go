package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"github.com/tend/tend/api"
)

func (f Files) crashLog() string { return filepath.Join(f.Dir, "crash-log.json") }

func (f Files) readCrashLog() (*document, error) {
	d, err := readDocument(f.crashLog())
	if errors.Is(err, fs.ErrNotExist) {
		return parseDocument(f.crashLog(), []byte("[]"))
	}
	if err == nil && d.root().kind() != '[' {
		d.root().faultf("the file must be a list")
		err = d.takeFault()
	}
	return d, err
}

// ReadCrashes returns the crash log, oldest first.
func (f Files) ReadCrashes() ([]api.Crash, error) {
	d, err := f.readCrashLog()
	if err != nil {
		return nil, fmt.Errorf("%w (the next crash sets it aside and begins a new log)", err)
	}
	return crashesOf(d), nil
}

// crashesOf passes over what it cannot read, since one odd entry should not hide the history.
func crashesOf(d *document) []api.Crash {
	crashes := []api.Crash{}
	for _, n := range d.root().elements() {
		crash := api.Crash{AgentID: n.field("agentId").word(), Timestamp: timeOf(n.field("timestamp"))}
		if code, err := strconv.Atoi(n.field("exitCode").word()); err == nil {
			crash.ExitCode = &code
		}
		if signal := n.field("signal").word(); signal != "" {
			crash.Signal = &signal
		}
		if crash.AgentID != "" {
			crashes = append(crashes, crash)
		}
	}
	return crashes
}

// timeOf reads milliseconds since 1970, or the forms of ISO 8601 that name a zone. Anything else is the zero time.
func timeOf(n node) time.Time {
	if n.kind() == '0' {
		return time.UnixMilli(min(max(0, n.number()), 1<<47)).UTC()
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, strings.Replace(n.word(), " ", "T", 1)); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}

// AddCrash appends to the crash log, and keeps its last keep entries. A log that
// cannot be read is renamed, so that it neither blocks new entries nor is lost.
func (f Files) AddCrash(crash api.Crash, keep int) error {
	d, err := f.readCrashLog()
	if err != nil {
		if err := os.Rename(f.crashLog(), fmt.Sprintf("%s.corrupt-%d", f.crashLog(), crash.Timestamp.UnixMilli())); err != nil {
			return err
		}
		if d, err = f.readCrashLog(); err != nil {
			return err
		}
	}
	crash.Timestamp = crash.Timestamp.UTC().Truncate(time.Millisecond)
	d.root().push(crash)
	list := d.tree.Value.(*hujson.Array)
	list.Elements = list.Elements[max(0, len(list.Elements)-max(keep, 0)):]
	return d.write()
}
