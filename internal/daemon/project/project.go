// Package project reads the processes that a Procfile or tend.toml declares,
// and turns them into specs for the registry.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/textfile"
)

// Project is a project file that has been read and checked.
type Project struct {
	Path string
	// Processes are in the file's order, which decides their ports.
	Processes []Process
	// port is the first PORT, if the file names one.
	port int
	// environment is shared by every process.
	environment environment
	// peerPorts counts the PORT of every other process among each one's settings.
	peerPorts bool
}

// Process is one declared process.
type Process struct {
	// Spec lacks what depends on the environment; see [Plan.Specs].
	Spec api.Spec
	// at is where it is declared, and dependsAt where its dependencies are.
	at, dependsAt place
	environment   environment
	// These may refer to variables, as to $PORT.
	cwd, readyPort, readyURL, healthPort, healthURL template
}

// place is a line of a file.
type place struct {
	path string
	line int
}

func (p place) errorf(format string, args ...any) error {
	return textfile.Errorf(p.path, p.line, format, args...)
}

// Dir is the folder that commands run in, and that relative paths start from.
func (p *Project) Dir() string { return filepath.Dir(p.Path) }

// isDefault reports whether a start in its folder takes this file without being told to.
func (p *Project) isDefault() bool {
	found, _ := Find(p.Dir(), "")
	return found == p.Path
}

// Names returns the names of the processes, in the file's order.
func (p *Project) Names() []string {
	names := make([]string, len(p.Processes))
	for i, process := range p.Processes {
		names[i] = process.Spec.Name
	}
	return names
}

// ErrNoFile is returned by [Find].
var ErrNoFile = errors.New("no tend.toml or Procfile")

// Find returns the nearest project file, from dir up to the workspace's folder.
// From outside that folder it looks in dir, then in the workspace.
func Find(dir, workspace string) (string, error) {
	if path := findNearest(dir, workspace, "tend.toml", "Procfile", "Procfile.dev"); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("%w in %s", ErrNoFile, dir)
}

// defaultBeside returns the project file that a start would take in the folder of file, or else file.
func defaultBeside(file string) string {
	found, _ := Find(filepath.Dir(file), "")
	return cmp.Or(found, file)
}

// findNearest is [Find] for a file of any of these names. It returns "" if there is none.
func findNearest(dir, workspace string, names ...string) string {
	dirs := []string{dir}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dirs[0] = resolved
	}
	if rel, err := filepath.Rel(workspace, dirs[0]); err == nil && filepath.IsLocal(rel) {
		for rel != "." {
			rel = filepath.Dir(rel)
			dirs = append(dirs, filepath.Join(workspace, rel))
		}
	} else if filepath.IsAbs(workspace) {
		dirs = append(dirs, workspace)
	}
	for _, dir := range dirs {
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
				return filepath.Join(dir, name)
			}
		}
	}
	return ""
}

// Load reads a tend.toml if the name ends in .toml, else a Procfile.
// Its errors are [textfile.Error].
func Load(path string) (*Project, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse is [Load] for text that is already decoded.
func Parse(path string, text []byte) (*Project, error) {
	p := &Project{Path: path}
	p.environment.files = []envFile{{path: filepath.Join(p.Dir(), ".env"), optional: true}}
	var err error
	if isTOML(path) {
		err = p.parseTOML(text)
	} else {
		p.Processes, err = parseProcfile(path, string(text))
	}
	if err != nil {
		return nil, err
	}
	if len(p.Processes) > maxProcesses {
		return nil, p.Processes[maxProcesses].at.errorf("more than %d processes, which is more than there are ports for", maxProcesses)
	}
	if _, err := p.order(nil); err != nil {
		return nil, err
	}
	return p, nil
}

func isTOML(path string) bool { return strings.EqualFold(filepath.Ext(path), ".toml") }

// order returns the indexes of the named processes (all, if none is named) and
// of what they depend on, each after its dependencies.
func (p *Project) order(names []string) ([]int, error) {
	declared := p.Names()
	if len(names) == 0 {
		names = declared
	}
	var order []int
	var visit func(i int, chain []string) error
	visit = func(i int, chain []string) error {
		if slices.Contains(order, i) {
			return nil
		}
		process := p.Processes[i]
		chain = append(chain, process.Spec.Name)
		for _, name := range process.Spec.DependsOn {
			if from := slices.Index(chain, name); from >= 0 {
				return process.dependsAt.errorf("dependency cycle: %s -> %s; remove one of these dependencies", strings.Join(chain[from:], " -> "), name)
			}
			next := slices.Index(declared, name)
			if next < 0 {
				return process.dependsAt.errorf("%q depends on %q, which is not declared; %s", process.Spec.Name, name, suggest(name, declared))
			}
			if err := visit(next, chain); err != nil {
				return err
			}
		}
		order = append(order, i)
		return nil
	}
	for _, name := range names {
		i := slices.Index(declared, name)
		if i < 0 {
			return nil, api.Errorf(api.NotFound, "%s declares no process %q; %s", p.Path, name, suggest(name, declared))
		}
		if err := visit(i, nil); err != nil {
			return nil, err
		}
	}
	return order, nil
}

func isName(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	})
}

// suggest names the word that was probably meant, else all of them.
func suggest(word string, known []string) string {
	const maxTypos, maxNamed = 2, 50
	best, least := "", maxTypos+1
	for _, candidate := range known {
		if d := distance(strings.ToLower(word), strings.ToLower(candidate)); d < least && d < len(candidate) {
			best, least = candidate, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	if len(known) > maxNamed {
		return fmt.Sprintf("there are %s and %d more", strings.Join(known[:maxNamed], ", "), len(known)-maxNamed)
	}
	return "there are " + strings.Join(known, ", ")
}

// distance counts the bytes to insert, delete or change to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
