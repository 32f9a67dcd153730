package cli

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
)

func TestEveryCommandExplainsItself(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		if cmd.Short == "" {
			t.Errorf("%s has no summary", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(Root())
}

func TestStatusOf(t *testing.T) {
	for _, test := range []struct {
		state api.State
		exit  api.Exit
		want  int
	}{
		{api.Exited, api.Exit{Code: new(0)}, 0},
		{api.Exited, api.Exit{Code: new(7)}, 7},
		{api.Exited, api.Exit{Signal: "SIGKILL"}, 137},
		{api.Exited, api.Exit{Signal: "SIG99"}, 1},
		{api.Stopped, api.Exit{Reason: api.ReasonRequested, Signal: "SIGTERM"}, 143},
		{api.Stopped, api.Exit{Reason: api.ReasonRequested, Code: new(0)}, 1},
		{api.Stopped, api.Exit{Reason: api.ReasonTimeout, Code: new(0)}, 124},
		{api.Failed, api.Exit{Reason: api.ReasonCrashLoop, Code: new(2)}, 2},
		{api.Lost, api.Exit{}, 1},
	} {
		if got := statusOf(api.Process{State: test.state, Exit: &test.exit}); got != test.want {
			t.Errorf("%s (%s) gives %d, want %d", test.state, test.exit, got, test.want)
		}
	}
}

func TestShortDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 59 * time.Second: "59s", 125 * time.Second: "2m5s", 62 * time.Minute: "1h2m", 50 * time.Hour: "2d2h",
	} {
		if got := shortDuration(d); got != want {
			t.Errorf("%v gives %s, want %s", d, got, want)
		}
	}
}

// printed returns an app whose streams are one file, and a function that reads it.
func printed(t *testing.T) (*app, func() string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return &app{console: console{stdout: file, stderr: file}}, func() string {
		text, err := os.ReadFile(file.Name())
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
}

func TestTableLinesUpWideAndColouredText(t *testing.T) {
	a, read := printed(t)
	a.color = true
	table := a.table()
	table.row("日本語", "x")
	table.row(cell{red, "a"}, "")
	if err := table.print(); err != nil {
		t.Fatal(err)
	}
	if got, want := read(), "日本語  x\n\x1b[31ma\x1b[0m       -\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStopFailsAndNamesSurvivors(t *testing.T) {
	a, _ := printed(t)
	err := a.reportStop(api.StopResult{Stopped: []api.Outcome{
		{Process: api.Process{Name: "web"}, Gone: true},
		{Process: api.Process{Name: "sudo"}, Survivors: []int{41, 42}},
	}})
	if want := `could not end "sudo" (still alive: pid 41, 42)`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestDetachKeyInEveryEncoding(t *testing.T) {
	for _, form := range []string{"\x1d", "\x1b[93;5u", "\x1b[93;133u", "\x1b[27;5;93~"} {
		if before, found := detachKey(']').cut([]byte("ls" + form + "rest\x1d")); string(before) != "ls" || !found {
			t.Errorf("%q gives %q, %v", form, before, found)
		}
	}
	if before, found := detachKey('q').cut([]byte("q]\x1d")); len(before) != 3 || found {
		t.Errorf("other keys give %q, %v", before, found)
	}
}

func FuzzParseDetachKey(f *testing.F) {
	for _, seed := range []string{"C-q", "ctrl-]", "^A", "C-m", "C-", "q"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		key, err := parseDetachKey(text)
		if err != nil {
			return
		}
		if _, found := key.cut([]byte("ordinary TYPING 09\t\r\n\x7f\b\x1b[A")); found {
			t.Errorf("%q would detach at ordinary typing", text)
		}
	})
}
