// Package hook answers the hooks of the programs that host agents. A hook only waits, or
// adds to what the model is shown: it never approves, denies or rewrites a command,
// and whatever goes wrong, it says nothing and the host carries on without it.
package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/digest"
)

const (
	// maxBriefed and maxCommand keep the account of what is running to a few lines.
	maxBriefed = 8
	maxCommand = 100
)

// Daemon is the part of the client that hooks use.
type Daemon interface {
	Report(context.Context, api.HookRequest) (api.HookResult, error)
	Ack(context.Context, api.HookReceipts) error
}

// output is the only thing that a hook ever prints. It has no field that could decide anything.
type output struct {
	Specific struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext,omitempty"`
		// Replacement stands in for the tool's own response.
		Replacement map[string]json.RawMessage `json:"updatedToolOutput,omitempty"`
	} `json:"hookSpecificOutput"`
}

// Run answers one hook on w. connect is called only if the daemon has a part in the answer.
func Run(ctx context.Context, in Input, connect func(context.Context) (Daemon, error), w io.Writer) {
	var daemon Daemon
	var result api.HookResult
	if moment := in.moment(); moment != "" {
		var err error
		if daemon, err = connect(ctx); err == nil {
			result, _ = daemon.Report(ctx, api.HookRequest{Speaker: in.speaker(), Moment: moment, Call: in.Call})
		}
	}

	var out output
	out.Specific.Event, out.Specific.Context = in.Event, tell(result)
	if in.Event == "PostToolUse" && in.ownShell() {
		out.Specific.Replacement = digested(in.Response)
	}
	if out.Specific.Context != "" || out.Specific.Replacement != nil {
		if json.NewEncoder(w).Encode(out) != nil {
			return
		}
	}
	if len(result.Receipts) > 0 {
		_ = daemon.Ack(ctx, result.HookReceipts) // failing that, the events come again
	}
}

// tell returns the lines for the model, or "" if there is nothing to say.
func tell(result api.HookResult) string {
	var lines []string
	if len(result.Running) > 0 {
		lines = append(lines, "tend: these are running in this workspace, so use them rather than start them again (process_list has more):")
	}
	for i, p := range result.Running {
		if i == maxBriefed {
			lines = append(lines, fmt.Sprintf("- and %d more", len(result.Running)-i))
			break
		}
		lines = append(lines, "- "+brief(p))
	}
	for _, event := range result.Events {
		lines = append(lines, "tend event: "+event.String())
	}
	return strings.Join(lines, "\n")
}

func brief(p api.Process) string {
	facts := []string{string(p.State)}
	if p.Kind == api.KindAdopted {
		facts = append(facts, "from a host's own shell")
	}
	for _, port := range p.Ports {
		facts = append(facts, "port "+strconv.Itoa(port))
	}
	return api.OneLine(fmt.Sprintf("%s (%s): %s", p.Name, strings.Join(facts, ", "), digest.Clip(p.Command, maxCommand)))
}
