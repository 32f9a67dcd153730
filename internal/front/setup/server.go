package setup

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tend/tend/internal/sys/home"
)

// Server is how a host is to run tend.
type Server struct {
	// Command is the path of the binary, or its name if the host is to look in PATH.
	Command string
	// Flags are --host and --workspace, for the server and for hooks.
	Flags []string
	Env   map[string]string
	// Windows says that the host runs there.
	Windows bool

	args []string
}

// entry is what a host's file has under tend's name.
type entry struct {
	// command is nil if there is none.
	command []string
	home    string
	// filtered is set if the person has limited the variables that the host's own shell gets.
	filtered bool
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

// The flags of "tend mcp" that suit some hosts.
const (
	adoptFlag   = "--adopt"
	inheritFlag = "--inherit-env"
)

// Adopts reports whether an entry's command line adopts its host.
func Adopts(command []string) bool {
	return slices.Contains(command, adoptFlag) || slices.Contains(command, adoptFlag+"=true")
}

// CanAdopt reports whether an entry with this command line could adopt the host, on this system.
func (h Host) CanAdopt(command []string) bool {
	_, remote := findFlag(command, "--host")
	return h.terminal && remote == "" && runtime.GOOS != "windows"
}

// suit adds the flags that a host needs, where they can work. An older entry adopts only if that is asked for.
func (h Host) suit(req Request, old entry) []string {
	args := req.Server.args
	names := func(flag string) func(string) bool {
		return func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") }
	}
	wanted := req.Adopt == Always || req.Adopt == IfNew && old.command == nil
	switch {
	case req.Adopt == Never:
		args = slices.DeleteFunc(args, names(adoptFlag))
	case wanted && h.CanAdopt(args) && !Adopts(args):
		args = append(slices.DeleteFunc(args, names(adoptFlag)), adoptFlag)
	}
	// Both flags need a view of the host's process.
	if h.stripsEnv && h.CanAdopt(args) && !old.filtered && !slices.ContainsFunc(args, names(inheritFlag)) {
		args = append(args, inheritFlag)
	}
	return args
}

// Inherits reports whether an entry's command line takes over its host's variables.
func Inherits(command []string) bool { return slices.Contains(command, inheritFlag) }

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

// Resolves reports where a command leads, and whether that is this binary.
func Resolves(command, binary string) (path string, same bool, err error) {
	if path, err = exec.LookPath(command); err != nil {
		return "", false, err
	}
	found, errFound := os.Stat(path)
	ours, errOurs := os.Stat(binary)
	return path, errFound == nil && errOurs == nil && os.SameFile(found, ours), nil
}
