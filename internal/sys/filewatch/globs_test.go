package filewatch

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestGlobs(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "app")
	all := []string{"main.go", "main_test.go", "src/a.ts", "src/ui/b.tsx", "src/ui/c.go", "srcs/d.ts", "[id]/e.ts", "../lib/f.go"}
	for globs, want := range map[string]string{
		"main.go":             "main.go",
		"src":                 "src/a.ts src/ui/b.tsx src/ui/c.go",
		"./src/":              "src/a.ts src/ui/b.tsx src/ui/c.go",
		"src/*":               "src/a.ts",
		"*.go":                "main.go main_test.go src/ui/c.go",
		"./*.go":              "main.go main_test.go",
		"*.go !*_test.go":     "main.go src/ui/c.go",
		"src/** !src/ui":      "src/a.ts",
		"src/**/*.{ts,tsx}":   "src/a.ts src/ui/b.tsx",
		"{src/ui,srcs}/*.ts*": "src/ui/b.tsx srcs/d.ts",
		"*/ui/*.go":           "src/ui/c.go",
		"../lib/*.go":         "../lib/f.go",
	} {
		s := newSelection(dir, strings.Fields(globs))
		got := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
			path := filepath.Join(dir, name)
			for parent := filepath.Dir(path); parent != root; parent = filepath.Dir(parent) {
				if !s.reaches(parent) {
					return true
				}
			}
			return !s.selects(path)
		})
		if strings.Join(got, " ") != want {
			t.Errorf("%s selects %q, want %s", globs, got, want)
		}
	}
}

func TestBadGlobsAreRefused(t *testing.T) {
	for want, globs := range map[string][]string{
		"names no file":   {" "},
		"is malformed":    {"src/{a"},
		"no file is left": {"!a"},
		"too long":        {strings.Repeat("a", MaxGlobBytes+1)},
		"split it":        {strings.Repeat("{a,b}", maxSpecials+1)},
		"use wider ones":  slices.Repeat([]string{"a"}, MaxGlobs+1),
	} {
		if err := CheckGlobs(globs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
