package setup_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/front/setup"
)

// bench is one file of a host, in a project's folder.
type bench struct {
	*testing.T
	host      setup.Host
	dir, path string
}

func newBench(t *testing.T, host, name, text string) bench {
	t.Helper()
	b := bench{T: t, dir: t.TempDir()}
	t.Setenv("CODEX_HOME", t.TempDir())
	t.Setenv("GEMINI_CLI_HOME", t.TempDir())
	b.path = filepath.Join(b.dir, name)
	var err error
	if b.host, err = setup.Lookup(host); err == nil {
		err = textfile.Write(b.path, []byte(text), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func (b bench) try(req setup.Request) (string, error) {
	req.Scope, req.Dir = setup.Project, b.dir
	if req.Server.Command == "" {
		req.Server.Command = "tend"
	}
	changes, err := b.host.Plan(req)
	for _, change := range changes {
		if err == nil {
			err = change.Apply()
		}
	}
	text, _ := os.ReadFile(b.path)
	return string(text), err
}

func (b bench) expect(req setup.Request, want string) {
	b.Helper()
	if got, err := b.try(req); err != nil || got != want {
		b.Fatalf("%+v gave %v and:\n%s\nwant:\n%s", req, err, got, want)
	}
}

func onUnix(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs a Unix shell, or a host that can be adopted")
	}
}

func TestAddRepeatRemove(t *testing.T) {
	onUnix(t)
	for name, c := range map[string]struct{ host, file, before, after string }{
		"comments, tabs and trailing commas": {"vscode", ".vscode/mcp.json",
			"// mine\n{\n\t\"servers\": {\n\t\t\"a\": {\"url\": \"http://h/?x&y\"}, // why\n\t\t// \"b\": {}\n\t},\n\t\"inputs\": [1.50],\n}",
			"// mine\n{\n\t\"servers\": {\n\t\t\"a\": {\"url\": \"http://h/?x&y\"}, // why\n\t\t// \"b\": {}\n\t\t\"tend\": {\n\t\t\t\"type\": \"stdio\",\n\t\t\t\"command\": \"tend\",\n\t\t\t\"args\": [\"mcp\"]\n\t\t},\n\t},\n\t\"inputs\": [1.50],\n}"},
		"a comment where the comma goes": {"gemini", ".gemini/settings.json",
			"{\n  \"mcpServers\": {\n    \"a\": {} // why\n  }\n}\n",
			"{\n  \"mcpServers\": {\n    \"a\": {}, // why\n    \"tend\": {\n      \"command\": \"tend\",\n      \"args\": [\"mcp\",\"--adopt\",\"--inherit-env\"]\n    }\n  }\n}\n"},
		"minified": {"cursor", ".cursor/mcp.json",
			`{"mcpServers":{"a":{}}}`,
			`{"mcpServers":{"a":{},"tend":{"type":"stdio","command":"tend","args":["mcp"]}}}`},
		"BOM and CRLF": {"opencode", "opencode.jsonc",
			"\ufeff{\r\n    \"mcp\": {}\r\n}\r\n",
			"\ufeff{\r\n    \"mcp\": {\r\n        \"tend\": {\r\n            \"type\": \"local\",\r\n            \"command\": [\"tend\",\"mcp\",\"--adopt\"]\r\n        }\r\n    }\r\n}\r\n"},
		"TOML": {"codex", ".codex/config.toml",
			"# mine\nnote = '''\n[mcp_servers.tend]\n'''\n[mcp_servers.tender] # why\ncommand = 'x'\n",
			"# mine\nnote = '''\n[mcp_servers.tend]\n'''\n[mcp_servers.tender] # why\ncommand = 'x'\n\n[mcp_servers.tend]\ncommand = \"tend\"\nargs = [\"mcp\",\"--adopt\",\"--inherit-env\"]\nsupports_parallel_tool_calls = true\n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.host, c.file, c.before)
			b.expect(setup.Request{Remove: true}, c.before)
			b.expect(setup.Request{}, c.after)
			b.expect(setup.Request{}, c.after)
			b.expect(setup.Request{Remove: true}, c.before)
		})
	}
}

func TestAMovedBinaryKeepsThePersonsSettings(t *testing.T) {
	onUnix(t)
	req := setup.Request{Server: setup.Server{Command: "/new/tend", Env: map[string]string{"TEND_HOME": "/h"}}}
	newBench(t, "claude", ".mcp.json", `{"mcpServers":{"tend":{"command":"/old/tend","args":["mcp", "--grace=1h"],"env":{"A":"1"},"type":"stdio"}}}`).
		expect(req, `{"mcpServers":{"tend":{"command":"/new/tend","args":["mcp", "--grace=1h"],"env":{"A":"1","TEND_HOME":"/h"},"type":"stdio"}}}`)
	for before, after := range map[string]string{
		"[mcp_servers.tend]\ncommand = '/old/tend' # why\nargs = [\n 'mcp', '--inherit-env=false',\n]\nsupports_parallel_tool_calls = false\n\n[mcp_servers.tend.env]\nA = '1'\n\n[z]\n": "[mcp_servers.tend]\ncommand = \"/new/tend\" # why\nargs = [\n 'mcp', '--inherit-env=false',\n]\nsupports_parallel_tool_calls = false\n\n[mcp_servers.tend.env]\nA = '1'\nTEND_HOME = \"/h\"\n\n[z]\n",

		"[mcp_servers]\ntend = { command = 'tend', env = { A = '1' } }\n": "[mcp_servers]\ntend = { command = \"/new/tend\", env = { A = '1', TEND_HOME = \"/h\" }, args = [\"mcp\",\"--inherit-env\"], supports_parallel_tool_calls = true }\n",
		"mcp_servers.tend.command = 'tend'":                               "mcp_servers.tend.command = \"/new/tend\"\nmcp_servers.tend.args = [\"mcp\",\"--inherit-env\"]\nmcp_servers.tend.supports_parallel_tool_calls = true\nmcp_servers.tend.env.TEND_HOME = \"/h\"",
	} {
		b := newBench(t, "codex", ".codex/config.toml", before)
		b.expect(req, after)
		if text, err := b.try(setup.Request{Remove: true}); err != nil || strings.Contains(text, "tend") {
			t.Errorf("after removing: %q, %v", text, err)
		}
	}
}

func TestNewFlagsReplaceOnlyTheirOwn(t *testing.T) {
	entry := func(args string) string {
		return `{"mcpServers":{"tend":{"type":"stdio","command":"tend","args":["mcp",` + args + `]}}}`
	}
	req := setup.Request{Server: setup.Server{Flags: []string{"--host", "ssh://b"}}}
	for before, after := range map[string]string{
		`"--grace","1h"`:                    `"--grace","1h","--host","ssh://b"`,
		`"--host","ssh://a","--grace","1h"`: `"--host","ssh://b","--grace","1h"`,
		`"--host=ssh://a","--workspace=w"`:  `"--host=ssh://b","--workspace=w"`,
	} {
		newBench(t, "cursor", ".cursor/mcp.json", entry(before)).expect(req, entry(after))
	}
}

func TestAnEntryThatRunsTendElsewhereIsLeftAlone(t *testing.T) {
	const before = `{"mcpServers":{"tend":{"command":"docker","args":["exec","-i","dev","tend","mcp"]}}}`
	got, err := newBench(t, "cursor", ".cursor/mcp.json", before).try(setup.Request{})
	if got != before || err == nil || !strings.Contains(err.Error(), `run through "docker"`) {
		t.Errorf("got %v and %s", err, got)
	}
}

func TestHooksReachTheTendOfTheEntry(t *testing.T) {
	for host, file := range map[string]string{"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"} {
		b := newBench(t, host, file, "{}")
		b.expect(setup.Request{Server: setup.Server{Flags: []string{"--host", "ssh://a"}, Env: map[string]string{"TEND_HOME": "/h"}}}, "{}")
		if got, err := b.try(setup.Request{Hooks: true}); err != nil || !strings.Contains(got, "TEND_HOME=/h tend interrupt --hook --host ssh://a") {
			t.Errorf("%s: got %v and %s", host, err, got)
		}
	}
}

func TestEveryHostInEveryScope(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"} {
		t.Setenv(name, home)
	}
	for _, host := range setup.Hosts() {
		for _, scope := range []setup.Scope{setup.User, setup.Project} {
			dir := t.TempDir()
			for _, step := range []struct {
				remove, needed bool
				command        []string
			}{{true, false, nil}, {false, true, []string{"tend", "mcp"}}, {false, false, []string{"tend", "mcp"}}, {true, true, nil}} {
				changes, err := host.Plan(setup.Request{Scope: scope, Dir: dir, Server: setup.Server{Command: "tend"}, Hooks: !step.remove, Remove: step.remove})
				if err != nil {
					t.Fatal(err)
				}
				for _, change := range changes {
					if err := change.Apply(); err != nil || change.Needed() != step.needed || strings.Contains(string(change.Text), "tend") == step.remove {
						t.Errorf("%s, %s, %+v: %v\n%s", host.Name, scope, step, err, change.Text)
					}
				}
				if _, command, err := host.Command(scope, dir); err != nil || !slices.Equal(command[:min(2, len(command))], step.command) {
					t.Errorf("%s, %s, %+v: runs %q, %v", host.Name, scope, step, command, err)
				}
			}
		}
	}
}

