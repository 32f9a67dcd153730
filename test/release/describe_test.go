//go:build unix

package release_test

import (
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tend/tend/internal/testenv"
)

const module = "github.com/tend/tend"

type object = map[string]any

// facts describes an interface, one promise a line. They are cut so that an
// addition only adds lines, while anything that can break a caller takes one away.
type facts []string

func (f *facts) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = testenv.Root(), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func publicPackages(t *testing.T) (packages []*types.Package) {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(output(t, "go", "list", "-export", "-f", "{{.Export}}", path))
	})
	for _, path := range []string{module, module + "/api", module + "/page"} {
		pkg, err := compiled.Import(path)
		must(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

func describeGo(packages ...*types.Package) (f facts) {
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			declared, name := pkg.Scope().Lookup(name), pkg.Name()+"."+name
			if !declared.Exported() {
				continue
			}
			switch declared := declared.(type) {
			case *types.Const:
				f.add("const %s %s = %s", name, typeText(declared.Type()), declared.Val().ExactString())
			case *types.Var:
				f.add("var %s %s", name, typeText(declared.Type()))
			case *types.Func:
				f.add("func %s %s", name, typeText(declared.Type()))
			case *types.TypeName:
				f.goType(name, declared.Type())
			}
		}
	}
	return f
}

func (f *facts) goType(name string, t types.Type) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		f.add("type %s struct", name)
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				f.add("field %s.%s %s", name, field.Name(), typeText(field.Type()))
				if tag := reflect.StructTag(fields.Tag(i)).Get("json"); tag != "" && !strings.Contains(tag, ",omit") {
					f.add("field %s.%s is always in JSON", name, field.Name())
				}
			}
		}
	} else {
		f.add("type %s %s", name, typeText(t.Underlying()))
	}
	if types.Comparable(t) {
		f.add("type %s can be compared", name)
	}
	for receiver, t := range map[string]types.Type{name: t, "*" + name: types.NewPointer(t)} {
		for method := range types.NewMethodSet(t).Methods() {
			if method.Obj().Exported() {
				f.add("method %s.%s %s", receiver, method.Obj().Name(), typeText(method.Type()))
			}
		}
	}
}

// typeText leaves out the names of a function's parameters, which no caller depends on.
func typeText(t types.Type) string {
	if signature, ok := t.(*types.Signature); ok {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var all []*types.Var
			for v := range tuple.Variables() {
				all = append(all, types.NewParam(token.NoPos, nil, "", v.Type()))
			}
			return types.NewTuple(all...)
		}
		t = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}

// describeCommand includes what help hides, since hosts' hooks and other machines call that.
func describeCommand(cmd *cobra.Command) (f facts) {
	path := cmd.CommandPath()
	for _, alias := range cmd.Aliases {
		f.add("%s has the alias %s", path, alias)
	}
	var required []string
	describe := func(flag *pflag.Flag) {
		kind := "takes a value"
		if flag.NoOptDefVal != "" {
			kind = "needs no value"
		}
		f.add("%s --%s %s", path, flag.Name, kind)
		if _, repeats := flag.Value.(pflag.SliceValue); repeats {
			f.add("%s --%s may be repeated", path, flag.Name)
		}
		if flag.Shorthand != "" {
			f.add("%s --%s is also -%s", path, flag.Name, flag.Shorthand)
		}
		if !slices.Contains([]string{"", "false", "0", "[]"}, flag.DefValue) {
			f.add("%s --%s is %s by default", path, flag.Name, flag.DefValue)
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			required = append(required, flag.Name)
		}
	}
	cmd.LocalFlags().VisitAll(describe)
	cmd.InheritedFlags().VisitAll(describe)
	f.add("%s requires %v", path, required)
	for _, child := range cmd.Commands() {
		f = append(f, describeCommand(child)...)
	}
	return f
}

// listedTools asks the binary, as a host would.
func listedTools(t *testing.T) (tools []*mcp.Tool) {
	cmd := exec.Command(testenv.Binary(t), "mcp")
	cmd.Env = append(os.Environ(), "TEND_HOME="+testenv.Home(t), "TEND_HOST=")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	must(t, err)
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		must(t, err)
		tools = append(tools, tool)
	}
	return tools
}

func describeTools(tools []*mcp.Tool) (f facts) {
	for _, tool := range tools {
		f.schema(tool.Name, tool.InputSchema)
	}
	return f
}

// openAPI reads the file that a test of tools/docgen holds to the daemon's routes and to encoding/json.
func openAPI(t *testing.T) (document object) {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "openapi.json"))
	must(t, err)
	must(t, json.Unmarshal(text, &document))
	return document
}

func describeRoutes(document object) (f facts) {
	for path := range at(document, "paths") {
		post := at(document, "paths", path, "post")
		f.schema(path+" request", at(post, "requestBody", "content", "application/json", "schema"))
		for media, content := range at(post, "responses", "200", "content") {
			f.schema(path+" "+media, at(content, "schema"))
		}
	}
	for name, parameter := range at(document, "components", "parameters") {
		f.schema("?"+name, at(parameter, "schema"))
	}
	for name, schema := range at(document, "components", "schemas") {
		f.schema(name, schema)
	}
	return f
}

func at(value any, path ...string) object {
	inner, _ := value.(object)
	for _, key := range path {
		inner, _ = inner[key].(object)
	}
	return inner
}

// schema describes a JSON Schema, less its prose.
func (f *facts) schema(where string, value any) {
	schema := at(value)
	var kind []string
	for _, key := range []string{"$ref", "type", "format", "contentEncoding", "anyOf", "required"} {
		if schema[key] != nil {
			text, _ := json.Marshal(schema[key]) // it came from JSON
			kind = append(kind, key+"="+strings.NewReplacer(`"`, "", "#/components/schemas/", "").Replace(string(text)))
		}
	}
	f.add("%s: {%s}", where, strings.Join(kind, " "))
	for _, key := range []string{"enum", "examples"} {
		values, _ := schema[key].([]any)
		for _, value := range values {
			f.add("%s may be %#v", where, value)
		}
	}
	for name, property := range at(schema, "properties") {
		f.schema(where+"."+name, property)
	}
	for key, mark := range map[string]string{"items": "[]", "additionalProperties": ".*"} {
		if inner := at(schema, key); inner != nil {
			f.schema(where+mark, inner)
		}
	}
}

// describeJavaScript describes the npm package in dir.
func describeJavaScript(t *testing.T, dir string) facts {
	testenv.Need(t, "npm")
	return strings.Split(output(t, "node", "test/release/describe.mjs", dir), "\n")
}
