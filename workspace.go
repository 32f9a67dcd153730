package tend

import (
	"os"
	"path/filepath"
)

// WorkspaceOf returns the workspace of a directory: the root of its git
// worktree, else the directory itself.
func WorkspaceOf(dir string) string {
	dir = ResolveWorkspace(dir)
	for at := dir; ; at = filepath.Dir(at) {
		// In a linked worktree or a submodule, .git is a file.
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// ResolveWorkspace gives every spelling of one folder the same name. What is
// not a path that exists is a label, and is returned as it is.
func ResolveWorkspace(workspace string) string {
	if path, err := filepath.Abs(workspace); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			return path
		}
	}
	return workspace
}