func TestAFileThatCannotBeEditedIsLeftAlone(t *testing.T) {
	for _, c := range []struct{ host, file, text, want string }{
		{"cursor", ".cursor/mcp.json", "{\n\"a\": 1\n\"b\": 2}", ":3: not valid JSON"},
		{"cursor", ".cursor/mcp.json", "\n[]", ":2: expected an object"},
		{"cursor", ".cursor/mcp.json", "{\n\"mcpServers\": []}", `:2: "mcpServers" should be like {}`},
		{"cursor", ".cursor/mcp.json", `{"mcpServers": {"tend": {"url": "http://h"}}}`, ":1: there is already a server"},
		{"cursor", ".cursor/hooks.json", `{"hooks": 1}`, `:1: "hooks" should be like {}`},
		{"codex", ".codex/config.toml", "a = 1\nb =", ":2: not valid TOML"},
		{"codex", ".codex/config.toml", "\nmcp_servers = { a = { command = 'x' } }", ":2: cannot edit mcp_servers"},
		{"codex", ".codex/config.toml", "[mcp_servers.tend]\nurl = 'http://h'", ":1: there is already a server"},
	} {
		b := newBench(t, c.host, c.file, c.text)
		text, err := b.try(setup.Request{Hooks: true})
		files, _ := os.ReadDir(filepath.Dir(b.path))
		if err == nil || !strings.HasPrefix(err.Error(), b.path+c.want) || text != c.text || len(files) != 1 {
			t.Errorf("%q: got %v, %q and %d files; want %s", c.text, err, text, len(files), c.want)
		}
	}
}

