package catalog

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tend/tend/api"
)

const manifestName = "agent-manifest.json"

// Files says where the agents' files are. Those that change a file must not run at the same time.
type Files struct {
	// Dir is laid out like ~/.gaia.
	Dir string
	// Manifest, if set, is used in place of the one in Dir.
	Manifest string
}

// ManifestPath returns the manifest in use, or where a new one goes.
func (f Files) ManifestPath() string {
	if f.Manifest != "" {
		return f.Manifest
	}
	first, second := filepath.Join(f.Dir, manifestName), filepath.Join(f.Programs(), manifestName)
	if _, err := os.Lstat(first); errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Lstat(second); err == nil {
			return second
		}
	}
	return first
}

// Programs returns the folder that holds a folder for each installed agent.
func (f Files) Programs() string { return filepath.Join(f.Dir, "agents") }

// Platform returns the manifest's key for this system.
func Platform() string {
	if runtime.GOOS == "windows" {
		return "win32"
	}
	return runtime.GOOS
}

// CheckID returns an error unless id can name an agent, and so a folder.
func CheckID(id string) error {
	valid := id != "" && len(id) <= 128 && alphanumeric(rune(id[0])) && !strings.ContainsFunc(id, func(r rune) bool { return !idRune(r) })
	if !valid {
		return api.Errorf(api.Invalid, "%.140q is not an agent id; use up to 128 letters, digits, '.', '_' and '-', beginning with a letter or digit", id)
	}
	return nil
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func idRune(r rune) bool { return alphanumeric(r) || r == '.' || r == '_' || r == '-' }

// Entry is one agent of the manifest. Its JSON form is the part that tend writes.
type Entry struct {
	ID          string            `json:"id"`
	Name        string            `json:"name,omitempty"`
	Description string            `json:"description,omitempty"`
	Protocol    api.Protocol      `json:"protocol,omitempty"`
	Command     string            `json:"command,omitempty"`
	Args        []string          `json:"args,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	EnvFile     string            `json:"env_file,omitempty"`
	Cwd         string            `json:"cwd,omitempty"`
	Shared      bool              `json:"shared,omitempty"`
	// Binaries, DownloadURLs and SHA256 are keyed by [Platform].
	Binaries     map[string]string `json:"binaries,omitempty"`
	DownloadURLs map[string]string `json:"download_urls,omitempty"`
	SHA256       map[string]string `json:"sha256,omitempty"`

	// About holds the fields that are only shown.
	About api.Agent `json:"-"`
	// Fault says why the entry cannot be used.
	Fault error `json:"-"`
}

// Describe returns what the manifest says of the agent.
func (e Entry) Describe() api.Agent {
	a := e.About
	a.ID, a.Name, a.Description, a.Protocol, a.Shared = e.ID, cmp.Or(e.Name, e.ID), e.Description, e.Protocol, e.Shared
	a.Installable = e.DownloadURLs[Platform()] != ""
	return a
}

// Manifest is the list of agents.
type Manifest struct {
	Path string
	// Entries includes those with a fault, which don't keep the others from being used.
	Entries []Entry
}

// Find returns the entry with the given id.
func (m Manifest) Find(id string) (Entry, bool) {
	if i := slices.IndexFunc(m.Entries, func(e Entry) bool { return e.ID == id }); i >= 0 {
		return m.Entries[i], true
	}
	return Entry{}, false
}

// ReadManifest reads the manifest. With none there are no agents, unless a setting named it.
func (f Files) ReadManifest() (Manifest, error) {
	path := f.ManifestPath()
	d, err := readDocument(path)
	if errors.Is(err, fs.ErrNotExist) && f.Manifest == "" {
		return Manifest{Path: path}, nil
	} else if err != nil {
		return Manifest{Path: path}, err
	}
	return manifestOf(d)
}

func manifestOf(d *document) (Manifest, error) {
	m, root := Manifest{Path: d.path}, d.root()
	if version := root.field("manifest_version"); !version.absent() && version.number() != 1 {
		version.faultf("manifest_version is %s, and this tend reads 1; upgrade tend", version.text())
	}
	list := root.field("agents")
	if list.absent() {
		root.faultf(`there is no "agents" list; add one, or if this is a host's MCP config, use tend agent import`)
	}
	elements := list.elements()
	if err := d.takeFault(); err != nil {
		return m, err
	}
	for _, n := range elements {
		entry := entryOf(n)
		if _, taken := m.Find(entry.ID); taken {
			n.faultf("there is already an agent %q; give this one another id", entry.ID)
		}
		entry.Fault = d.takeFault()
		m.Entries = append(m.Entries, entry)
	}
	return m, nil
}

