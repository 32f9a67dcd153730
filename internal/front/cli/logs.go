package cli

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func logsCommand(a *app) *cobra.Command {
	var request api.LogsRequest
	var raw bool
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Print a process's output",
		Long: `Print all of a process's output that is retained, as whole lines with escape
codes removed and secrets masked. Reading takes nothing from what an agent has
yet to read. With --json, each line is {"text": …}, and a gap is {"lost": BYTES}.`,
		Example: `  tend logs web --tail 20 -f
  tend logs tests --grep 'FAIL|panic'
  tend logs build --raw >build.log`,
		Args: cobra.MatchAll(arguments("NAME"), func(*cobra.Command, []string) error {
			if raw && request.Grep != "" {
				return errors.New("--grep works on text, not with --raw; pipe --raw to grep instead")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on until the process has ended")
	cmd.Flags().VarP(optional(&request.Tail, wholeNumber(math.MaxInt32)), "tail", "n", "begin with the last `N` lines")
	cmd.Flags().StringVar(&request.Grep, "grep", "", "print only the lines that match `RE`")
	cmd.Flags().BoolVar(&raw, "raw", false, "print the exact bytes, with escape codes and secrets")
	return a.onProcess(cmd, func(ctx context.Context, c *tend.Client, name string) error {
		request.Name, request.Format = name, api.LogText
		if raw {
			request.Format = api.LogRaw
		}
		return a.showLogs(ctx, c, request)
	})
}

// showLogs prints a log until its stream ends.
func (a *app) showLogs(ctx context.Context, c *tend.Client, request api.LogsRequest) error {
	for chunk, err := range c.Logs(ctx, request) {
		if err != nil {
			return err
		}
		if a.json {
			err = a.printChunkJSON(chunk, request.Format)
		} else {
			a.noteLost(chunk)
			_, err = a.stdout.Write(chunk.Data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) noteLost(chunk api.Chunk) {
	if chunk.Lost > 0 {
		a.notef("%d bytes of output are no longer in the log", chunk.Lost)
	}
}

func (a *app) printChunkJSON(chunk api.Chunk, format api.LogFormat) error {
	if chunk.Lost > 0 {
		if err := a.printJSONLine(map[string]int64{"lost": chunk.Lost}); err != nil {
			return err
		}
	}
	if format == api.LogRaw && len(chunk.Data) > 0 {
		return a.printJSONLine(map[string][]byte{"base64": chunk.Data})
	}
	for line := range strings.Lines(string(chunk.Data)) {
		if err := a.printJSONLine(map[string]string{"text": strings.TrimSuffix(line, "\n")}); err != nil {
			return err
		}
	}
	return nil
}
