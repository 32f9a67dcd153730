package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// source is what reflection cannot tell of package api.
type source struct {
	// docs holds the comments of "Type", "Type.Field" and "Constant".
	docs map[string]string
	// values holds the constants of each string type.
	values map[string][]string
	// routes holds the name of each route's constant, by its path.
	routes map[string]string
	link   *regexp.Regexp
}

func readSource(dir string) (source, error) {
	s := source{map[string]string{}, map[string][]string{}, map[string]string{}, regexp.MustCompile(`\[([A-Za-z.]+)]`)}
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return s, err
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return s, err
		}
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.GenDecl); ok {
				s.declaration(decl)
			}
		}
	}
	return s, nil
}

func (s source) declaration(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.note(spec.Name.Name, spec.Doc, decl.Doc)
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						s.note(spec.Name.Name+"."+name.Name, field.Doc, field.Comment)
					}
				}
			}
		case *ast.ValueSpec:
			if s.note(spec.Names[0].Name, spec.Doc, spec.Comment); len(decl.Specs) == 1 {
				s.note(spec.Names[0].Name, decl.Doc)
			}
			s.constant(spec)
		}
	}
}

func (s source) constant(spec *ast.ValueSpec) {
	if len(spec.Values) != 1 {
		return
	}
	literal, ok := spec.Values[0].(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return
	}
	value, _ := strconv.Unquote(literal.Value)
	switch kind := spec.Type.(type) {
	case *ast.Ident:
		s.values[kind.Name] = append(s.values[kind.Name], value)
	case *ast.IndexListExpr:
		s.routes[value] = spec.Names[0].Name
	}
}

// note keeps the first of the comments that there is.
func (s source) note(key string, comments ...*ast.CommentGroup) {
	for _, comment := range comments {
		if text := strings.Join(strings.Fields(comment.Text()), " "); text != "" {
			s.docs[key] = s.link.ReplaceAllString(text, "$1")
			return
		}
	}
}
