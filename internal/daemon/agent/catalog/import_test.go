package catalog

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

const vscodeConfig = `{
  "servers": {
    "acme/search tool": {
      "type": "stdio",
      "command": "node",
      "args": ["${workspaceFolder}/s.js", "${env:REGION}", "${LEVEL:-info}"],
      "env": {"KEY": "${input:search-key}", "PORT": 80},
      "envFile": "${workspaceFolder}/.env",
      // "dev": {},
    },
    "acme search/tool": {"command": "npx -y other"},
    "far": {"type": "sse", "url": "http://localhost:1/sse"},
    "off": {"command": "x", "disabled": true},
    "vault": {"command": "x", "env": {"TOKEN": {"$keyring": "k"}}},
    "typed": {"command": "x", "args": "-v"},
    "nothing": {},
    "odd": 7,
    "self": {"command": "/usr/bin/tend", "args": ["mcp"]},
    "host": {"command": "${command:python.path}"},
  },
  "inputs": [{"id": "search-key"}]
}`

func importFile(t *testing.T, f Files, req api.AgentImportRequest) api.AgentImportResult {
	t.Helper()
	req.Origin = &api.Origin{Dir: f.Dir, Environ: []byte("HOME=" + filepath.Join(f.Dir, "home") + "\x00")}
	result, err := f.Import(req)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func entries(t *testing.T, f Files) []Entry {
	t.Helper()
	m, err := f.ReadManifest()
	if err != nil {
		t.Fatal(err)
	}
	return m.Entries
}

func TestImportAccountsForEveryServer(t *testing.T) {
	forms := savedForms(vscodeConfig)
	forms["clean"] = vscodeConfig
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			f := Files{Dir: t.TempDir()}
			project := filepath.Join(f.Dir, "project")
			result := importFile(t, f, api.AgentImportRequest{Path: write(t, filepath.Join(project, ".vscode", "mcp.json"), text)})

			want := []Entry{{
				ID: "acme-search-tool", Name: "acme/search tool", Protocol: api.ProtocolMCP, Cwd: project, EnvFile: project + "/.env",
				Command: "node", Args: []string{project + "/s.js", "${REGION:-}", "${LEVEL:-info}"}, Env: map[string]string{"KEY": "${SEARCH_KEY}", "PORT": "80"},
			}, {
				ID: "acme-search-tool-2", Name: "acme search/tool", Protocol: api.ProtocolMCP, Cwd: project, Command: "npx", Args: []string{"-y", "other"},
			}}
			if got := entries(t, f); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
			if notes := result.Imported[0].Notes; len(notes) != 2 || !strings.Contains(notes[0], "SEARCH_KEY") || !strings.Contains(notes[1], ".env") {
				t.Errorf("notes: %q", notes)
			}
			for i, reason := range []string{"remote", "disabled", "TOKEN", `"args" must be a list`, `no "command"`, "must be an object", "through tend", "${command:python.path}"} {
				if s := result.Skipped[i]; !strings.Contains(s.Reason, reason) || name != "spaces" && s.Line != 12+i {
					t.Errorf("got %+v, want %q on line %d", s, reason, 12+i)
				}
			}
		})
	}
}

func TestImportFindsTheServersOfEachHost(t *testing.T) {
	const server = `{"s": {"command": "run", "args": ["it"]}}`
	for _, c := range []struct{ path, text, cwd string }{
		{"p/.mcp.json", `{"mcpServers": ` + server + `}`, "p"},
		{"p/bare.json", `{"$schema": "x", ` + server[1:], "p"},
		{"p/.vscode/settings.json", `{"mcp": {"servers": ` + server + `}}`, "p"},
		{"p/opencode.json", `{"mcp": {"s": {"type": "local", "command": ["run", "it"], "enabled": true}}}`, "p"},
		{"home/.cursor/mcp.json", `{"mcpServers": ` + server + `}`, ""},
		{"home/.claude.json", `{"projects": {"/work": {"mcpServers": ` + server + `}}}`, "/work"},
		{"home/.codex/config.toml", "model = 'm'\n[mcp_servers.s]\ncommand = 'run'\nargs = ['it']\n", ""},
	} {
		f := Files{Dir: t.TempDir()}
		write(t, filepath.Join(f.Dir, c.path), c.text)
		result := importFile(t, f, api.AgentImportRequest{Path: c.path, Shared: true})
		got := entries(t, f)
		if len(got) != 1 || len(result.Skipped) > 0 || got[0].Command != "run" || !slices.Equal(got[0].Args, []string{"it"}) || !got[0].Shared ||
			strings.TrimPrefix(got[0].Cwd, f.Dir+"/") != c.cwd {
			t.Errorf("%s: got %+v, skipped %+v", c.path, got, result.Skipped)
		}
	}
}

func TestImportLosesNothingOfTheManifest(t *testing.T) {
	f := Files{Dir: t.TempDir()}
	path := write(t, filepath.Join(f.Dir, "mcp.json"), `{"mcpServers": {"notes": {"command": "a"}, "new": {"command": "b"}}}`)
	importFile(t, f, api.AgentImportRequest{Path: path, DryRun: true})
	if _, err := os.Stat(f.ManifestPath()); err == nil {
		t.Error("a dry run wrote the manifest")
	}

	write(t, f.ManifestPath(), gaiaManifest)
	before := entries(t, f)[0]
	importFile(t, f, api.AgentImportRequest{Path: path})
	again := importFile(t, f, api.AgentImportRequest{Path: path})
	if got := entries(t, f); len(got) != 2 || !reflect.DeepEqual(got[0], before) {
		t.Errorf("got %+v", got)
	}
	if len(again.Skipped) != 2 || !strings.Contains(again.Skipped[0].Reason, "--replace") || !strings.Contains(again.Skipped[1].Reason, "already in") {
		t.Errorf("skipped %+v", again.Skipped)
	}
	importFile(t, f, api.AgentImportRequest{Path: path, Replace: true})
	if got := entries(t, f); len(got) != 2 || got[0].Command != "a" {
		t.Errorf("after replacing: %+v", got)
	}
}

func TestASecondImportKnowsBothNamesakes(t *testing.T) {
	f := Files{Dir: t.TempDir()}
	path := write(t, filepath.Join(f.Dir, "claude.json"),
		`{"projects": {"/a": {"mcpServers": {"db": {"command": "a"}}}, "/b": {"mcpServers": {"db": {"command": "b"}}}}}`)
	importFile(t, f, api.AgentImportRequest{Path: path})
	again := importFile(t, f, api.AgentImportRequest{Path: path})
	if len(again.Skipped) != 2 || !strings.HasSuffix(again.Skipped[1].Reason, `already in the manifest, as "db-2"`) {
		t.Errorf("skipped %+v", again.Skipped)
	}
}

func TestImportNamesTheLineOfABrokenFile(t *testing.T) {
	f := Files{Dir: t.TempDir()}
	for name, c := range map[string][2]string{
		"a.json": {"{\"mcpServers\": {\n\"a\": {}\n\"b\": {}}}", "a.json:3: not valid JSON"},
		"b.json": {`{"name": "package"}`, "b.json:1: there are no MCP servers"},
		"c.toml": {"[mcp_servers.a]\ncommand = \n", "c.toml:2: not valid TOML"},
	} {
		_, err := f.Import(api.AgentImportRequest{Path: write(t, filepath.Join(f.Dir, name), c[0])})
		wantError(t, err, c[1])
	}
}
