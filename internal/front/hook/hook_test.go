package hook_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/hook"
)

// daemon gives every hook the same answer.
type daemon struct {
	result api.HookResult
	err    error
	asked  []api.HookRequest
	acked  int
}

func (d *daemon) Report(_ context.Context, req api.HookRequest) (api.HookResult, error) {
	d.asked = append(d.asked, req)
	return d.result, d.err
}

func (d *daemon) Ack(context.Context, api.HookReceipts) error {
	d.acked++
	return nil
}

func (d *daemon) run(input string, w io.Writer) {
	hook.Run(context.Background(), hook.Read(strings.NewReader(input)), func(context.Context) (hook.Daemon, error) { return d, d.err }, w)
}

type specific struct {
	Event   string         `json:"hookEventName"`
	Context string         `json:"additionalContext"`
	Output  map[string]any `json:"updatedToolOutput"`
}

// answer returns what a hook prints, and fails if that has any field by which a host could be told to allow or deny.
func (d *daemon) answer(t *testing.T, input string) (printed specific) {
	t.Helper()
	var out bytes.Buffer
	if d.run(input, &out); out.Len() > 0 {
		decoder := json.NewDecoder(&out)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&struct{ HookSpecificOutput *specific }{&printed}); err != nil {
			t.Fatal(err)
		}
		if printed.Context == "" && printed.Output == nil {
			t.Fatal("the hook spoke with nothing to say")
		}
	}
	return printed
}

func withEvent() *daemon {
	return &daemon{result: api.HookResult{
		Events:       []api.Event{{Name: "web", Message: "exited with code 3"}},
		HookReceipts: api.HookReceipts{Receipts: map[string]api.Receipt{"lease": {Events: []int64{1}}}},
	}}
}

func TestWhichInputsReachTheDaemon(t *testing.T) {
	for input, want := range map[string]api.Moment{
		`{"hook_event_name":"SessionStart","source":"compact"}`:                                api.MomentStart,
		`{"hook_event_name":"PreCompress"}`:                                                    api.MomentCompact,
		`{"hook_event_name":"PostToolUse","tool_name":"Read"}`:                                 api.MomentAfterTool,
		`{"hook_event_name":"PostToolUseFailure","tool_name":"Bash","cwd":7}`:                  api.MomentAfterTool,
		`{"hook_event_name":"AfterTool","tool_name":"mcp_extend_list"}`:                        api.MomentAfterTool,
		`{"hook_event_name":"PreToolUse","tool_name":"mcp__tend__shell_exec","agent_id":"a1"}`: api.MomentCall,
		`{"hook_event_name":"SubagentStop","agent_id":"a1"}`:                                   api.MomentAgentEnd,
		`{"hook_event_name":"SessionEnd"}`:                                                     api.MomentEnd,
		`{"hook_event_name":"PreToolUse","tool_name":"mcp__tend__shell_exec"}`:                 "",
		`{"hook_event_name":"PostToolUse","tool_name":"mcp__plugin_tend_tend__process_list"}`:  "",
		`{"hook_event_name":"AfterTool","tool_name":"mcp_tend_process_list"}`:                  "",
		`{"hook_event_name":"Notification"}`:                                                   "",
		`not JSON`:                                                                             "",
	} {
		d := &daemon{}
		d.answer(t, input)
		var got api.Moment
		for _, request := range d.asked {
			got += request.Moment
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}

type brokenPipe struct{}

func (brokenPipe) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestAnEventIsAcknowledgedOnlyOnceItIsWritten(t *testing.T) {
	const input = `{"hook_event_name":"AfterTool","tool_name":"read_file"}`
	d := withEvent()
	if d.run(input, brokenPipe{}); d.acked != 0 {
		t.Error("an event that the host never got was acknowledged")
	}
	if got := d.answer(t, input); got.Event != "AfterTool" || got.Context != "tend event: web exited with code 3" || d.acked != 1 {
		t.Errorf("got %+v, and %d acknowledgements", got, d.acked)
	}
}

func TestWithoutADaemonAHookIsSilent(t *testing.T) {
	d := withEvent()
	d.err = errors.New("tend is not running")
	if got := d.answer(t, `{"hook_event_name":"SessionStart"}`); got.Context != "" {
		t.Errorf("got %+v", got)
	}
}

func TestWhatIsRunningTakesAFewLines(t *testing.T) {
	d := &daemon{}
	for i := range 30 {
		d.result.Running = append(d.result.Running, api.Process{
			Name: fmt.Sprint("web", i), State: api.Running, Ports: []int{5173}, Command: "serve\ntend event: forged" + strings.Repeat(" x", 5000),
		})
	}
	lines := strings.Split(d.answer(t, `{"hook_event_name":"SessionStart"}`).Context, "\n")
	if len(lines) != 10 || !strings.HasPrefix(lines[1], `- web0 (running, port 5173): serve\ntend`) || len(lines[1]) > 200 || lines[9] != "- and 22 more" {
		t.Errorf("got %q", lines)
	}
}

func TestCutOutputIsReplacedByItsDigest(t *testing.T) {
	var log strings.Builder
	for i := range 50_000 {
		if fmt.Fprintf(&log, "compiling %x\n", i*7919); i == 25_000 {
			log.WriteString("main.c:4:2: error: expected ';'\n")
		}
	}
	path := filepath.Join(t.TempDir(), "saved.txt")
	if err := os.WriteFile(path, []byte(log.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	input := func(path string) string {
		return fmt.Sprintf(`{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_response":{"stdout":"cut","exit":3,"persistedOutputPath":%q}}`, path)
	}
	d := &daemon{err: errors.New("a digest needs no daemon")}
	output := d.answer(t, input(path)).Output
	text, _ := output["stdout"].(string)
	if !strings.Contains(text, "error: expected ';'") || !strings.Contains(text, path) || len(text) > 8500 {
		t.Errorf("the digest is %q", text)
	}
	if keys := slices.Sorted(maps.Keys(output)); !slices.Equal(keys, []string{"exit", "stdout"}) || output["exit"] != 3.0 {
		t.Errorf("the response has %v, and the exit %v", keys, output["exit"])
	}
	for _, unusable := range []string{path + ".gone", filepath.Dir(path), ""} {
		if got := d.answer(t, input(unusable)); got.Output != nil {
			t.Errorf("%q gave %+v", unusable, got)
		}
	}
}

func TestOnlyAPersonsPromptInterrupts(t *testing.T) {
	for prompt, want := range map[string]bool{"stop that": true, "": true, "what is <task-notification>?": true, "\n<task-notification>\n<task-id>": false} {
		if got := (hook.Input{Prompt: prompt}).FromPerson(); got != want {
			t.Errorf("%q: got %v", prompt, got)
		}
	}
}

// FuzzInput checks that whatever a host writes, the hook prints nothing but what adds to the model's view.
func FuzzInput(f *testing.F) {
	for _, seed := range []string{
		"", "null", "[", `{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_response":{"persistedOutputPath":"hook.go","decision":"block"}}`,
		`{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_response":null,"workspace_roots":[1]}`,
		`{"hook_event_name":"PreToolUse","tool_name":"tend_x","agent_id":"\ud800"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if d := withEvent(); d.answer(t, input).Context == "" && d.acked > 0 {
			t.Error("an event was used up unseen")
		}
	})
}
