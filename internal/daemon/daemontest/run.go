package daemontest

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// Run is a played run. The commands "true" and "false" exit at once; any other lasts until it is ended.
type Run struct {
	proto.RunInfo
	Spec proto.Spec

	// Memory, CPU and Activity are what its tree is found to use and do.
	Memory   int64
	CPU      time.Duration
	Activity tree.Activity
	// HidesSockets makes a search of its tree find none.
	HidesSockets bool
	// IgnoresTerm makes a stop take its whole grace time, and StopError makes one fail.
	IgnoresTerm bool
	StopError   error

	// Input is all that has been written to it.
	Input    string
	Released bool
}

// newest must be called with w.mu held.
func (w *World) newest(p api.Process) *Run {
	for _, run := range slices.Backward(w.order) {
		if strings.HasPrefix(run.Run, p.ID+".") && len(run.Meta) > 0 {
			return run
		}
	}
	w.T.Fatalf("%q has had no run", p.Name)
	return nil
}

// RunOf returns a copy of a process's newest run.
func (w *World) RunOf(p api.Process) (run Run) {
	w.locked(func() { run = *w.newest(p) })
	return run
}

// Play changes how a process's newest run behaves.
func (w *World) Play(p api.Process, change func(*Run)) { w.locked(func() { change(w.newest(p)) }) }

// Spawned returns the command of every run so far.
func (w *World) Spawned() (commands []string) {
	w.locked(func() {
		for _, run := range w.order {
			commands = append(commands, run.Spec.Command)
		}
	})
	return commands
}

// Print adds to a process's log.
func (w *World) Print(p api.Process, text string) { w.write(p.LogPath, text) }

// PrintStdout adds to the separate stdout of a process that has one.
func (w *World) PrintStdout(p api.Process, text string) { w.write(w.RunOf(p).Spec.StdoutLog, text) }

func (w *World) write(log, text string) {
	file, err := os.OpenFile(log, os.O_APPEND|os.O_WRONLY|os.O_CREATE, 0o600)
	w.Must(err)
	_, err = file.WriteString(text)
	w.Must(cmp.Or(err, file.Close(), os.Chtimes(log, time.Now(), time.Now())))
	w.locked(func() { w.answerWatch(log) })
	synctest.Wait()
}

// Exit ends the first process of a process's newest run, and leaves the given pids behind.
func (w *World) Exit(p api.Process, code int, leftovers ...int) {
	w.locked(func() { w.end(w.newest(p), proto.Exit{Code: &code}, leftovers) })
	synctest.Wait()
}

// end must be called with w.mu held.
func (w *World) end(run *Run, exit proto.Exit, leftovers []int) {
	exit.Time, exit.LogEnd, exit.StdoutEnd = time.Now(), output.End(run.Spec.Log), output.End(run.Spec.StdoutLog)
	exit.Usage = tree.Usage{CPU: run.CPU, PeakMemory: run.Memory}
	run.Exit, run.Leftovers = &exit, leftovers
	w.notify(proto.Notice{Kind: proto.Exited, Run: run.Run, Exit: run.Exit, Leftovers: leftovers})
}

func (run *Run) pids() []int {
	if run.Exit != nil {
		return run.Leftovers
	}
	return []int{run.PID}
}
