package filewatch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tend/tend/internal/testenv"
)

// folder is a workspace, and the changes that its tree has told of.
type folder struct {
	*Tree
	t   *testing.T
	dir string

	told    sync.Mutex
	changes map[string]Change
}

func newFolder(t *testing.T, files ...string) *folder {
	f := &folder{t: t, dir: Resolve(t.TempDir()), changes: map[string]Change{}}
	for _, name := range files {
		f.write(name, "")
	}
	return f
}

func (f *folder) open(globs ...string) *folder {
	tree, err := Open(Options{Workspace: f.dir, Dir: f.dir, Globs: globs, Private: f.t.TempDir()}, func(changes []Change) {
		f.told.Lock()
		defer f.told.Unlock()
		for _, c := range changes {
			name, _ := below(f.dir, c.Path)
			f.changes[name] = c
		}
	})
	f.must(err)
	f.Tree = tree
	f.t.Cleanup(func() {
		tree.Close()
		_ = tree.Sync() // a look that is under way may still be using the folders
	})
	return f
}

func (f *folder) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name, text string) {
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	f.must(os.WriteFile(f.path(name), []byte(text), 0o644))
}

func (f *folder) git(args ...string) {
	out, err := exec.Command(testenv.Need(f.t, "git"), append([]string{"-C", f.dir}, args...)...).CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
}

func (f *folder) take() (changes map[string]Change) {
	f.told.Lock()
	defer f.told.Unlock()
	changes, f.changes = f.changes, map[string]Change{}
	return changes
}

// tells checks which files have changed since the last check. A removed one has a "-" before it.
func (f *folder) tells(want string) {
	f.t.Helper()
	f.must(f.Sync())
	var got []string
	for name, c := range f.take() {
		got = append(got, map[bool]string{true: "-"}[c.Removed]+name)
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		f.t.Errorf("it told of %q, want %q", got, want)
	}
}

func TestASaveIsOneChangeHoweverItIsMade(t *testing.T) {
	f := newFolder(t, "a.go").open("*.go")
	f.tells("")
	f.write("a.go", "1")
	f.tells("a.go")
	f.write("a.go.tmp", "22")
	f.must(os.Rename(f.path("a.go.tmp"), f.path("a.go")))
	f.tells("a.go")
	f.must(os.Rename(f.path("a.go"), f.path("a.go~")))
	f.write("a.go", "333")
	f.tells("a.go")
	f.must(os.Remove(f.path("a.go")))
	f.tells("-a.go")
}

func TestTheTimeOfAChangeIsNeverEarly(t *testing.T) {
	f := newFolder(t, "a").open()
	for i := range 50 {
		before := time.Now()
		f.write("a", strings.Repeat("x", i+1))
		f.must(f.Sync())
		if at := f.take()["a"].At; at.Before(before) || at.After(time.Now()) {
			t.Fatalf("a write is dated %v after its beginning", at.Sub(before))
		}
	}
}

func TestWhatIsIgnored(t *testing.T) {
	testenv.Need(t, "git")
	for _, isRepository := range []bool{true, false} {
		f := newFolder(t, "dist/old.js", "node_modules/a/index.js")
		if f.write(".gitignore", "dist/\r\n*.gen\r\n!kept.gen\r\n"); isRepository {
			f.git("init", "-q")
		}
		f.open()
		for _, name := range []string{"dist/old.js", "web/dist/new.js", "a.gen", "kept.gen", ":(odd) name", "node_modules/a/index.js", ".a.swp", "a~", "#a#"} {
			f.write(name, "1")
		}
		f.tells(":(odd) name kept.gen")

		f.write(".gitignore~", "*.gen\n") // written in place, it would ignore nothing for a moment
		f.must(os.Rename(f.path(".gitignore~"), f.path(".gitignore")))
		f.tells(".gitignore dist/old.js web/dist/new.js")
		f.write("kept.gen", "22")
		f.write("dist/old.js", "22")
		f.tells("dist/old.js")
	}
}

