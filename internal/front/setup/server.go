package setup

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/home"
)

// Server is how a host is to run tend.
type Server struct {
	// Command is the path of the binary, or its name if the host is to look in PATH.
	Command string
	// Flags are --host and --workspace, for the server and for hooks.
	Flags []string
	Env   map[string]string

	args []string
}

// entry is what a host's file has under tend's name.
type entry struct {
	// command is nil if there is none.
	command []string
	home    string
}

// over returns the server as it is to replace an earlier entry. What that has and s does
// not give stays, and counts for the hooks too, so that they reach the same tend.
func (s Server) over(old entry) (Server, error) {
	s.args = []string{"mcp"}
	if len(old.command) > 1 {
		program, args := old.command[0], old.command[1:]
		if !strings.HasPrefix(filepath.Base(program), serverName) && args[0] != "mcp" {
			return s, fmt.Errorf("tend is already run through %q; keep that entry, or run setup with --remove first", program)
		}
		if slices.Contains(args, "mcp") {
			s.args = slices.Clone(args)
		}
	}
	given := s.Flags
	s.Flags = nil
	for _, flag := range []string{"--host", "--workspace"} {
		at, kept := findFlag(s.args, flag)
		_, value := findFlag(given, flag)
		switch {
		case value == "":
			value = kept
		case kept == "":
			s.args = append(s.args, flag, value)
		default:
			s.args[at] = strings.TrimSuffix(s.args[at], kept) + value
		}
		if value != "" {
			s.Flags = append(s.Flags, flag, value)
		}
	}
	if s.Env == nil && old.home != "" {
		s.Env = map[string]string{home.Variable: old.home}
	}
	return s, nil
}

// findFlag returns a flag's value, and the index of the argument that ends with it.
func findFlag(args []string, flag string) (at int, value string) {
	for i, arg := range args {
		if value, joined := strings.CutPrefix(arg, flag+"="); joined {
			return i, value
		} else if arg == flag && i+1 < len(args) {
			return i + 1, args[i+1]
		}
	}
	return 0, ""
}

// shellText returns the command of a hook.
func (s Server) shellText(verb string) string {
	var words []string
	if runtime.GOOS != "windows" {
		for _, name := range slices.Sorted(maps.Keys(s.Env)) {
			words = append(words, name+"="+quote(s.Env[name]))
		}
	}
	words = append(words, quote(filepath.ToSlash(s.Command)), verb)
	for _, flag := range s.Flags {
		words = append(words, quote(flag))
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	quoted := api.ShellWord(word)
	if runtime.GOOS == "windows" && quoted != word {
		return `"` + word + `"`
	}
	return quoted
}

// Resolves reports where a command leads, and whether that is this binary.
func Resolves(command, binary string) (path string, same bool, err error) {
	if path, err = exec.LookPath(command); err != nil {
		return "", false, err
	}
	found, errFound := os.Stat(path)
	ours, errOurs := os.Stat(binary)
	return path, errFound == nil && errOurs == nil && os.SameFile(found, ours), nil
}
