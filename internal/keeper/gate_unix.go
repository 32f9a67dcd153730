//go:build unix

package keeper

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tend/tend/internal/keeper/proto"
)

// gateShell returns the program that is started under the name /bin/sh. dash drops
// variables with names such as "a.b". bash passes them on, and under that name keeps to POSIX.
func gateShell(env []string) string {
	if slices.ContainsFunc(env, func(entry string) bool { return !isShellName(nameOf(entry)) }) {
		if _, err := os.Stat(bash); err == nil {
			return bash
		}
	}
	return shell
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

func isShellName(name string) bool {
	for i, c := range []byte(name) {
		if letter := c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'; !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

// setBehindGate reports whether a variable would not get through the start of the shell.
func setBehindGate(name string, spec *proto.Spec) bool {
	switch name {
	case "OLDPWD": // cd replaces it
		return true
	case "IFS", "OPTIND", "PPID", "PS1", "PS2": // a shell sets its own, which shell text relies on
		return len(spec.Argv) > 0
	}
	// macOS removes these whenever it starts a program of its own.
	return name == "LD_LIBRARY_PATH" || strings.HasPrefix(name, "DYLD_") && isShellName(name)
}

// gateEnvironment returns the shell's environment, with the script that it runs ahead of
// the command. If the keeper dies first, the script's read fails and the command never runs.
func gateEnvironment(spec *proto.Spec) []string {
	script := fmt.Sprintf("read -r TEND_GATE <&3 || exit 126; exec 3<&-; unset TEND_GATE; umask %03o%s",
		spec.Umask&0o777, limitCommands(spec.Limits))
	if spec.Dir != "" {
		script += "; cd -- " + quote(spec.Dir) + " || exit 126; unset OLDPWD"
	}
	var env []string
	for _, entry := range spec.Env {
		if setBehindGate(nameOf(entry), spec) {
			script += "; command export " + quote(entry) + " 2>/dev/null || :" // bash refuses PPID
		} else {
			env = append(env, entry)
		}
	}
	return withVariable(env, "TEND_GATE", script)
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
