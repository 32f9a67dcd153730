package filewatch

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The limits on a set of globs.
const (
	MaxGlobs     = 100
	MaxGlobBytes = 1024
	// maxSpecials bounds the "{" and "**" of one glob, since matching takes time exponential in their number.
	maxSpecials = 6
)

// A glob selects what its pattern matches below its base.
type glob struct {
	base    string // absolute, with no wildcard
	pattern string // empty for a plain path, which selects itself and all below it
}

// selection is the files that some globs select and none of the others leaves out.
type selection struct{ include, exclude []glob }

// CheckGlobs returns an error that names the first of the globs that can't be used.
func CheckGlobs(globs []string) error {
	if len(globs) > MaxGlobs {
		return fmt.Errorf("there are %d globs to watch, and the limit is %d; use wider ones", len(globs), MaxGlobs)
	}
	selects := len(globs) == 0
	for _, text := range globs {
		pattern, excludes := strings.CutPrefix(filepath.ToSlash(text), "!")
		selects = selects || !excludes
		switch {
		case len(text) > MaxGlobBytes:
			return fmt.Errorf("the glob %.40q is too long: %d bytes, and the limit is %d; shorten it", text, len(text), MaxGlobBytes)
		case strings.TrimSpace(pattern) == "" || strings.ContainsRune(pattern, 0):
			return fmt.Errorf("the glob %q names no file; give one such as src/**/*.go", text)
		case !doublestar.ValidatePattern(pattern):
			return fmt.Errorf(`the glob %q is malformed; close each [ and {, or put \ before it`, text)
		case strings.Count(pattern, "{")+strings.Count(pattern, "**") > maxSpecials:
			return fmt.Errorf("the glob %q has more than %d of { and **; split it into several", text, maxSpecials)
		}
	}
	if !selects {
		return errors.New("every glob to watch begins with !, so no file is left; add one such as **")
	}
	return nil
}

func newSelection(dir string, globs []string) (s selection) {
	for _, text := range globs {
		if text, excludes := strings.CutPrefix(text, "!"); excludes {
			s.exclude = append(s.exclude, newGlob(dir, text))
		} else {
			s.include = append(s.include, newGlob(dir, text))
		}
	}
	return s
}

func newGlob(dir, text string) glob {
	text = filepath.ToSlash(text)
	anyDepth := !strings.Contains(text, "/") // as in .gitignore
	base, pattern := doublestar.SplitPattern(path.Clean(text))
	if !strings.ContainsAny(pattern, `*?[{\`) {
		base, pattern = path.Join(base, pattern), ""
	} else if anyDepth {
		pattern = "**/" + pattern
	}
	if base = filepath.FromSlash(base); !filepath.IsAbs(base) {
		base = filepath.Join(dir, base)
	}
	return glob{base, pattern}
}

// below returns the path from dir down to file, with slashes, if file is dir or in it.
func below(dir, file string) (rest string, inside bool) {
	rest, inside = strings.CutPrefix(file, strings.TrimSuffix(dir, string(filepath.Separator)))
	if !inside || rest != "" && rest[0] != filepath.Separator {
		return "", false
	}
	return filepath.ToSlash(strings.TrimPrefix(rest, string(filepath.Separator))), true
}

func contains(dir, file string) bool {
	_, inside := below(dir, file)
	return inside
}

func (g glob) matches(file string) bool {
	rest, inside := below(g.base, file)
	return inside && (g.pattern == "" || doublestar.MatchUnvalidated(g.pattern, rest))
}

// reaches reports whether something in a folder could match.
func (g glob) reaches(dir string) bool {
	rest, inside := below(g.base, dir)
	if !inside || rest == "" {
		return contains(dir, g.base)
	}
	wanted := strings.Split(g.pattern, "/")
	for i, name := range strings.Split(rest, "/") {
		// Braces may hold slashes, and then the pattern can't be taken apart.
		if g.pattern == "" || wanted[i] == "**" || strings.Contains(wanted[i], "{") {
			return true
		}
		if i == len(wanted)-1 || !doublestar.MatchUnvalidated(wanted[i], name) {
			return false
		}
	}
	return true
}

func (s selection) selects(file string) bool {
	matches := func(g glob) bool { return g.matches(file) }
	return slices.ContainsFunc(s.include, matches) && !slices.ContainsFunc(s.exclude, matches)
}

func (s selection) reaches(dir string) bool {
	return slices.ContainsFunc(s.include, func(g glob) bool { return g.reaches(dir) }) &&
		!slices.ContainsFunc(s.exclude, func(g glob) bool { return g.matches(dir) && (g.pattern == "" || strings.HasSuffix(g.pattern, "**")) })
}

// names reports whether a glob spells the path out, and so wants it even if it is ignored.
func (s selection) names(file string) bool {
	return slices.ContainsFunc(s.include, func(g glob) bool { return contains(file, g.base) })
}

// isBase reports whether the path is all that a glob spells out.
func (s selection) isBase(file string) bool {
	return slices.ContainsFunc(s.include, func(g glob) bool { return g.base == file })
}

// top returns the deepest folder, from start upwards, that holds all that is selected.
func (s selection) top(start string) string {
	for _, g := range s.include {
		for !contains(start, g.base) && start != filepath.Dir(start) {
			start = filepath.Dir(start)
		}
	}
	return start
}
