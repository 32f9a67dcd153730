package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/files/tomlfile"
)

// Import adds the servers of a host's MCP config to the manifest. One that cannot
// be imported is skipped with the reason. References to variables are kept, and
// looked up at each start.
func (f Files) Import(req api.AgentImportRequest) (api.AgentImportResult, error) {
	result := api.AgentImportResult{Manifest: f.ManifestPath(), Imported: []api.ImportedServer{}, Skipped: []api.SkippedServer{}}
	starter := StarterOf(req.Origin)
	path := resolve(req.Path, cmp.Or(starter.Dir, starter.home()), starter)
	servers, err := readServers(path, starter)
	if err != nil {
		return result, err
	}
	manifest, err := f.ReadManifest()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return result, err
	}

	var entries []Entry
	given := map[string]bool{}
	for _, s := range servers {
		s.entry.Shared = req.Shared
		for n, stem := 2, s.entry.ID; given[s.entry.ID]; n++ {
			s.entry.ID = fmt.Sprintf("%s-%d", stem, n)
		}
		given[s.entry.ID] = s.skip == ""
		if old, taken := manifest.Find(s.entry.ID); s.skip == "" && taken && !req.Replace {
			s.skip = fmt.Sprintf("the manifest already has another %q; pass --replace to overwrite it", old.ID)
			if old.About = (api.Agent{}); reflect.DeepEqual(old, s.entry) {
				s.skip = fmt.Sprintf("it is already in the manifest, as %q", old.ID)
			}
		}
		if s.skip != "" {
			result.Skipped = append(result.Skipped, api.SkippedServer{Name: s.entry.Name, Line: s.line, Reason: s.skip})
			continue
		}
		entries = append(entries, s.entry)
		result.Imported = append(result.Imported, api.ImportedServer{Name: s.entry.Name, ID: s.entry.ID, Notes: s.notes})
	}
	if req.DryRun || len(entries) == 0 {
		return result, nil
	}
	return result, f.PutEntries(entries...)
}

// server is one entry of a host's config, translated.
type server struct {
	entry Entry
	line  int
	notes []string
	// skip says why it cannot be imported.
	skip string
}

func readServers(path string, starter Starter) ([]server, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return parseServers(path, text, starter)
}

func parseServers(path string, text []byte, starter Starter) (servers []server, err error) {
	const tomlServers = "mcp_servers"
	var toml *tomlfile.File
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		if toml, err = tomlfile.Parse(path, text); err != nil {
			return nil, err
		}
		if text, err = json.Marshal(map[string]any{tomlServers: toml.Values[tomlServers]}); err != nil {
			return nil, textfile.Errorf(path, toml.Line(tomlServers), "a server has inf or nan for a value; write it in quotes")
		}
	}
	d, err := parseDocument(path, text)
	if err != nil {
		return nil, err
	}
	groups := serverGroups(d.root(), projectOf(path, starter))
	if err := d.takeFault(); err != nil {
		return nil, err
	}
	for _, g := range groups {
		for name, n := range g.servers.members() {
			if g.bare && (n.kind() != '{' || name == "inputs") {
				continue
			}
			s := translate(name, n, g.project, starter)
			if toml != nil {
				s.line = toml.Line(tomlServers, name)
			}
			servers = append(servers, s)
		}
	}
	return servers, d.takeFault()
}

// group is an object whose members are servers.
type group struct {
	servers node
	// project is the folder that they run in, or "" if they are the user's, for any project.
	project string
	// bare says that the object is the file's root, which may hold other things too.
	bare bool
}

func serverGroups(root node, project string) (groups []group) {
	add := func(n node, project string) {
		if !n.absent() {
			groups = append(groups, group{servers: n, project: project})
		}
	}
	add(root.field("mcpServers"), project)
	add(root.field("servers"), project)
	add(root.field("context_servers"), project)
	if mcp := root.field("mcp"); mcp.kind() == '{' && !looksLikeServer(mcp) {
		if nested := mcp.field("servers"); !nested.absent() {
			mcp = nested
		}
		add(mcp, project)
	}
	if projects := root.field("projects"); projects.kind() == '{' {
		for dir, n := range projects.members() {
			if n.kind() == '{' {
				add(n.field("mcpServers"), dir)
			}
		}
	}
	if len(groups) > 0 {
		return groups
	}
	for _, n := range root.members() {
		if looksLikeServer(n) {
			return []group{{servers: root, project: project, bare: true}}
		}
	}
	root.faultf(`there are no MCP servers here; they are looked for under "mcpServers", "servers" and "mcp", and at the top`)
	return nil
}

func looksLikeServer(n node) bool {
	return n.kind() == '{' && (!n.field("command").absent() || isRemote(n))
}

func isRemote(n node) bool {
	return !n.field("url").absent() || !n.field("httpUrl").absent() || !n.field("serverUrl").absent()
}

