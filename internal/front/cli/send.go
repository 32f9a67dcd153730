package cli

import (
	"context"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func sendCommand(a *app) *cobra.Command {
	request := api.InputRequest{Wait: api.Duration(5 * time.Second)}
	var noEnter bool
	cmd := &cobra.Command{
		Use:   "send NAME [TEXT]",
		Short: "Type a line into a process, and print its answer",
		Long: `Type TEXT and Enter into a process, and print what it answers, as soon as it
prompts again or falls quiet. With --key, those keys follow TEXT in place of Enter.

Type a password through tend attach instead: here it would be in your shell's history.`,
		Example: `  tend send repl 'print(6 * 7)'
  tend send setup --key Down --key Enter
  tend send web --key C-c
  tend send sort --eof`,
		Args: cobra.MatchAll(arguments("NAME", "[TEXT]"), func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 2 && !utf8.ValidString(args[1]):
				return errors.New("TEXT is not UTF-8")
			case len(args) == 2:
				request.Text = &args[1]
			case len(request.Keys) == 0 && !request.EOF:
				return errors.New("say what to send: TEXT, --key or --eof")
			}
			return nil
		}),
	}
	cmd.Flags().StringArrayVarP(&request.Keys, "key", "k", nil, "press `KEY`, such as Enter, Tab, Up or C-c; may be repeated")
	cmd.Flags().BoolVar(&noEnter, "no-enter", false, "press nothing after TEXT")
	cmd.Flags().BoolVar(&request.EOF, "eof", false, "then end its input")
	cmd.Flags().Var(durationFlag(&request.Wait), "wait", "wait up to `DURATION` for the answer; 0 returns at once")
	return a.onProcess(cmd, func(ctx context.Context, c *tend.Client, name string) error {
		request.Name = name
		if noEnter {
			request.Keys = orEmpty(request.Keys)
		}
		result, err := c.Input(ctx, request)
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(result)
		}
		printOutput(a.stdout, result.Output)
		a.notes(result.Notes)
		if result.Process.State.Ended() {
			a.notef("%s", describe(result.Process))
		}
		return nil
	})
}
