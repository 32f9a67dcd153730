package catalog

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/tend/tend/api"
)

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "PLATFORM", Platform())), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

// savedForms returns text as different editors would save it.
func savedForms(text string) map[string]string {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return map[string]string{
		"BOM":      "\ufeff" + text,
		"CRLF":     strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":   string(wide),
		"spaces":   "\n  " + strings.ReplaceAll(text, "\n", " \t\n") + "\n\n",
		"comments": "/* mine */" + text + "// the end",
	}
}

const gaiaManifest = `{"manifest_version": 1, "agents": [{
  "id": "notes", "name": "Nötes", "description": "d", "version": "1.2", "language": "cpp", "icon": "n.png",
  "categories": ["text"], "binaries": {"linux": "n", "darwin": "n", "win32": "n"},
  "download_urls": {"linux": "u", "darwin": "u", "win32": "u"}, "sha256": {"linux": "s"},
  "size_bytes": 10, "tools_count": 3, "requires_admin": true,
  "capabilities": {"chat": true, "voice": false}
}]}`

func TestManifestReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := api.Agent{
		ID: "notes", Name: "Nötes", Description: "d", Version: "1.2", Language: "cpp", Icon: "n.png", Categories: []string{"text"},
		SizeBytes: 10, ToolsCount: 3, RequiresAdmin: true, Capabilities: []api.AgentCapability{{Name: "chat"}},
		Protocol: api.ProtocolJSONRPC, Installable: true,
	}
	forms := savedForms(gaiaManifest)
	forms["camelCase"] = strings.NewReplacer("_v", "V", "_u", "U", "_b", "B", "_c", "C", "_a", "A").Replace(gaiaManifest)
	for name, text := range forms {
		f := Files{Dir: t.TempDir()}
		write(t, f.ManifestPath(), text)
		m, err := f.ReadManifest()
		if err != nil || len(m.Entries) != 1 || m.Entries[0].Fault != nil || !reflect.DeepEqual(m.Entries[0].Describe(), want) {
			t.Errorf("%s: got %+v, %v", name, m, err)
		}
	}
}

func TestWhereTheManifestIs(t *testing.T) {
	f := Files{Dir: t.TempDir()}
	if m, err := f.ReadManifest(); err != nil || len(m.Entries) != 0 {
		t.Errorf("with none: %+v, %v", m, err)
	}
	for _, name := range []string{"agents/agent-manifest.json", "agent-manifest.json"} {
		if path := write(t, filepath.Join(f.Dir, name), gaiaManifest); f.ManifestPath() != path {
			t.Errorf("got %s, want %s", f.ManifestPath(), path)
		}
	}
	f.Manifest = filepath.Join(f.Dir, "elsewhere.json")
	_, err := f.ReadManifest()
	wantError(t, err, "elsewhere.json")
}

func TestAnUnreadableManifestIsNeitherEmptyNorOverwritten(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    ":1: the file is empty",
		"{\n\"agents\": [\n{\"id\": 'a'}]}":   ":3: not valid JSON",
		"{\n\"agents\": [\n":                  ":2: not valid JSON: the file ends",
		"{\n\n\"agents\": {}}":                `:3: "agents" must be a list`,
		"{\"manifestVersion\": 2}":            ":1: manifest_version is 2",
		`{"mcpServers": {}}`:                  "tend agent import",
		"[]":                                  "must be an object",
		strings.Repeat("[", 5<<20):            "nested more than",
		"{\"agents\": [],\n\"k\": \"s3\\q\"}": ":2: not valid JSON",
	} {
		f := Files{Dir: t.TempDir()}
		path := write(t, f.ManifestPath(), text)
		_, err := f.ReadManifest()
		wantError(t, err, path, want)
		wantError(t, f.PutEntries(Entry{ID: "a"}), want)
		if read(t, path) != text || strings.Contains(err.Error(), `s3\q`) {
			t.Errorf("%.40q was changed or quoted: %v", text, err)
		}
	}
}

