package setup

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tend/tend/internal/files/textfile"
	"github.com/tend/tend/internal/files/tomlfile"
	"github.com/tend/tend/internal/sys/home"
)

// parallelKey lets Codex make other calls while one of tend's waits.
const parallelKey = "supports_parallel_tool_calls"

// tomlEntry returns tend's table of a decoded file, or nil.
func (h Host) tomlEntry(file *tomlfile.File) map[string]any {
	servers, _ := file.Values[h.servers].(map[string]any)
	entry, _ := servers[serverName].(map[string]any)
	return entry
}

// tomlCommand returns the command line of tend's table, or nil if there is none.
func (h Host) tomlCommand(file *tomlfile.File) []string {
	entry := h.tomlEntry(file)
	command, ok := entry["command"].(string)
	if !ok {
		return nil
	}
	line := []string{command}
	args, _ := entry["args"].([]any)
	for _, arg := range args {
		line = append(line, fmt.Sprint(arg))
	}
	return line
}

func (h Host) tomlHome(file *tomlfile.File) string {
	env, _ := h.tomlEntry(file)["env"].(map[string]any)
	dir, _ := env[home.Variable].(string)
	return dir
}

func (h Host) addTOMLServer(server Server) edit {
	return func(path string, text []byte) ([]byte, error) {
		file, err := tomlfile.Parse(path, text)
		if err != nil {
			return nil, err
		}
		if len(h.tomlEntry(file)) > 0 && h.tomlCommand(file) == nil {
			return nil, textfile.Errorf(path, file.Line(h.servers, serverName), "%w", errForeign)
		}
		if h.tomlEntry(file) == nil {
			if text = bytes.Clone(text); len(text) > 0 {
				text = append(bytes.TrimSuffix(text, []byte("\n")), "\n\n"...)
			}
			text = fmt.Appendf(text, "[%s.%s]\n", h.servers, serverName)
		}
		values := object{{"command", server.Command}, {"args", server.args}}
		if h.tomlEntry(file)[parallelKey] == nil {
			values = append(values, member{parallelKey, true})
		}
		for _, name := range slices.Sorted(maps.Keys(server.Env)) {
			values = append(values, member{"env." + name, server.Env[name]})
		}
		for _, m := range values {
			if file, err := tomlfile.Parse(path, text); err == nil {
				text = setKey(text, file, append([]string{h.servers, serverName}, strings.Split(m.name, ".")...), m.value)
			}
		}
		return text, h.checkTOML(path, file, text, append([]string{server.Command}, server.args...))
	}
}

// setKey replaces the assignment at path, or adds one beside its nearest relative.
func setKey(text []byte, file *tomlfile.File, path []string, value any) []byte {
	// JSON's strings and lists are TOML's too.
	literal := encode(value, "", "")
	var have any = file.Values
	for _, name := range path {
		table, _ := have.(map[string]any)
		have = table[name]
	}
	if encode(have, "", "") == literal {
		return text
	}
	for depth := len(path); depth > 0; depth-- {
		for i, key := range slices.Backward(file.Keys) {
			if !key.Under(path[:depth]...) {
				continue
			}
			owner := ownerOf(file.Keys, i)
			if len(owner) > depth {
				continue // it is in a table further down
			}
			assignment := strings.Join(path[len(owner):], ".") + " = " + literal
			switch {
			case depth == len(path):
				return slices.Concat(text[:key.Start], []byte(assignment), text[key.End:])
			case key.Inline:
				return slices.Concat(text[:key.End], []byte(", "+assignment), text[key.End:])
			default:
				end := lineEnd(text, key.End)
				return slices.Concat(text[:end], []byte("\n"+assignment), text[end:])
			}
		}
	}
	return text
}

// ownerOf returns the path of the table that a key is written in; a header is its own.
func ownerOf(keys []tomlfile.Key, i int) []string {
	for _, key := range slices.Backward(keys[:i+1]) {
		encloses := key.Start < keys[i].Start && key.End > keys[i].End
		if key.Header || encloses {
			return key.Path
		}
	}
	return nil
}

func lineEnd(text []byte, from int) int {
	if i := bytes.IndexByte(text[from:], '\n'); i >= 0 {
		return from + i
	}
	return len(text)
}

// removeTOMLServer takes out the lines of tend's table. Comments on lines of their own stay.
func (h Host) removeTOMLServer(path string, text []byte) ([]byte, error) {
	file, err := tomlfile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Backward(file.Keys) {
		if key.Inline || !key.Under(h.servers, serverName) {
			continue
		}
		before := text[:bytes.LastIndexByte(text[:key.Start], '\n')+1]
		after := text[min(lineEnd(text, key.End)+1, len(text)):]
		if key.Header && bytes.HasSuffix(before, []byte("\n\n")) && (len(after) == 0 || after[0] == '\n') {
			before = before[:len(before)-1]
		}
		text = slices.Concat(before, after)
	}
	return text, h.checkTOML(path, file, text, nil)
}

// checkTOML makes sure that an edit gave tend this command line and changed
// nothing else: TOML has more ways to write a table than the edits know.
func (h Host) checkTOML(path string, old *tomlfile.File, text []byte, command []string) error {
	rest := func(file *tomlfile.File) string {
		values := maps.Clone(file.Values)
		if servers, ok := values[h.servers].(map[string]any); ok {
			servers = maps.Clone(servers)
			delete(servers, serverName)
			if values[h.servers] = servers; len(servers) == 0 {
				delete(values, h.servers)
			}
		}
		canonical, _ := toml.Marshal(values)
		return string(canonical)
	}
	file, err := tomlfile.Parse(path, text)
	if err != nil || !slices.Equal(h.tomlCommand(file), command) || rest(file) != rest(old) {
		return textfile.Errorf(path, old.Line(h.servers), "cannot edit %s as it is written here; write each server as a [%[1]s.NAME] table, or copy in what --print shows", h.servers)
	}
	return nil
}
