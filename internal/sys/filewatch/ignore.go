package filewatch

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	ignoreFile = ".gitignore"
	gitTime    = 20 * time.Second
)

// neverEdited holds the folders of tools, which are left out even where there is no git to ask.
var neverEdited = []string{
	".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__", ".venv", ".tox",
	".pytest_cache", ".mypy_cache", ".ruff_cache", ".next", ".turbo", ".DS_Store",
}

// isClutter reports whether a name is that of a tool's folder, or of an editor's swap, lock or backup file.
func isClutter(name string) bool {
	return slices.Contains(neverEdited, name) ||
		strings.HasSuffix(name, "~") || strings.HasPrefix(name, ".#") || name == "4913" || // 4913 is how Vim tries a folder
		name[0] == '#' && strings.HasSuffix(name, "#") ||
		name[0] == '.' && slices.Contains([]string{".swp", ".swo", ".swx", ".kate-swp"}, filepath.Ext(name)) ||
		strings.Contains(name, "___jb_")
}

// gitIgnores returns those of the paths that git ignores in a workspace. Where git
// can't say, it ignores nothing: a needless rerun costs less than a missed edit.
func gitIgnores(workspace, private string, paths []string) map[string]bool {
	var input strings.Builder
	for _, path := range paths {
		if rest, _ := below(workspace, path); rest != "" {
			input.WriteString("./" + rest + "\x00") // a leading ":" would be read as magic
		}
	}
	if input.Len() == 0 {
		return nil
	}
	ask := []string{"check-ignore", "--no-index", "--stdin", "-z"}
	isRepository := exists(filepath.Join(workspace, ".git"))
	if !isRepository {
		// A project that has just been generated or unpacked has its rules, but no repository yet.
		empty := filepath.Join(private, "watch", "empty.git")
		if !exists(filepath.Join(workspace, ignoreFile)) || makeRepository(empty) != nil {
			return nil
		}
		ask = append([]string{"--git-dir", empty, "--work-tree", workspace}, ask...)
	}
	// With the index, check-ignore takes quadratic time and refuses paths in submodules.
	ignored := map[string]bool{}
	for _, name := range git(workspace, input.String(), ask...) {
		ignored[filepath.Join(workspace, name)] = true
	}
	if len(ignored) == 0 || !isRepository {
		return ignored
	}
	// A file that is tracked is not ignored, whatever the rules say.
	for _, name := range git(workspace, "", "ls-files", "--cached", "--ignored", "--exclude-standard", "-z") {
		for ; name != "."; name = filepath.Dir(name) {
			delete(ignored, filepath.Join(workspace, name))
		}
	}
	return ignored
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// makeRepository makes the least that git takes for a repository, unless it is there.
func makeRepository(dir string) error {
	head := filepath.Join(dir, "HEAD")
	if info, err := os.Stat(head); err == nil && info.Size() > 0 {
		return nil
	}
	return cmp.Or(os.MkdirAll(filepath.Join(dir, "objects"), 0o700), os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(head, []byte("ref: refs/heads/main\n"), 0o600))
}

// git returns the paths that a git command lists.
func git(dir, input string, args ...string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), gitTime)
	defer cancel()
	// A repository's own settings can name a monitor program, which is not ours to run.
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	// The daemon may have been started from a git hook of some other repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	out, _ := cmd.Output() // status 1 says that nothing is ignored
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}
