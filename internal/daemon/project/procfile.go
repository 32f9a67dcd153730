package project

import (
	"strings"

	"github.com/tend/tend/api"
)

// parseProcfile reads "name: command" lines. Other runners skip a line that they
// cannot read, which leaves a process missing with no word of why.
func parseProcfile(path, text string) ([]Process, error) {
	var processes []Process
	lines := map[string]int{}
	at := place{path: path}
	for line := range strings.Lines(text) {
		at.line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, command, found := strings.Cut(line, ":")
		name, command = strings.TrimSpace(name), strings.TrimSpace(command)
		switch {
		case !found:
			return nil, at.errorf(`no colon; write "name: command", or begin a comment with #`)
		case !isName(name):
			return nil, at.errorf(`%.40q is not a process name; write "name: command", with letters, digits, "_", "-" and "." in the name`, name)
		case command == "" || command[0] == '#':
			return nil, at.errorf("%q has no command; put the whole command on this line, after the colon", name)
		case lines[name] != 0:
			return nil, at.errorf("%q is already declared on line %d; rename or remove one", name, lines[name])
		}
		lines[name] = at.line
		processes = append(processes, Process{Spec: api.Spec{Name: name, Command: command}, at: at})
	}
	if len(processes) == 0 {
		return nil, place{path: path}.errorf(`no process is declared; add a line such as "web: npm start"`)
	}
	return processes, nil
}
