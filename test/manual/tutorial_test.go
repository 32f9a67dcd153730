//go:build unix

// Package manual_test follows the manual as a reader would.
package manual_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// TestTutorial saves each block that follows "Save this as `FILE`:", runs each
// command of a console block, and compares its output with what the page shows.
func TestTutorial(t *testing.T) {
	testenv.Need(t, "curl")
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	env := []string{
		"PATH=" + filepath.Dir(testenv.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + t.TempDir(), "USER=ada", "TEND_HOME=" + testenv.Home(t), "GORACE=" + os.Getenv("GORACE"),
	}
	ran := 0
	blocks := regexp.MustCompile("(?s)(?:Save this as `([^`]+)`:\n\n)?```(\\w+)\n(.*?)```")
	for _, block := range blocks.FindAllStringSubmatch(string(page), -1) {
		switch file, language, text := block[1], block[2], block[3]; {
		case file != "":
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		case language == "console":
			for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(step, "\n")
				run(t, dir, env, command, shown)
				ran++
			}
		}
	}
	if want := strings.Count(string(page), "\n$ "); ran == 0 || ran != want {
		t.Errorf("ran %d of the page's %d commands", ran, want)
	}
}

func run(t *testing.T, dir string, env []string, command, shown string) {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, env, time.Second
	out, err := cmd.CombinedOutput()
	t.Logf("$ %s\n%s", command, out)
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	if !patternOf(shown).MatchString(strings.TrimSpace(string(out))) {
		t.Errorf("%s: the page shows:\n%s", command, shown)
	}
}

// patternOf lets numbers and spacing differ, and takes "..." for anything.
func patternOf(shown string) *regexp.Regexp {
	pattern := regexp.QuoteMeta(strings.TrimSpace(shown))
	pattern = regexp.MustCompile(`\s*(\\\.){3}\s*`).ReplaceAllLiteralString(pattern, `.*`)
	pattern = regexp.MustCompile(`\s+`).ReplaceAllLiteralString(pattern, `\s+`)
	pattern = regexp.MustCompile(`\d+`).ReplaceAllLiteralString(pattern, `\d+`)
	return regexp.MustCompile(`(?s)\A` + pattern + `\z`)
}
