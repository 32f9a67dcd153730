package repository

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWorktreesShareAName(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	at := func(path string) string { return filepath.Join(root, path) }
	for path, text := range map[string]string{
		"main/.git/worktrees/a/commondir": "../..\n",
		"main/.git/worktrees/b/commondir": "../..\n",
		"main/.git/modules/lib/HEAD":      "",
		"absolute/.git":                   "gitdir: " + at("main/.git/worktrees/a") + "\n",
		"relative/.git":                   "gitdir: ../main/.git/worktrees/b\r\n",
		"main/lib/.git":                   "gitdir: ../.git/modules/lib\n",
		"broken/.git":                     "gitdir: ../nowhere\n",
		"plain/file":                      "",
	} {
		if err := os.MkdirAll(filepath.Dir(at(path)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(at(path), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for workspace, want := range map[string]string{
		"main": "main/.git", "absolute": "main/.git", "relative": "main/.git",
		"main/lib": "main/.git/modules/lib", "broken": "broken", "plain": "plain",
	} {
		if got := Of(at(workspace)); got != at(want) {
			t.Errorf("%s: got %s, want %s", workspace, got, at(want))
		}
	}
	if got := Of("a label"); got != "a label" {
		t.Errorf("got %s", got)
	}
}