func entryOf(n node) Entry {
	e := Entry{
		ID:           n.field("id").word(),
		Name:         n.field("name").text(),
		Description:  n.field("description").text(),
		Protocol:     api.Protocol(strings.ToLower(cmp.Or(n.field("protocol").word(), string(api.ProtocolJSONRPC)))),
		Command:      n.field("command").word(),
		Args:         n.field("args").texts(),
		Env:          n.field("env").textMap(),
		EnvFile:      n.field("env_file").text(),
		Cwd:          n.field("cwd").text(),
		Shared:       n.field("shared").flag(),
		Binaries:     n.field("binaries").textMap(),
		DownloadURLs: n.field("download_urls").textMap(),
		SHA256:       n.field("sha256").textMap(),
	}
	if err := CheckID(e.ID); err != nil {
		n.faultf("%v", err)
	}
	if e.Protocol != api.ProtocolJSONRPC && e.Protocol != api.ProtocolMCP {
		n.field("protocol").faultf(`"protocol" must be "jsonrpc" or "mcp"`)
	}
	if binary := e.Binaries[Platform()]; binary != "" && (!filepath.IsLocal(binary) || filepath.Clean(binary) == ".") {
		n.field("binaries").faultf(`the binary %q is not inside agents/%s; for a program elsewhere, use "command"`, binary, e.ID)
	}

	// What is only shown is no reason to refuse an agent, whatever shape it has.
	fault := n.doc.fault
	e.About = api.Agent{
		Version:       n.field("version").text(),
		Language:      n.field("language").text(),
		Icon:          n.field("icon").text(),
		Categories:    n.field("categories").texts(),
		Capabilities:  capabilitiesOf(n.field("capabilities")),
		SizeBytes:     n.field("size_bytes").number(),
		ToolsCount:    int(n.field("tools_count").number()),
		RequiresAdmin: n.field("requires_admin").flag(),
	}
	n.doc.fault = fault
	return e
}

// capabilitiesOf reads a list of names or of descriptions, or an object of flags.
func capabilitiesOf(n node) (list []api.AgentCapability) {
	for name, on := range n.members() {
		if on.kind() != 'f' {
			list = append(list, api.AgentCapability{Name: name})
		}
	}
	for _, c := range n.elements() {
		list = append(list, api.AgentCapability{
			Name:        cmp.Or(c.text(), c.field("name").text()),
			Description: c.field("description").text(),
			LongRunning: c.field("is_long_running").flag() || c.field("long_running").flag(),
		})
	}
	return list
}

// PutEntries adds entries to the manifest, each in place of any with its id.
func (f Files) PutEntries(entries ...Entry) error {
	path := f.ManifestPath()
	d, err := readDocument(path)
	if errors.Is(err, fs.ErrNotExist) {
		d, err = parseDocument(path, []byte(`{"manifest_version": 1, "agents": []}`))
	}
	if err != nil {
		return err
	}
	m, err := manifestOf(d)
	if err != nil {
		return err
	}
	list := d.root().field("agents")
	for _, entry := range entries {
		if i := slices.IndexFunc(m.Entries, func(e Entry) bool { return e.ID == entry.ID }); i >= 0 {
			list.elements()[i].value.Value = encode(entry).Value
		} else {
			list.push(entry)
		}
	}
	return d.write()
}
