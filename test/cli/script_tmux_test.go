//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// terminalCommands let a script be a person at a real terminal, a tmux of its own:
//
//	terminal NAME COLS ROWS   open a terminal with a shell, whose prompt is "$ "
//	type NAME TEXT            type a line
//	press NAME KEYS...        press keys, by tmux's names for them
//	resize NAME COLS ROWS     change its size
//	sees NAME RE              wait until its screen matches
//	screen NAME               put its screen, with colours, in stdout
//	modes NAME [MODE...]      wait until these modes, and no others, are on
func terminalCommands() map[string]scriptCommand {
	return map[string]scriptCommand{
		"terminal": openTerminal,
		"type": func(ts *testscript.TestScript, _ bool, args []string) {
			tmux(ts, "send-keys", "-t", args[0], "-l", args[1]+"\r")
		},
		"press": func(ts *testscript.TestScript, _ bool, args []string) {
			tmux(ts, append([]string{"send-keys", "-t"}, args...)...)
		},
		"resize": func(ts *testscript.TestScript, _ bool, args []string) {
			tmux(ts, "resize-window", "-t", args[0], "-x", args[1], "-y", args[2])
		},
		"sees": func(ts *testscript.TestScript, _ bool, args []string) {
			eventually(ts, args[1], true, func() string { return tmux(ts, "capture-pane", "-p", "-t", args[0]) })
		},
		"screen": func(ts *testscript.TestScript, _ bool, args []string) {
			_, err := ts.Stdout().Write([]byte(tmux(ts, "capture-pane", "-p", "-e", "-t", args[0])))
			ts.Check(err)
		},
		"modes": func(ts *testscript.TestScript, _ bool, args []string) {
			const format = "#{?alternate_on,alternate ,}#{?cursor_flag,,hidden-cursor }#{?mouse_any_flag,mouse ,}" +
				"#{?keypad_cursor_flag,cursor-keys ,}#{?keypad_flag,keypad ,}#{?wrap_flag,,no-wrap }#{?scroll_region_upper,margins ,}"
			eventually(ts, `\A`+strings.Join(args[1:], " ")+`\z`, true, func() string {
				return strings.TrimSpace(tmux(ts, "display-message", "-p", "-t", args[0], format))
			})
		},
	}
}

func openTerminal(ts *testscript.TestScript, _ bool, args []string) {
	if ts.Getenv("TMUX_SOCKET") == "" {
		need(ts, false, []string{"tmux"})
		// Not under $WORK, whose path can be too long for a socket.
		dir, err := os.MkdirTemp("", "tmux")
		ts.Check(err)
		socket := filepath.Join(dir, "socket")
		ts.Setenv("TMUX_SOCKET", socket)
		ts.Defer(func() {
			_ = exec.Command("tmux", "-S", socket, "kill-server").Run() // it leaves with its last shell
			_ = os.RemoveAll(dir)
		})
	}
	// Through the script's exec, so that the shell has the script's environment.
	ts.Check(ts.Exec("tmux", "-S", ts.Getenv("TMUX_SOCKET"), "-f", os.DevNull, "-u",
		"new-session", "-d", "-s", args[0], "-x", args[1], "-y", args[2], "env", "PS1=$ ", "sh", "-i"))
	eventually(ts, `^\$`, true, func() string { return tmux(ts, "capture-pane", "-p", "-t", args[0]) })
}

func tmux(ts *testscript.TestScript, args ...string) string {
	out, err := exec.Command("tmux", append([]string{"-S", ts.Getenv("TMUX_SOCKET"), "-u"}, args...)...).CombinedOutput()
	if err != nil {
		ts.Fatalf("tmux %s: %v: %s", args[0], err, out)
	}
	return string(out)
}
