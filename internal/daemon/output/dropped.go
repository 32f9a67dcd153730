package output

import (
	"bytes"
	"cmp"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// drops holds what the disk refused of a run's output. The log can't: it has no room to say so.
type drops struct {
	Dropped *api.DroppedOutput `json:"dropped,omitempty"`
}

const droppedOutput registry.RunSlot[drops] = "dropped_output"

func observeDrops(r *registry.Registry) {
	r.AddObserver(registry.Observer{
		Exiting: recordDrops,
		Describe: func(v *registry.View, p *registry.Process, _ string, out *api.Process) {
			if out.DroppedOutput = droppedOutput.Of(v, p).Dropped; out.DroppedOutput == nil && p.Run != nil {
				if cause := p.Run.DropCause(v); cause != "" {
					out.DroppedOutput = &api.DroppedOutput{Cause: cause}
				}
			}
		},
	})
}

func recordDrops(run *registry.Run, _ *lifecycle.Exited) {
	exit := run.Ended()
	if exit.Dropped == 0 {
		return
	}
	dropped := &api.DroppedOutput{
		Bytes: exit.Dropped, Cause: cmp.Or(exit.DropCause, "probably it is full"), // an older keeper gives no cause
		LastLine: lastWholeLine(exit.DropTail, run.Secrets()),
	}
	run.Registry.View(func(v *registry.View) { // the exit that follows stores it
		if run.Current(v) {
			droppedOutput.Of(v, run.Process).Dropped = dropped
		}
	})
}

// lastWholeLine skips the tail's first line, which may begin inside a secret and so escape its mask.
func lastWholeLine(tail []byte, secrets *digest.Secrets) string {
	log := digest.Log{Source: inMemory(tail), Secrets: secrets, End: int64(len(tail)), Final: true}
	first := bytes.IndexByte(tail, '\n')
	if first < 0 {
		return ""
	}
	return log.LastWords(int64(first+1), events.MaxLineBytes)
}

// inMemory is a [digest.Source].
type inMemory []byte

func (m inMemory) Read(p []byte, off int64) (n int, at int64, err error) {
	return copy(p, m[min(off, int64(len(m))):]), off, nil
}
