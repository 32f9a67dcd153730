// Package top is the live terminal view of "tend top". It shows what is fed to it, of one host or several.
package top

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// Options holds what the view takes from the CLI, so that both say the same of a process.
type Options struct {
	In, Out *os.File
	Color   bool
	// State gives a process's state in a few words, with the parameter of an SGR code for them.
	State func(api.Process) (text, style string)
	// Age says how long it has run or waited.
	Age func(api.Process) string
	// Attach returns the command that joins a process's terminal.
	Attach func(host, id string) *exec.Cmd
}

// View is the screen. Its methods may be called from any goroutine.
type View struct{ program *tea.Program }

// New returns a view that lasts until ctx ends or the person quits.
func New(ctx context.Context, options Options) *View {
	const framesPerSecond = 20
	v := &View{}
	v.program = tea.NewProgram(newModel(ctx, options, func(msg tea.Msg) { v.program.Send(msg) }),
		tea.WithContext(ctx), tea.WithInput(options.In), tea.WithOutput(options.Out), tea.WithFPS(framesPerSecond))
	return v
}

// Run takes over the terminal, and gives it back before it returns.
func (v *View) Run() error {
	_, err := v.program.Run()
	if errors.Is(err, context.Canceled) || errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// Feed shows a host's processes and budget until ctx ends or the host's stream does,
// and then takes them off the screen. The name is empty if there is only one host.
func (v *View) Feed(ctx context.Context, name string, client *tend.Client) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h := &host{name: name, client: client}
	defer v.program.Send(hostLeft{h})
	polling := false
	for change, err := range client.Watch(ctx, api.WatchRequest{ListRequest: api.ListRequest{Everywhere: true}, Usage: true}) {
		if err != nil {
			return err
		}
		if v.program.Send(hostChanged{h, change}); !polling {
			polling = true
			go v.pollBudget(ctx, h)
		}
	}
	return nil
}

func (v *View) pollBudget(ctx context.Context, h *host) {
	for ticks := time.Tick(time.Second); ; {
		// An older daemon has no budget, and any other failure ends the watch too.
		if budget, err := (tend.Budget{Client: h.client}).Status(ctx); err == nil {
			v.program.Send(budgetChanged{h, budget})
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// Note shows a line about a host that can't be shown, until the next note or feed of that host. An empty text clears it.
func (v *View) Note(host, text string) { v.program.Send(hostNote{host, text}) }

// The messages that reach the model.
type (
	hostChanged struct {
		host   *host
		change api.Change
	}
	budgetChanged struct {
		host   *host
		budget api.Budget
	}
	hostLeft struct{ host *host }
	hostNote struct{ host, text string }
	// answer is what came of a key.
	answer string
)
