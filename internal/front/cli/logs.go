package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/digest"
)

func logsCommand(a *app) *cobra.Command {
	var request api.MergedLogsRequest
	var raw, timestamps bool
	cmd := &cobra.Command{
		Use:   "logs [NAME...]",
		Short: "Print the output of processes",
		Long: `Print all of a process's output that is retained, as whole lines with escape
codes removed and secrets masked. Reading takes nothing from what an agent has
yet to read. With --json, each line is {"text": …}, and a gap is {"lost": BYTES}.

With several names, or none for all of the workspace's, the lines are merged in
the order of their writing, each after its process's name. Then, and with --since
or --timestamps, --json also gives each line's "name", "process" and "time".`,
		Example: `  tend logs web --tail 20 -f
  tend logs api worker --since 1m --timestamps
  tend logs tests --grep 'FAIL|panic'
  tend logs build --raw >build.log`,
		Args: cobra.MatchAll(arguments("[NAME...]"), func(_ *cobra.Command, names []string) error {
			switch {
			case raw && request.Grep != "":
				return errors.New("--grep works on text, not with --raw; pipe --raw to grep instead")
			case raw && (len(names) != 1 || timestamps || request.Since > 0):
				return errors.New("--raw prints the bytes of one process; give one NAME, and neither --since nor --timestamps")
			case a.everywhere && len(names) == 0:
				return errors.New("--everywhere needs a NAME; pick another workspace with -w")
			}
			return nil
		}),
		ValidArgsFunction: a.completeNames,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&request.Follow, "follow", "f", false, "go on until every process has ended")
	flags.VarP(optional(&request.Tail, wholeNumber(math.MaxInt32)), "tail", "n", "begin with the last `N` lines of each")
	flags.Var(parsed(&request.Since, parseSince), "since", "begin at `WHEN`: so long ago, such as 1m, or at a time as --timestamps prints it")
	flags.BoolVarP(&timestamps, "timestamps", "t", false, "print when each line was written")
	flags.StringVar(&request.Grep, "grep", "", "print only the lines that match `RE`")
	flags.BoolVar(&raw, "raw", false, "print the exact bytes, with escape codes and secrets")
	a.everywhereFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		c, names, err := a.targets(cmd.Context(), names)
		if err != nil {
			return err
		}
		if request.Names = names; len(names) != 1 || timestamps || request.Since > 0 {
			printer := mergePrinter{console: &a.console, named: len(names) != 1, timestamps: timestamps}
			return printer.print(cmd.Context(), c, request)
		}
		one := api.LogsRequest{Name: names[0], Format: api.LogText, Tail: request.Tail, Grep: request.Grep, Follow: request.Follow}
		if raw {
			one.Format = api.LogRaw
		}
		return a.showLogs(cmd.Context(), c, one)
	}
	return cmd
}

// parseSince never returns 0, which in a request means no limit.
func parseSince(text string) (api.Duration, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return api.Duration(max(time.Since(at), time.Millisecond)), nil
	}
	ago, err := api.ParseDuration(text)
	if err != nil {
		return 0, errors.New("write how long ago, such as 90s or 10m, or a time such as 2026-01-31T09:30:00Z")
	}
	return max(ago, api.Duration(time.Millisecond)), nil
}

// A mergePrinter writes a merged log.
type mergePrinter struct {
	*console
	named, timestamps bool

	names  []string
	labels map[string]string
}

func (m *mergePrinter) print(ctx context.Context, c *tend.Client, request api.MergedLogsRequest) error {
	out := bufio.NewWriterSize(m.stdout, 64<<10)
	for chunk, err := range (tend.Stack{Client: c}).Logs(ctx, request) {
		if err != nil {
			return err
		}
		m.notes(chunk.Notes)
		m.admit(chunk.Names)
		for _, line := range chunk.Lines {
			if !m.json {
				m.write(out, line)
			} else if err := m.printJSONLine(line); err != nil {
				return err
			}
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// admit gives new names their labels, and widens the others to match.
func (m *mergePrinter) admit(names []string) {
	if len(names) == 0 {
		return
	}
	m.names, m.labels = distinct(slices.Concat(m.names, names)), map[string]string{}
	width := 0
	for _, name := range m.names {
		width = max(width, ansi.StringWidth(name))
	}
	for i, name := range m.names {
		m.labels[name] = labelOf(m.console, name, i, width)
	}
}

// write leaves a failure for the next Flush to report.
func (m *mergePrinter) write(out *bufio.Writer, line api.MergedLine) {
	if m.timestamps {
		stamp := "-"
		if !line.Time.IsZero() {
			stamp = line.Time.Local().Format("2006-01-02T15:04:05.000Z07:00")
		}
		fmt.Fprint(out, m.paint(faint, stamp), " ")
	}
	if m.named {
		fmt.Fprint(out, m.labels[line.Name], " ")
	}
	if line.Lost > 0 {
		line.Text = m.paint(faint, fmt.Sprintf("tend: %d bytes of output are no longer in the log", line.Lost))
	}
	fmt.Fprintln(out, line.Text)
}

// showLogs prints a log until its stream ends. If it follows, it goes on with a process that takes that one's place.
func (a *app) showLogs(ctx context.Context, c *tend.Client, request api.LogsRequest) error {
	var last api.Process
	var unfinished []byte // a long line comes in several chunks
	for chunk, err := range c.Logs(ctx, request) {
		if err != nil {
			return err
		}
		if chunk.Process != nil {
			last = *chunk.Process
		}
		if a.json {
			unfinished, err = a.printChunkJSON(unfinished, chunk, request.Format)
		} else {
			a.noteLost(chunk)
			_, err = a.stdout.Write(chunk.Data)
		}
		if err != nil {
			return err
		}
	}
	if last.DroppedOutput != nil {
		a.notef("%s", last.DroppedOutput)
	}
	if last.ReplacedBy == "" || !request.Follow {
		return nil
	}
	request.Name, request.Tail, request.Cursor = last.ReplacedBy, nil, nil
	return a.showLogs(ctx, c, request)
}

func (a *app) noteLost(chunk api.Chunk) {
	if chunk.Lost > 0 {
		a.notef("%d bytes of output are no longer in the log", chunk.Lost)
	}
}

// printChunkJSON takes the start of a line that the last chunk left unfinished, and returns what this one leaves.
func (a *app) printChunkJSON(unfinished []byte, chunk api.Chunk, format api.LogFormat) ([]byte, error) {
	if chunk.Lost > 0 {
		if err := a.printJSONLine(map[string]int64{"lost": chunk.Lost}); err != nil {
			return nil, err
		}
	}
	if format == api.LogRaw && len(chunk.Data) > 0 {
		return nil, a.printJSONLine(map[string][]byte{"base64": chunk.Data})
	}
	for piece := range bytes.Lines(chunk.Data) {
		line, ended := bytes.CutSuffix(append(unfinished, piece...), []byte("\n"))
		if unfinished = line; !ended && len(line) < digest.LongestWholeLine {
			break
		}
		if err := a.printJSONLine(map[string]string{"text": string(line)}); err != nil {
			return nil, err
		}
		unfinished = unfinished[:0]
	}
	return unfinished, nil
}