// projectOf returns the project that a config belongs to, or "" for one of the user's own.
func projectOf(path string, starter Starter) string {
	dir := filepath.Dir(path)
	if slices.Contains([]string{".vscode", ".cursor", ".roo", ".gemini", ".codex", ".claude", ".zed", ".kiro", ".amazonq"}, filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	if below, err := filepath.Rel(starter.home(), dir); err == nil {
		if top, _, _ := strings.Cut(filepath.ToSlash(below), "/"); slices.Contains([]string{".", ".config", ".codeium", "Library", "AppData"}, top) {
			return ""
		}
	}
	return dir
}

func translate(name string, n node, project string, starter Starter) server {
	s := server{line: n.line(), entry: Entry{ID: idFor(name), Name: name, Protocol: api.ProtocolMCP}}
	e := &s.entry
	if command := n.field("command"); command.kind() == '[' {
		if words := command.texts(); len(words) > 0 {
			e.Command, e.Args = words[0], append(e.Args, words[1:]...)
		}
	} else {
		e.Command = command.word()
	}
	e.Args = append(e.Args, n.field("args").texts()...)
	e.Description, e.EnvFile, e.Cwd = n.field("description").text(), n.field("envFile").text(), n.field("cwd").text()
	env := n.field("env")
	if env.absent() {
		env = n.field("environment")
	}
	for variable, value := range env.members() {
		if k := value.kind(); k == '{' || k == '[' {
			value.faultf(`the value of %s in "env" is not a string, and tend cannot look it up; write it as "${%[1]s}" and export that`, variable)
		}
	}
	e.Env = env.textMap()
	enabled := n.field("enabled")
	disabled := n.field("disabled").flag() || !enabled.absent() && !enabled.flag()
	remote, fault := isRemote(n), n.doc.takeFault()

	switch program := strings.TrimSuffix(filepath.Base(e.Command), ".exe"); {
	case disabled:
		s.skip = "it is disabled"
	case remote && e.Command == "":
		s.skip = "it is a remote server (url), so there is nothing to start"
	case fault != nil:
		s.skip = errors.Unwrap(fault).Error()
	case e.Command == "":
		s.skip = `it has no "command"`
	case program == "tend":
		s.skip = "it already runs through tend"
	default:
		s.localize(project, starter)
	}
	return s
}

// idFor makes an id from a name such as "microsoft/playwright-mcp".
func idFor(name string) string {
	id := strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !idRune(r) }), "-")
	id = strings.TrimLeft(id, "._-")
	return cmp.Or(id[:min(len(id), 120)], "server")
}

// hostReference matches the references that only a host understands, such as ${input:key} and opencode's {env:KEY}.
var hostReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$?\{env:[^}]+\}|\$\{((input|config|command):[^}]+|workspace\w+|userHome|pathSeparator|/)\}`)
})

// localize rewrites the host's references as the manifest's, and notes what is left for the person to do.
func (s *server) localize(project string, starter Starter) {
	e := &s.entry
	note := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(s.notes, text) {
			s.notes = append(s.notes, text)
		}
	}
	rewrite := func(text string) string {
		text = hostReference().ReplaceAllStringFunc(text, func(whole string) string {
			switch kind, name, _ := strings.Cut(strings.Trim(whole, "${}"), ":"); kind {
			case "env":
				if !strings.Contains(name, ":-") {
					name += ":-"
				}
				return "${" + name + "}"
			case "input":
				note("%s is asked for by the host; tend reads it from the variable %s", whole, variableFor(name))
				return "${" + variableFor(name) + "}"
			case "workspaceFolder", "workspaceRoot":
				return cmp.Or(project, "${workspaceFolder}")
			case "workspaceFolderBasename":
				return filepath.Base(cmp.Or(project, starter.Dir))
			case "userHome":
				return starter.home()
			case "pathSeparator", "/":
				return string(filepath.Separator)
			}
			s.skip = fmt.Sprintf("only its host can work out %s; write the value in its place", whole)
			return whole
		})
		x := expander{vars: starter.Env}
		if x.expand(text); x.missing != "" && !slices.ContainsFunc(s.notes, func(n string) bool { return strings.HasSuffix(n, " "+x.missing) }) {
			note("to start, it needs the variable %s", x.missing)
		}
		return text
	}
	place := func(path string) string {
		if path = rewrite(path); path == "" || strings.HasPrefix(path, "${") {
			return path
		}
		return resolve(path, cmp.Or(project, starter.home()), starter)
	}

	e.Command, e.Cwd, e.EnvFile = rewrite(e.Command), cmp.Or(place(e.Cwd), project), place(e.EnvFile)
	for i, arg := range e.Args {
		e.Args[i] = rewrite(arg)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		e.Env[name] = rewrite(e.Env[name])
	}
	// Some hosts split "npx -y server" into words. A path may have spaces of its own.
	if words := strings.Fields(e.Command); len(words) > 1 && !strings.ContainsAny(words[0], `/\`) && !strings.ContainsAny(e.Command, `'"`) {
		e.Command, e.Args = words[0], append(words[1:], e.Args...)
	}
	if _, err := os.Stat(e.EnvFile); err != nil && filepath.IsAbs(e.EnvFile) {
		note("to start, it needs the file %s", e.EnvFile)
	}
}

// variableFor makes a variable's name from an input's id.
func variableFor(id string) string {
	name := strings.ToUpper(strings.Join(strings.FieldsFunc(id, func(r rune) bool { return !alphanumeric(r) }), "_"))
	if name == "" || name[0] <= '9' {
		return "INPUT_" + name
	}
	return name
}
