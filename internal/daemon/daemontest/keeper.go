package daemontest

import (
	"context"
	"os"
	"time"

	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
)

// firstPID is above any real pid.
const firstPID = 1 << 30

// keeper is one daemon's link to the played keeper. Once that daemon is dead, it starts and stops nothing.
type keeper struct {
	*World
	daemonLife context.Context
}

// notify must be called with w.mu held.
func (w *World) notify(n proto.Notice) {
	if w.daemon != nil {
		go w.daemon.Notice(n)
	}
}

// answerWatch must be called with w.mu held.
func (w *World) answerWatch(log string) {
	if offset, armed := w.watches[log]; armed && output.End(log) > offset {
		delete(w.watches, log)
		w.notify(proto.Notice{Kind: proto.Output, Log: log, End: output.End(log)})
	}
}

func (*keeper) Hello() proto.Hello { return proto.Hello{Life: "life", Features: proto.Features()} }

func (k *keeper) Recover() (held []proto.RunInfo) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, run := range k.order {
		if !run.Released {
			held = append(held, run.RunInfo)
		}
	}
	return held
}

func (k *keeper) Spawn(spec proto.Spec) (proto.Started, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.daemonLife.Err() != nil {
		return proto.Started{}, proto.ErrGone
	}
	if k.runs[spec.Run] == nil {
		file, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return proto.Started{}, err
		}
		file.Close()
		started := proto.Started{PID: firstPID + len(k.order), Time: time.Now(), LogStart: output.End(spec.Log), StdoutStart: output.End(spec.StdoutLog)}
		run := &Run{Spec: spec, RunInfo: proto.RunInfo{Started: started, Run: spec.Run, Mark: spec.Mark, Meta: spec.Meta}}
		k.runs[spec.Run], k.order = run, append(k.order, run)
		if code, atOnce := map[string]int{"true": 0, "false": 1}[spec.Command]; atOnce {
			k.end(run, proto.Exit{Code: &code}, nil)
		}
	}
	return k.runs[spec.Run].Started, nil
}

func (k *keeper) Stop(id string, plan backend.StopPlan) (proto.Stopped, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	run, sig := k.runs[id], plan.Signal
	if run == nil || run.Released {
		return proto.Stopped{}, proto.ErrUnknownRun
	}
	if run.IgnoresTerm || plan.Grace == 0 {
		k.mu.Unlock()
		select {
		case <-time.After(plan.Grace):
		case <-k.daemonLife.Done():
		}
		k.mu.Lock()
		sig = tree.Kill
	}
	switch {
	case k.daemonLife.Err() != nil:
		return proto.Stopped{}, proto.ErrGone
	case run.StopError != nil:
		return proto.Stopped{}, run.StopError
	case run.Exit == nil:
		k.end(run, proto.Exit{Signal: sig}, nil)
	case len(run.Leftovers) == 0:
		sig = ""
	}
	run.Leftovers = nil
	return proto.Stopped{Signal: sig, Exit: run.Exit}, nil
}

func (k *keeper) Inspect(_ backend.Want, ids ...string) (map[string]backend.Facts, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	all := map[string]backend.Facts{}
	for _, id := range ids {
		run := k.runs[id]
		if run == nil || len(run.pids()) == 0 {
			continue
		}
		facts := backend.Facts{PIDs: run.pids(), Memory: run.Memory, CPU: run.CPU, Activity: proto.Probe{Activity: run.Activity},
			Members: []tree.Process{{PID: run.pids()[0], Command: run.Spec.Command, RSS: run.Memory, CPU: run.CPU}}}
		for l, owner := range k.listeners {
			if owner == run && !run.HidesSockets {
				facts.Sockets = append(facts.Sockets, l.ID)
			}
		}
		all[id] = facts
	}
	return all, nil
}

func (k *keeper) Input(id, _ string, data []byte, _ bool) (proto.Typed, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	run := k.runs[id]
	run.Input += string(data)
	return proto.Typed{LogEnd: output.End(run.Spec.Log)}, nil
}

func (k *keeper) Watch(log string, offset int64) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if earlier, armed := k.watches[log]; !armed || offset < earlier {
		k.watches[log] = offset
	}
	k.answerWatch(log)
	return nil
}

func (k *keeper) Release(id string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if run := k.runs[id]; k.daemonLife.Err() == nil && run != nil && run.Exit != nil {
		run.Released = true
	}
	return nil
}

func (k *keeper) LowerPriority(id string) error {
	k.locked(func() { k.runs[id].Spec.LowPriority = true })
	return nil
}

func (*keeper) Shrink(log string, size int64) error { return logfile.Shrink(log, size) }

func (*keeper) Signal(string, tree.Signal) error { return nil }
func (*keeper) Note(string, int64, []byte) error { return nil }
func (*keeper) Resize(string, proto.Size) error  { return nil }
func (*keeper) Require(proto.Feature) error      { return nil }
func (*keeper) Hold(string, int64) error         { return nil }
func (*keeper) Unhold(string) error              { return nil }
func (*keeper) Strays() []tree.Process           { return nil }