// FuzzJSON checks that adding and removing tend leaves a valid file with every other value as it was.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		"", "// only this", `{"mcpServers":null}`, "{\"a\":1, // b\n}", "{\n \"mcpServers\": { // c\n \"tend\": {\"command\":\"x\"}},\n\"hooks\":{/**/}}",
	} {
		f.Add(seed)
	}
	others := func(t *testing.T, text string) map[string]any {
		plain, err := hujson.Standardize([]byte(text))
		var values map[string]any
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		_ = json.Unmarshal(plain, &values)
		servers, _ := values["mcpServers"].(map[string]any)
		delete(servers, "tend")
		delete(values, "hooks")
		return values
	}
	f.Fuzz(func(t *testing.T, text string) {
		b := newBench(t, "gemini", ".gemini/settings.json", text)
		added, err := b.try(setup.Request{Hooks: true})
		if err != nil || strings.ContainsAny(text, "\ufeff\r") {
			return
		}
		b.expect(setup.Request{Hooks: true}, added)
		removed, err := b.try(setup.Request{Remove: true})
		if err != nil || !reflect.DeepEqual(others(t, added), others(t, removed)) {
			t.Errorf("%q became %q, then %q, %v", text, added, removed, err)
		}
	})
}

func FuzzTOML(f *testing.F) {
	for _, seed := range []string{"", "a = nan", "[mcp_servers.tend.env]\n[mcp_servers.tend]\ncommand=''", "mcp_servers.tend = {command = 'x'}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		b := newBench(t, "codex", ".codex/config.toml", text)
		req := setup.Request{Server: setup.Server{Env: map[string]string{"A": "b"}}}
		if added, err := b.try(req); err == nil {
			b.expect(req, added)
			if removed, err := b.try(setup.Request{Remove: true}); err != nil && removed != added {
				t.Errorf("a failed edit changed %q to %q", added, removed)
			}
		}
	})
}
