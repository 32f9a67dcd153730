// Package structure_test holds the code to the rules of docs/architecture.md.
package structure_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tend/tend/internal/testenv"
)

const (
	module         = "github.com/tend/tend"
	maxMethods     = 60
	maxDaemonLines = 3500
)

// layers lists the packages from the top down. A package may import those of
// its own line and of later ones. "x/..." is x and every package under it.
var layers = [][]string{
	{"tools/...", "test/...", "examples/...", "internal/testenv/...", "internal/daemon/daemontest/..."},
	{"cmd/..."},
	{"internal/front/..."},
	{"."},
	{"internal/daemon"},
	{"internal/daemon/agent/...", "internal/daemon/budget/...", "internal/daemon/compose/...", "internal/daemon/metrics/...", "internal/daemon/project/...", "internal/daemon/proxy/...", "internal/daemon/adopt/...", "internal/daemon/hooks/...", "internal/daemon/resume/..."},
	{"internal/daemon/service/..."},
	{"internal/daemon/schedule/...", "internal/daemon/observe/...", "internal/daemon/cause/...", "internal/daemon/interrupt/...", "internal/daemon/request/...", "internal/daemon/worktree/..."},
	{"internal/daemon/lease/...", "internal/daemon/output/...", "internal/daemon/events/..."},
	{"internal/daemon/registry/..."},
	{"internal/daemon/lifecycle/...", "internal/daemon/store/...", "internal/daemon/backend/...", "internal/daemon/turn/..."},
	{"internal/keeper/..."},
	{"internal/text/...", "internal/files/...", "internal/sys/...", "internal/wire/...", "internal/version"},
	{"api", "page"},
}

// layerOf returns -1 for a package that has none.
func layerOf(dir string) int {
	return slices.IndexFunc(layers, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			top, below := strings.CutSuffix(pattern, "/...")
			return dir == top || below && strings.HasPrefix(dir, top+"/")
		})
	})
}

// source is the files of each package, by its folder: those of every system, and no tests.
type source struct {
	positions *token.FileSet
	packages  map[string][]*ast.File
}

func readSource(t *testing.T, checkout fs.FS) source {
	s := source{token.NewFileSet(), map[string][]*ast.File{}}
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil:
			return err
		case entry.IsDir() && (base == "node_modules" || base == "testdata" || name != "." && base[0] == '.'):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(base, ".go") || strings.HasSuffix(base, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(checkout, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(s.positions, name, text, parser.SkipObjectResolution)
		s.packages[path.Dir(name)] = append(s.packages[path.Dir(name)], file)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s source) faults() (faults []string) {
	for _, dir := range slices.Sorted(maps.Keys(s.packages)) {
		faults = slices.Concat(faults, s.upwardImports(dir), s.largeTypes(dir), s.largePackage(dir))
	}
	return faults
}

func (s source) upwardImports(dir string) (faults []string) {
	layer := layerOf(dir)
	if layer < 0 {
		return []string{dir + " has no layer; add it to layers in test/structure/layers_test.go"}
	}
	for _, file := range s.packages[dir] {
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			rest, ours := strings.CutPrefix(imported+"/", module+"/")
			if other := layerOf(path.Clean(rest)); ours && other >= 0 && other < layer {
				faults = append(faults, fmt.Sprintf("%s imports %s, of a higher layer; move the shared code down, or pass it in",
					s.positions.File(file.Pos()).Name(), imported))
			}
		}
	}
	return faults
}

func (s source) largeTypes(dir string) (faults []string) {
	methods := map[string][]string{}
	for _, file := range s.packages[dir] {
		for _, decl := range file.Decls {
			if method, ok := decl.(*ast.FuncDecl); ok && method.Recv != nil {
				receiver := firstName(method.Recv.List[0].Type)
				methods[receiver] = append(methods[receiver], method.Name.Name)
			}
		}
	}
	for receiver, names := range methods {
		slices.Sort(names) // a method that each system has its own of counts once
		if n := len(slices.Compact(names)); n > maxMethods {
			faults = append(faults, fmt.Sprintf("%s: type %s has %d methods, and may have %d; give one of its jobs to a type of its own", dir, receiver, n, maxMethods))
		}
	}
	return faults
}

// firstName returns T for *T and T[K].
func firstName(expr ast.Expr) string {
	for node := range ast.Preorder(expr) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}

func (s source) largePackage(dir string) []string {
	lines := 0
	for _, file := range s.packages[dir] {
		lines += s.positions.File(file.Pos()).LineCount()
	}
	if lines <= maxDaemonLines || !strings.HasPrefix(dir+"/", "internal/daemon/") {
		return nil
	}
	return []string{fmt.Sprintf("%s has %d lines, and may have %d; give one of its jobs to a package of its own", dir, lines, maxDaemonLines)}
}

func TestLayersAndSizes(t *testing.T) {
	s := readSource(t, os.DirFS(testenv.Root()))
	if s.packages["api"] == nil {
		t.Fatal("the checkout was not found")
	}
	for _, fault := range s.faults() {
		t.Error(fault)
	}
}

func TestEachRuleCanFail(t *testing.T) {
	methods := func(n int) (text string) {
		for i := range n {
			text += fmt.Sprintf("func (*T[K]) M%d() {}\n", i)
		}
		return text
	}
	for _, c := range []struct{ file, text, want string }{
		{"internal/daemon/lease/a.go", `import "` + module + `/internal/daemon/registry"`, ""},
		{"internal/daemon/registry/a_windows.go", `import "` + module + `/internal/daemon/lease"`, "of a higher layer"},
		{"internal/daemon/a.go", `import "` + module + `"`, "of a higher layer"},
		{"internal/daemon/novel/a.go", "", "has no layer"},
		{"api/a.go", methods(maxMethods), ""},
		{"api/a.go", methods(maxMethods + 1), "type T has 61 methods"},
		{"internal/daemon/a.go", strings.Repeat("\n", maxDaemonLines-1), ""},
		{"internal/daemon/a.go", strings.Repeat("\n", maxDaemonLines), "has 3501 lines"},
	} {
		got := strings.Join(readSource(t, fstest.MapFS{c.file: {Data: []byte("package a\n" + c.text)}}).faults(), "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
		}
	}
}
