package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// launch starts the run's first process: cmd.exe for shell text, else the program itself.
func (r *run) launch(spec *proto.Spec) (err error) {
	p := process{dir: spec.Dir, env: spec.Env}
	if getVariable(p.env, "SystemRoot") == "" { // without it, not even sockets work
		p.env = append(p.env, "SystemRoot="+os.Getenv("SystemRoot"))
	}
	if p.program, p.line, err = commandLine(spec); err != nil {
		return err
	}
	var theirs files // the child's ends, which we close once it has them
	defer theirs.close()
	r.stdio = noStdio()
	if err = r.stdio.connect(r, spec, &p, &theirs); err == nil {
		r.tree, err = p.start(r.keeper.tracker, spec.Run, spec.Mark, r)
	}
	if err != nil {
		theirs.close()
		r.stdio.close()
	} else if spec.LowPriority {
		r.lowerPriority()
	}
	return err
}

// Interrupt implements tree.Interrupter. On a terminal it types Ctrl-C. Otherwise
// it sends a console break, since a new process group is deaf to Ctrl-C, and for
// TERM it also ends stdin.
func (r *run) Interrupt(sig tree.Signal) {
	if r.stdio.terminal {
		_, _ = r.input.add(r, "", []byte{'C' & 0x1f}, false)
		return
	}
	if sig == tree.Term {
		_, _ = r.input.add(r, "", nil, true)
	}
	// A break for a group that no longer exists can reach the whole console.
	if !isClosed(r.exited) {
		_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(r.tree.PID))
	}
}

func commandLine(spec *proto.Spec) (program, line string, err error) {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return "", "", err
	}
	shell := filepath.Join(system, "cmd.exe")
	if len(spec.Argv) == 0 {
		if strings.ContainsAny(strings.TrimSpace(spec.Command), "\r\n") {
			return "", "", errors.New("cmd.exe would run only the first line of the command; join the lines with && or put them in a script")
		}
		// With /s, cmd.exe drops the outer quotes and leaves the rest as it is.
		return shell, `cmd.exe /d /s /c "` + strings.TrimSpace(spec.Command) + `"`, nil
	}
	if program, err = findProgram(spec.Argv[0], spec.Dir, spec.Env); err != nil {
		return "", "", err
	}
	if kind := strings.ToLower(filepath.Ext(program)); kind != ".bat" && kind != ".cmd" {
		return program, windows.ComposeCommandLine(spec.Argv), nil
	}
	line, err = batchLine(append([]string{program}, spec.Argv[1:]...))
	return shell, `cmd.exe /d /e:on /v:off /s /c "` + line + `"`, err
}

// batchLine quotes for cmd.exe, which reads a batch file's arguments by rules of
// its own: an & in one would otherwise start another command.
func batchLine(args []string) (string, error) {
	plain := func(r rune) bool {
		return r > 0x7f || 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || strings.ContainsRune(`#$*+-./:?@\_`, r)
	}
	words := make([]string, len(args))
	for i, arg := range args {
		if strings.ContainsAny(arg, "\r\n") {
			return "", fmt.Errorf("%s is a batch file, which can't be given an argument with a line break", args[0])
		}
		if words[i] = arg; arg != "" && !strings.ContainsFunc(arg, func(r rune) bool { return !plain(r) }) {
			continue
		}
		pieces := strings.Split(arg, `"`)
		for j, piece := range pieces { // backslashes before a quote are doubled
			pieces[j] += piece[len(strings.TrimRight(piece, `\`)):]
		}
		// %cd:~,% expands to nothing, and keeps %NAME% from being seen as a variable.
		words[i] = `"` + strings.ReplaceAll(strings.Join(pieces, `""`), "%", "%%cd:~,%") + `"`
	}
	return strings.Join(words, " "), nil
}

// findProgram searches the run's PATH, where exec.LookPath would search ours.
func findProgram(name, dir string, env []string) (string, error) {
	folders := filepath.SplitList(getVariable(env, "PATH"))
	if strings.ContainsAny(name, `:\/`) {
		folders = []string{""}
	}
	endings := strings.Split(cmp.Or(getVariable(env, "PATHEXT"), ".COM;.EXE;.BAT;.CMD"), ";")
	if filepath.Ext(name) != "" {
		endings = append([]string{""}, endings...)
	}
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		for _, ending := range endings {
			if info, err := os.Stat(path + ending); err == nil && !info.IsDir() {
				return path + ending, nil
			}
		}
	}
	return "", fmt.Errorf("there is no program %q; check its name and PATH", name)
}

// getVariable ignores case, as Windows does.
func getVariable(env []string, name string) (value string) {
	for _, entry := range env {
		if key, rest, _ := strings.Cut(entry, "="); strings.EqualFold(key, name) {
			value = rest
		}
	}
	return value
}