func TestABadEntryLeavesTheOthersUsable(t *testing.T) {
	f := Files{Dir: t.TempDir()}
	write(t, f.ManifestPath(), `{"agents": [
{"id": "../up", "binaries": {"PLATFORM": "x"}},
{"id": "out", "binaries": {"PLATFORM": "../../x"}},
{"id": "typed", "args": "-v"},
{"id": "good", "command": "sh", "categories": "odd", "size_bytes": "big"},
{"id": "good"},
{"id": "proto", "protocol": "grpc"}]}`)
	m, err := f.ReadManifest()
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{":2: \"../up\" is not an agent id", ":3: the binary", `:4: "args" must be a list`, "", ":6: there is already", `:7: "protocol"`} {
		if e := m.Entries[i]; want == "" && e.Fault != nil {
			t.Errorf("%s: %v", e.ID, e.Fault)
		} else if want != "" {
			wantError(t, e.Fault, want)
		}
	}
	if f.Binary(m.Entries[0]) != "" || f.Binary(m.Entries[1]) != "" {
		t.Error("a path was made from an unchecked id or binary")
	}
}

func TestOptionsKeepWhatTendDoesNotKnow(t *testing.T) {
	f := Files{Dir: t.TempDir()}
	path := write(t, filepath.Join(f.Dir, "tray-config.json"), `{"tray": {"size": 12345678901234567890},
// why
"agents": {"a": {"auto_start": true, "colour": "red"}, "b": {}}}`)
	for _, id := range []string{"a", "c"} {
		if err := f.SetOptions(api.AgentConfigureRequest{ID: id, AutoStart: new(false), RestartOnCrash: new(true)}); err != nil {
			t.Fatal(err)
		}
	}
	got, err := f.ReadOptions()
	if want := (map[string]Options{"a": {RestartOnCrash: true}, "b": {}, "c": {RestartOnCrash: true}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, kept := range []string{"12345678901234567890", "// why", `"colour"`} {
		if !strings.Contains(read(t, path), kept) {
			t.Errorf("%s is gone from %s", kept, read(t, path))
		}
	}

	const broken = "{\"agents\": {\n\"a\": {\"autoStart\": \"soon\"}}}"
	write(t, path, broken)
	wantError(t, f.SetOptions(api.AgentConfigureRequest{ID: "a", AutoStart: new(true)}), `tray-config.json:2: "autoStart" must be true or false`)
	if read(t, path) != broken {
		t.Error("the unreadable file was overwritten")
	}
}

func TestCrashLogKeepsTheLastEntriesAndSurvivesCorruption(t *testing.T) {
	f := Files{Dir: t.TempDir()}
	write(t, f.crashLog(), `[{"agentId": "cut`)
	for code := range 5 {
		if err := f.AddCrash(api.Crash{AgentID: "a", ExitCode: &code, Timestamp: time.Unix(9, 0)}, 3); err != nil {
			t.Fatal(err)
		}
	}
	var got []map[string]any
	if err := json.Unmarshal([]byte(read(t, f.crashLog())), &got); err != nil || len(got) != 3 ||
		!reflect.DeepEqual(got[0], map[string]any{"agentId": "a", "exitCode": 2.0, "signal": nil, "timestamp": "1970-01-01T00:00:09Z"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if read(t, f.crashLog()+".corrupt-9000") != `[{"agentId": "cut` {
		t.Error("the corrupt log was lost")
	}

	write(t, f.crashLog(), `[7, {"agentId": "a", "exitCode": null, "signal": "SIGSEGV", "timestamp": 9000}]`)
	crashes, err := f.ReadCrashes()
	if want := []api.Crash{{AgentID: "a", Signal: new("SIGSEGV"), Timestamp: time.Unix(9, 0).UTC()}}; err != nil || !reflect.DeepEqual(crashes, want) {
		t.Errorf("got %+v, %v", crashes, err)
	}
}

func TestProgram(t *testing.T) {
	f := Files{Dir: t.TempDir()}
	tool := write(t, filepath.Join(f.Dir, "bin", "tool"), "")
	write(t, filepath.Join(f.Dir, ".env"), "FROM_FILE=file\nBOTH=file\n")
	starter := Starter{Dir: "/start", Env: map[string]string{"PATH": filepath.Dir(tool), "WHO": "me", "MY_TOKEN": "made-up-one"}}

	p, err := f.Program(Entry{
		Command: "tool", EnvFile: ".env", Env: map[string]string{"BOTH": "${WHO}", "EMPTY": "${UNSET:-}"},
		Args: []string{"${FROM_FILE} ${BOTH} ${UNSET:-d} $WHO $${WHO} ${id} ${workspaceFolder}", "${MY_TOKEN}", "--api-key", "made-up-two", "--token=made-up-three", "db://u:made-up-four@h"},
	}, starter)
	if err != nil || p.Args[1] != "file me d $WHO ${WHO} ${id} /start" || p.Args[2] != "made-up-one" || p.Env["BOTH"] != "me" || p.Cwd != "/start" {
		t.Errorf("got %+v, %v", p, err)
	}
	if strings.Contains(p.Shown, "made-up") || !strings.Contains(p.Shown, "--api-key") {
		t.Errorf("shown as %s", p.Shown)
	}

	_, err = f.Program(Entry{Command: "tool", Env: map[string]string{"K": "${UNSET}"}}, starter)
	wantError(t, err, "needs the variable UNSET")
	_, err = f.Program(Entry{Command: "absent"}, starter)
	wantError(t, err, "not on PATH")
	_, err = f.Program(Entry{ID: "a", Binaries: map[string]string{"plan9": "a"}}, starter)
	wantError(t, err, "no binary for this platform")
	entry := Entry{ID: "a", Binaries: map[string]string{Platform(): "a"}}
	_, err = f.Program(entry, starter)
	wantError(t, err, "binary is missing", "tend agent install a")
	binary := write(t, filepath.Join(f.Dir, "agents", "a", "a"), "")
	if p, err = f.Program(entry, starter); err != nil || !slices.Equal(p.Args, []string{binary, "--stdio"}) {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestATildeIsTheStartersHome(t *testing.T) {
	f, home := Files{Dir: t.TempDir()}, t.TempDir()
	write(t, filepath.Join(home, "tool"), "")
	p, err := f.Program(Entry{
		Command: "~/tool", Cwd: "~", Env: map[string]string{"DATA": "~/data"},
		Args: []string{"~/s.py", "~", "~/dir/", "--root=~/x", "~/${NAME}:/in", "~other/x", "a~/b", "pkg@~1.2", "x=~/y", "${TILDE}"},
	}, Starter{Env: map[string]string{"HOME": home, "NAME": "n", "TILDE": "~/kept"}})
	want := []string{filepath.Join(home, "tool"), home + "/s.py", home, home + "/dir/", "--root=" + home + "/x", home + "/n:/in", "~other/x", "a~/b", "pkg@~1.2", "x=~/y", "~/kept"}
	if err != nil || !slices.Equal(p.Args, want) || p.Cwd != home || p.Env["DATA"] != home+"/data" {
		t.Errorf("got %+v, %v", p, err)
	}
}

func FuzzDocuments(f *testing.F) {
	for _, seed := range []string{gaiaManifest, vscodeConfig, `{"agents":{"a":{"autoStart":true}}}`, `[{"agentId":"a","timestamp":1e99}]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		located := func(err error) {
			if err != nil && !strings.HasPrefix(err.Error(), "f.") {
				t.Fatalf("%v does not name the file", err)
			}
		}
		for _, name := range []string{"f.json", "f.toml"} {
			servers, err := parseServers(name, text, Starter{})
			located(err)
			for _, s := range servers {
				if err := CheckID(s.entry.ID); err != nil {
					t.Fatal(err)
				}
			}
		}
		d, err := parseDocument("f.json", text)
		if located(err); err != nil {
			return
		}
		m, err := manifestOf(d)
		located(err)
		for _, e := range m.Entries {
			if binary := (Files{Dir: "d"}).Binary(e); binary != "" && !strings.HasPrefix(binary, filepath.Join("d", "agents", e.ID)+string(filepath.Separator)) {
				t.Fatalf("%q is outside the folder of %q", binary, e.ID)
			}
		}
		_, err = optionsOf(d)
		located(err)
		if _, err := json.Marshal(crashesOf(d)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestACrashLogInventsNoExitCodeOrTime(t *testing.T) {
	d, err := parseDocument("crash-log.json", []byte(`[
		{"agentId": "a", "exitCode": "n/a", "timestamp": "1970-01-01 00:00:09Z"},
		{"agentId": "a", "exitCode": "2", "timestamp": "1970-01-01T05:30:09.000+0530"},
		{"agentId": "a", "exitCode": 0, "timestamp": "yesterday"}]`))
	if err != nil {
		t.Fatal(err)
	}
	at := time.Unix(9, 0).UTC()
	want := []api.Crash{{AgentID: "a", Timestamp: at}, {AgentID: "a", ExitCode: new(2), Timestamp: at}, {AgentID: "a", ExitCode: new(0)}}
	if got := crashesOf(d); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
