//go:build unix

// Package release_test holds the checkout to what each release promised. docs/releases.md describes it.
package release_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tend/tend/internal/front/cli"
	"github.com/tend/tend/internal/testenv"
)

var freeze = flag.String("freeze", "", "record the checkout as the release of this `NAME`, in testdata")

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// record writes a file of the release that is being frozen. A release is frozen once.
func record(t *testing.T, name string, data []byte) {
	path := filepath.Join("testdata", *freeze, name)
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s exists; a release is frozen only once", path)
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, data, 0o644))
}

func releases(t *testing.T) []string {
	dirs, err := filepath.Glob("testdata/*")
	if err != nil || len(dirs) == 0 {
		t.Fatalf("no release is frozen: %v", err)
	}
	return dirs
}

// broken returns the facts of a release that no longer hold.
func broken(released, present facts) facts {
	// An object that requires nothing now accepts all that it did.
	required := regexp.MustCompile(` required=\[.*\]`)
	return slices.DeleteFunc(slices.Clone(released), func(fact string) bool {
		return slices.Contains(present, fact) || slices.Contains(present, required.ReplaceAllString(fact, ""))
	})
}

func TestReleasedInterfacesHold(t *testing.T) {
	for name, describe := range map[string]func(*testing.T) facts{
		"go":         func(t *testing.T) facts { return describeGo(publicPackages(t)...) },
		"javascript": func(t *testing.T) facts { return describeJavaScript(t, "page") },
		"cli":        func(*testing.T) facts { return describeCommand(cli.Root()) },
		"tools":      func(t *testing.T) facts { return describeTools(listedTools(t)) },
		"routes":     func(t *testing.T) facts { return describeRoutes(openAPI(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			present := describe(t)
			if *freeze != "" {
				slices.Sort(present)
				record(t, name+".txt", []byte(strings.Join(slices.Compact(present), "\n")+"\n"))
			}
			for _, release := range releases(t) {
				text, err := os.ReadFile(filepath.Join(release, name+".txt"))
				must(t, err)
				for _, fact := range broken(strings.Split(strings.TrimSpace(string(text)), "\n"), present) {
					t.Errorf("release %s promised, and the checkout breaks: %s", filepath.Base(release), fact)
				}
			}
		})
	}
}

// judge checks that a change breaks a fact that has want in it, or with no want, that it only adds facts.
func judge(t *testing.T, before, after facts, want string) {
	t.Helper()
	lost := strings.Join(broken(before, after), "\n")
	if !strings.Contains(lost, want) || want == "" && (lost != "" || len(broken(after, before)) == 0) {
		t.Errorf("the change broke %q, want %q", lost, want)
	}
}

func TestAChangeToGoIsCaught(t *testing.T) {
	const source = "package p; const C = 1; type I interface{ A() }; type T struct{ F int `json:\"f\"` }; func (T) M(a int) {}"
	describe := func(source string) facts {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, "p.go", source, 0)
		must(t, err)
		pkg, err := new(types.Config).Check("p", positions, []*ast.File{file}, nil)
		must(t, err)
		return describeGo(pkg)
	}
	for _, c := range [][3]string{
		{"M(a int) {}", "M(renamed int) {}; func New() {}", ""},
		{"F int", "G bool; F int", ""},
		{"F int", "F int64", "field p.T.F int"},
		{"F int", "G []int; F int", "p.T can be compared"},
		{`"f"`, `"f,omitempty"`, "always in JSON"},
		{"(a int)", "(a, b int)", "method p.T.M"},
		{"(T) M", "(*T) M", "method p.T.M"},
		{"A()", "A(); B()", "type p.I"},
		{"C = 1", "C = 2", "const p.C"},
	} {
		judge(t, describe(source), describe(strings.Replace(source, c[0], c[1], 1)), c[2])
	}
}

func TestAChangeToJavaScriptIsCaught(t *testing.T) {
	describe := func(source string) facts {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"type": "module", "exports": {".": "./index.js"}}`), 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "index.js"), []byte(source), 0o600))
		return describeJavaScript(t, dir)
	}
	before := describe("export class A { gone() {} count(options = {a: 1}) { return 1; } }")
	judge(t, before, describe("export class A { gone(more = 1) {} count(options = {a: 1, b: 2}) { return 1; } added() {} }"), "")
	after := describe("export class A { count(options, more) { return ''; } }")
	for _, want := range []string{"A.gone()", "A.count() result: number", "A.count() needs 0", "argument 1.a: number"} {
		judge(t, before, after, want)
	}
}

func TestAChangeToTheCLIIsCaught(t *testing.T) {
	for want, change := range map[string]func(start *cobra.Command){
		"":                    func(start *cobra.Command) { start.Flags().Bool("novel", false, "") },
		"tend start requires": func(start *cobra.Command) { must(t, start.MarkFlagRequired("name")) },
		"tend start --cwd":    func(start *cobra.Command) { start.Parent().RemoveCommand(start) },
		"--name is also -n":   func(start *cobra.Command) { start.Flag("name").Shorthand = "" },
		"--reuse needs no":    func(start *cobra.Command) { start.Flag("reuse").NoOptDefVal = "" },
	} {
		root := cli.Root()
		start, _, err := root.Find([]string{"start"})
		must(t, err)
		change(start)
		judge(t, describeCommand(cli.Root()), describeCommand(root), want)
	}
}

// Tools' arguments are described by the same code.
func TestAChangeToARouteIsCaught(t *testing.T) {
	process := func(document object) object { return at(document, "components", "schemas", "Process") }
	for want, change := range map[string]func(object){
		"":                    func(d object) { at(process(d), "properties")["novel"] = object{"type": "string"} },
		"Process.name":        func(d object) { delete(at(process(d), "properties"), "name") },
		"Process.pid":         func(d object) { at(process(d), "properties", "pid")["type"] = "string" },
		"Process.ports[]":     func(d object) { at(process(d), "properties", "ports", "items")["type"] = "string" },
		"Process: {":          func(d object) { process(d)["required"] = []any{"name"} },
		"/v1/processes/start": func(d object) { delete(at(d, "paths"), "/v1/processes/start") },
	} {
		changed := openAPI(t)
		change(changed)
		judge(t, describeRoutes(openAPI(t)), describeRoutes(changed), want)
	}
}
