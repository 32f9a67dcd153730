package tend

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tend/tend/internal/files/spelling"
)

// WorkspaceOf returns the workspace of a directory: the root of its git
// worktree, else the directory itself.
func WorkspaceOf(dir string) string {
	dir = ResolveWorkspace(dir)
	// A deleted directory may have been a worktree of its own, and "stop everything
	// here" must not reach the one around it.
	if !exists(dir) {
		return dir
	}
	for at := dir; ; at = filepath.Dir(at) {
		if isWorktree(at) {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// isWorktree looks for what git does. A sandbox may leave an empty .git where there is no repository.
func isWorktree(dir string) bool {
	git := filepath.Join(dir, ".git")
	info, err := os.Stat(git)
	if err != nil {
		return false
	}
	if info.IsDir() {
		has := func(name string) bool { return exists(filepath.Join(git, name)) }
		return has("HEAD") && (has("objects") && has("refs") || has("commondir"))
	}
	// In a linked worktree or a submodule, .git is a file. Git looks no higher
	// even if what it names is out of reach, as it often is in a container.
	const longestLink = 1 << 20
	if !info.Mode().IsRegular() || info.Size() > longestLink {
		return false
	}
	text, _ := os.ReadFile(git)
	return strings.HasPrefix(string(text), "gitdir: ")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ResolveWorkspace gives every spelling of one folder the same name. What is
// not a path that exists is a label, and is returned as it is.
func ResolveWorkspace(workspace string) string {
	if path, err := filepath.Abs(workspace); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			return spelling.Stored(path)
		}
	}
	return workspace
}
