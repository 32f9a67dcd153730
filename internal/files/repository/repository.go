// Package repository tells which git repository a workspace belongs to.
package repository

import (
	"os"
	"path/filepath"
	"strings"
)

// Of returns one name for all the worktrees of a repository: the path of the
// git folder that they share. Any other workspace is its own name.
func Of(workspace string) string {
	if !filepath.IsAbs(workspace) {
		return workspace
	}
	git := filepath.Join(workspace, ".git")
	git = follow(git, "gitdir: ", git)
	git = follow(filepath.Join(git, "commondir"), "", git)
	if resolved, err := filepath.EvalSymlinks(git); err == nil {
		return resolved
	}
	return workspace
}

// follow returns the path that a file names after a prefix, else fallback.
func follow(file, prefix, fallback string) string {
	const longest = 8 << 10
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
		return fallback
	}
	text, _ := os.ReadFile(file) // a file that can't be read names nothing
	path, found := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), prefix)
	switch {
	case !found || path == "":
		return fallback
	case filepath.IsAbs(path):
		return path
	default:
		return filepath.Join(filepath.Dir(file), path)
	}
}
