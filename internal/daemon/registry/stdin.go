package registry

import (
	"fmt"

	"github.com/tend/tend/internal/daemon/backend"
)

// Send queues one whole message for the run's stdin. It doesn't wait for it to be
// read, and fails with [api.Limit] if too much is unread.
func (run *Run) Send(message []byte) error { return run.input(message, false) }

// CloseStdin ends the run's input, after what is queued.
func (run *Run) CloseStdin() error { return run.input(nil, true) }

func (run *Run) input(data []byte, eof bool) error {
	if _, err := run.Registry.Keeper.Input(run.id, "", data, eof); err != nil {
		return backend.Explain(fmt.Sprintf("cannot write to %q", run.Process.Name), err)
	}
	return nil
}

// Note adds text of tend's own to the run's log, which only the keeper writes.
func (run *Run) Note(text string) error {
	return run.Registry.Keeper.Note(run.Process.Log, run.Registry.logLimit(run.Process), []byte(text))
}
