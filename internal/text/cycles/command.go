package cycles

import (
	"path"
	"slices"
	"strings"
)

// The bounds on the search of one command, whose scripts may call each other.
const (
	maxDepth    = 6
	maxCommands = 200
)

var (
	// launchers run the program that is named after them.
	launchers = []string{
		"exec", "env", "nice", "time", "cross-env", "dotenv", "npx", "bunx", "pnpx", "dlx", "node", "python", "python3",
		"uv", "uvx", "poetry", "pipenv", "run",
	}
	// packageManagers also run the scripts of a package.json.
	packageManagers = []string{"npm", "pnpm", "yarn", "bun"}
	// shells take whole commands as arguments.
	shells = []string{"sh", "bash", "zsh", "dash", "concurrently"}
	// scriptRunners take the names of scripts as arguments.
	scriptRunners = []string{"run-p", "run-s", "npm-run-all"}
)

// Scripts returns the scripts of the package in a folder, which is relative to the command's own.
type Scripts func(dir string) map[string]string

// Recognize returns the names of the watchers that shell text runs, directly or through a package's scripts.
func Recognize(command string, scripts Scripts) []string {
	r := recognizer{scripts: scripts}
	r.text(command, ".", 0)
	return r.found
}

type recognizer struct {
	scripts  Scripts
	found    []string
	commands int
}

func (r *recognizer) text(text, dir string, depth int) {
	for _, words := range split(text) {
		if r.commands++; depth > maxDepth || r.commands > maxCommands {
			return
		}
		if words[0] == "cd" && len(words) == 2 {
			dir = into(dir, words[1])
		} else {
			r.command(words, dir, depth)
		}
	}
}

func into(dir, next string) string {
	if path.IsAbs(next) {
		return next
	}
	return path.Join(dir, next)
}

func (r *recognizer) command(words []string, dir string, depth int) {
	managed := false
	for i := 0; i < min(len(words), maxCommands); i++ {
		word, args := words[i], words[i+1:]
		program := programOf(word)
		if managed && r.script(word, args, dir, depth) {
			return
		}
		switch tool := toolOf(program, args); {
		case tool != nil:
			if !slices.Contains(r.found, tool.Name) {
				r.found = append(r.found, tool.Name)
			}
			return
		case slices.Contains(shells, program), slices.Contains(scriptRunners, program):
			for _, arg := range args {
				if name, isScript := strings.CutPrefix(arg, "npm:"); isScript || slices.Contains(scriptRunners, program) {
					r.script(name, nil, dir, depth)
				} else {
					r.text(arg, dir, depth+1)
				}
			}
			return
		case managed && len(args) > 0 && slices.Contains([]string{"--prefix", "-C", "--dir", "--cwd"}, word):
			dir = into(dir, args[0])
			i++
		case slices.Contains(packageManagers, program):
			managed = true
		case !slices.Contains(launchers, program) && !strings.HasPrefix(word, "-") && !strings.Contains(word, "="):
			return
		}
	}
}

// script looks into a package's script, and reports whether there is one of that name.
func (r *recognizer) script(name string, args []string, dir string, depth int) bool {
	if r.commands++; r.commands > maxCommands || strings.HasPrefix(name, "-") || name == "run" {
		return false
	}
	text, exists := r.scripts(dir)[name]
	if exists {
		r.text(text+" "+strings.Join(args, " "), dir, depth+1)
	}
	return exists
}

func programOf(word string) string {
	name := word[strings.LastIndexAny(word, `/\`)+1:]
	name, _, _ = strings.Cut(name, "@") // as in npx vite@latest
	if strings.HasPrefix(name, "python3.") {
		return "python3"
	}
	if ext := path.Ext(name); slices.Contains([]string{".js", ".mjs", ".cjs", ".cmd", ".exe"}, ext) && (ext == ".cmd" || ext == ".exe" || strings.Contains(word, "node_modules")) {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

func toolOf(program string, args []string) *Tool {
	for i := range Tools {
		if t := &Tools[i]; slices.Contains(t.Programs, program) && t.takes(args) {
			return t
		}
	}
	return nil
}

func (t *Tool) takes(args []string) bool {
	var given []string
	for i, arg := range args {
		isValue := i > 0 && slices.Contains([]string{"--import", "--require", "-r", "--loader", "--env-file"}, args[i-1])
		if t.FlagsFirst && !strings.HasPrefix(arg, "-") && !isValue {
			break
		}
		if name, value, _ := strings.Cut(arg, "="); value != "false" {
			given = append(given, name)
		}
	}
	has := func(arg string) bool { return slices.Contains(given, arg) }
	return (len(t.Needs) == 0 || slices.ContainsFunc(t.Needs, has)) && (t.Also == "" || has(t.Also)) &&
		!slices.ContainsFunc(t.Unless, has) && !has("--help") && !has("--version")
}

// split cuts shell text into commands, and those into words. It knows only quotes and
// separators, which is enough to find a program's name in a script of any system's shell.
func split(text string) (commands [][]string) {
	var words []string
	var word strings.Builder
	var quote rune
	for _, c := range text + "\n" {
		switch {
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 || !strings.ContainsRune(" \t\n;&|()", c):
			word.WriteRune(c)
		default:
			if word.Len() > 0 {
				words = append(words, word.String())
				word.Reset()
			}
			if c != ' ' && c != '\t' && len(words) > 0 {
				commands, words = append(commands, words), nil
			}
		}
	}
	return commands
}