func TestAnIgnoredFileCountsIfItIsTrackedOrNamed(t *testing.T) {
	f := newFolder(t, "vendor/tracked", "vendor/other", ".env", "node_modules/mine/a", "node_modules/theirs/a")
	f.write(".gitignore", "vendor\n.env\nnode_modules\n")
	f.git("init", "-q")
	f.git("add", "-f", "vendor/tracked")
	f.open("**", ".env", "node_modules/mine/**")
	for _, name := range []string{"vendor/tracked", "vendor/other", ".env", "node_modules/mine/a", "node_modules/theirs/a"} {
		f.write(name, "1")
	}
	f.tells(".env node_modules/mine/a vendor/tracked")
}

func TestItTellsOfChangesUnasked(t *testing.T) {
	for _, polls := range []bool{false, true} {
		f := newFolder(t).open("src/**")
		if polls {
			f.poll(errors.New("no more watches"))
		}
		f.write("src/new/a", "")
		testenv.Eventually(t, "it tells of the file", func() bool { return f.take()["src/new/a"].Created })
	}
}

func TestTheWorkspaceMayBeReplaced(t *testing.T) {
	f := newFolder(t, "old").open()
	f.must(os.RemoveAll(f.dir))
	f.tells("-old")
	f.write("new", "")
	f.tells("new")
}

func TestLostNotificationsAreMadeUpFor(t *testing.T) {
	f := newFolder(t, "a/file").open()
	n := f.notifier.Load()
	if n == nil {
		t.Skip(f.Polling())
	}
	n.unwatch(f.path("a"))
	f.write("a/file", "1")
	n.mu.Lock()
	n.lost = true
	n.mu.Unlock()
	f.tells("a/file")
	f.write("a/file", "22")
	f.tells("a/file")
}

// contents reads every file.
func (f *folder) contents() map[string]string {
	all := map[string]string{}
	f.must(fs.WalkDir(os.DirFS(f.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(f.path(name))
		all[name] = string(text)
		return err
	}))
	return all
}

// Files and folders are written, moved and removed at random, while the tree is looking.
func TestNoChangeIsMissed(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := newFolder(t).open()
		if seed%4 == 0 {
			f.poll(errors.New("no more watches"))
		}
		anyPath := func() string {
			path := f.dir
			for range 1 + random.IntN(3) {
				path = filepath.Join(path, fmt.Sprint(random.IntN(3)))
			}
			return path
		}
		before, writes := f.contents(), 0
		for round := range 30 {
			for range 1 + random.IntN(8) {
				// Many of these fail, as when a file is in the way of a folder.
				switch path := anyPath(); random.IntN(5) {
				case 0:
					_ = os.RemoveAll(path)
				case 1, 2:
					_ = os.Rename(path, anyPath())
				default:
					writes++
					_ = os.MkdirAll(filepath.Dir(path), 0o755)
					_ = os.WriteFile(path, make([]byte, writes), 0o644)
				}
			}
			f.must(f.Sync())
			now, changes, census := f.contents(), f.take(), uint64(0)
			for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(now))) {
				if c, told := changes[name]; before[name] != now[name] && (!told || c.Removed != (now[name] == "")) {
					t.Fatalf("seed %d, round %d: %s went from %d to %d bytes, and it told %+v", seed, round, name, len(before[name]), len(now[name]), c)
				}
			}
			for name := range now {
				census += hashOf(f.path(name))
			}
			if before = now; f.Census() != census {
				t.Fatalf("seed %d, round %d: its census is not that of the files", seed, round)
			}
		}
	}
}

// The time in a file's record is up to a tick behind the clock.
func TestSinceDividesChangesThatAreLessThanATickApart(t *testing.T) {
	for range 10 {
		f := newFolder(t, "before").open("*")
		between := time.Now()
		f.write("after", "")
		f.must(f.Sync())
		if got := f.Since(between); len(got) != 1 || got[0].Path != f.path("after") || !got[0].At.After(between) {
			t.Fatalf("a tree that was open has %v since %v", got, between)
		}
		if got := f.open("after").Since(between); len(got) != 1 {
			t.Fatalf("a tree that was opened later has %v since %v", got, between)
		}
	}
}
