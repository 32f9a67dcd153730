package proxy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASiteIsNamedAfterItsRepositoryAndWorktree(t *testing.T) {
	for _, c := range []struct{ folder, gitDir, want string }{
		{"My Shop", "", "my-shop"},
		{"магазин", "", "project"},
		{strings.Repeat("a", 80), "", strings.Repeat("a", maxLabel)},
		{"moved", "/src/shop/.git/worktrees/fix_login", "fix-login.shop"},
		{"shop-cart", "../shop/.git/worktrees/shop-cart", "cart.shop"},
		{"shop", "/src/shop/.git/worktrees/shop1", "shop1.shop"},
		{"main", "/src/shop.git/worktrees/main", "main.shop"},
		{"main", "/src/shop/.bare/worktrees/main", "main.shop"},
		{"theme", "../.git/modules/theme", "theme"},
	} {
		dir := filepath.Join(t.TempDir(), c.folder)
		err := os.Mkdir(dir, 0o700)
		if err == nil && c.gitDir != "" {
			err = os.WriteFile(filepath.Join(dir, ".git"), []byte("gitdir: "+c.gitDir+"\r\n"), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := siteOf(dir); got != c.want+suffix {
			t.Errorf("%s with %q is %s, want %s", c.folder, c.gitDir, got, c.want+suffix)
		}
	}
}
