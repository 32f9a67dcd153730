package setup_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/front/setup"
)

// commands returns the commands of each event in a file of hooks.
func commands(t *testing.T, text string) map[string][]string {
	t.Helper()
	var file struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	found := map[string][]string{}
	for event, groups := range file.Hooks {
		for _, group := range groups {
			for _, handler := range group.Hooks {
				found[event] = append(found[event], handler.Command)
			}
		}
	}
	return found
}

func (b bench) must(req setup.Request) string {
	b.Helper()
	text, err := b.try(req)
	if err != nil {
		b.Fatal(err)
	}
	return text
}

func TestHooksJoinThePersonsOwnAndFollowAMovedBinary(t *testing.T) {
	const before = `{"hooks":{"PostToolUse":[{"hooks":[{"type":"command","command":"~/extend hook"},{"type":"command","command":"tend hook-up"}]}],"Other":[]}}`
	b := newBench(t, "claude-code", ".claude/settings.json", before)
	b.must(setup.Request{Hooks: true})
	got := commands(t, b.must(setup.Request{Hooks: true, Server: setup.Server{Command: "/Al's $bin/tend"}}))
	if want := []string{"~/extend hook", "tend hook-up", `trap 'exit 0' EXIT; '/Al'\''s $bin/tend' hook`}; !slices.Equal(got["PostToolUse"], want) || len(got["Stop"]) != 1 {
		t.Errorf("got %q", got)
	}
	b.expect(setup.Request{Hooks: true, Remove: true}, before)
	if _, command, err := b.host.Command(setup.Project, b.dir); err != nil || len(command) == 0 {
		t.Errorf("removing the hooks removed the server: %v", err)
	}
}

func TestHooksOfTheFirstReleaseAreReplacedNotDoubled(t *testing.T) {
	b := newBench(t, "claude-code", ".claude/settings.json", `{"hooks":{
		"UserPromptSubmit":[{"hooks":[{"command":"TEND_HOME=/h '/a b/tend' interrupt --hook --host ssh://a"}]}],
		"Stop":[{"hooks":[{"command":"\"C:/a b/tend.exe\" events --hook"}]}]}}`)
	if got := commands(t, b.must(setup.Request{Hooks: true})); len(got["UserPromptSubmit"]) != 1 || len(got["Stop"]) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestHooksSucceedWhateverBecomesOfTend(t *testing.T) {
	onUnix(t)
	binary := filepath.Join(t.TempDir(), "Al's programs", "tend")
	hooks := commands(t, newBench(t, "claude-code", ".claude/settings.json", "").must(setup.Request{Hooks: true, Server: setup.Server{Command: binary}}))
	for _, c := range []struct {
		script string
		wakes  bool
	}{{"", false}, {"echo panic >&2; exit 2", false}, {"kill -SEGV $$", false}, {"echo 'tend event: web exited' >&2; exit 2", true}} {
		if c.script != "" {
			if err := textfile.Write(binary, []byte("#!/bin/sh\n"+c.script), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		for event, all := range hooks {
			cmd := exec.Command("/bin/sh", "-c", all[0])
			stdout, _ := cmd.Output()
			want := 0
			if c.wakes && event == "Stop" {
				want = 2
			}
			if got := cmd.ProcessState.ExitCode(); got != want || len(stdout) > 0 {
				t.Errorf("%s with %q: status %d, and %q", event, c.script, got, stdout)
			}
		}
	}
}

func TestOnWindowsEachHostGetsItsOwnShellsText(t *testing.T) {
	req := setup.Request{Hooks: true, Server: setup.Server{
		Command: `C:/Al's programs/tend.exe`, Flags: []string{"--workspace", "a b"}, Env: map[string]string{"TEND_HOME": `C:\h`}, Windows: true,
	}}
	const powerShell = `$env:TEND_HOME = 'C:\h'; try { & 'C:/Al''s programs/tend.exe' hook '--workspace' 'a b' } catch {}; exit 0`
	for _, c := range []struct{ host, file, want string }{
		{"gemini", ".gemini/settings.json", powerShell},
		{"codex", ".codex/hooks.json", powerShell},
		{"claude-code", ".claude/settings.json", `trap 'exit 0' EXIT; TEND_HOME='C:\h' 'C:/Al'\''s programs/tend.exe' hook --workspace 'a b'`},
	} {
		b := newBench(t, c.host, c.file, "")
		b.must(req)
		if got := commands(t, b.must(req))["SessionStart"]; !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s has %q", c.host, got)
		}
	}
}

func TestWhichEntriesAdoptAndInherit(t *testing.T) {
	onUnix(t)
	const older = `{"mcpServers":{"tend":{"command":"tend","args":["mcp"]}}}`
	const adopting = `{"mcpServers":{"tend":{"command":"tend","args":["mcp","--adopt"]}}}`
	for _, c := range []struct {
		host, file, text string
		req              setup.Request
		want             string
	}{
		{"claude-code", ".mcp.json", "", setup.Request{}, "mcp --adopt"},
		{"claude-code", ".mcp.json", "", setup.Request{Adopt: setup.Never}, "mcp"},
		{"claude-code", ".mcp.json", "", setup.Request{Server: setup.Server{Flags: []string{"--host", "ssh://a"}}}, "mcp --host ssh://a"},
		{"claude-code", ".mcp.json", older, setup.Request{}, "mcp"},
		{"claude-code", ".mcp.json", older, setup.Request{Adopt: setup.Always}, "mcp --adopt"},
		{"claude-code", ".mcp.json", adopting, setup.Request{}, "mcp --adopt"},
		{"claude-code", ".mcp.json", adopting, setup.Request{Adopt: setup.Never}, "mcp"},
		{"cursor", ".cursor/mcp.json", "", setup.Request{Adopt: setup.Always}, "mcp"},
		{"codex", ".codex/config.toml", "[shell_environment_policy]\ninherit = 'core'\n", setup.Request{}, "mcp --adopt"},
		{"gemini", ".gemini/settings.json", `{"security":{"environmentVariableRedaction":{"enabled":true}}}`, setup.Request{}, "mcp --adopt"},
	} {
		b := newBench(t, c.host, c.file, c.text)
		b.must(c.req)
		if _, command, err := b.host.Command(setup.Project, b.dir); err != nil || strings.Join(command[1:], " ") != c.want {
			t.Errorf("%s, %q, %+v: runs %q, %v", c.host, c.text, c.req, command, err)
		}
	}
}

func TestAPluginOfThePersonsOwnIsLeftAlone(t *testing.T) {
	b := newBench(t, "opencode", ".opencode/plugins/tend.js", "// mine")
	if text, err := b.try(setup.Request{Hooks: true}); text != "// mine" || err == nil {
		t.Errorf("got %q, %v", text, err)
	}
	b.expect(setup.Request{Remove: true}, "// mine")
}

func TestClaudeCodesPluginHasWhatSetupWrites(t *testing.T) {
	onUnix(t)
	for file, shipped := range map[string]string{".mcp.json": ".mcp.json", ".claude/settings.json": "hooks/hooks.json"} {
		want := newBench(t, "claude-code", file, "").must(setup.Request{Hooks: true})
		if got, err := os.ReadFile(filepath.Join("../../../plugins/claude-code", shipped)); err != nil || string(got) != want {
			t.Errorf("the plugin's %s should be as follows (%v):\n%s", shipped, err, want)
		}
	}
}
