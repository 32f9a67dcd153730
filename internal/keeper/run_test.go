//go:build unix

package keeper

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
)

func TestExitsAndOutput(t *testing.T) {
	r := startRig(t)
	for _, c := range []struct{ command, exit, output string }{
		{`true`, "0", ""},
		{`echo a; echo b >&2; echo c; exit 7`, "7", "a\nb\nc\n"},
		{`echo working; kill -KILL $$`, "KILL", "working\n"},
		{`exit 137`, "137", ""},
		{`echo first; echo second >/dev/stderr`, "0", "first\nsecond\n"},
		{`cat; printf '\377\000'`, "0", "\377\000"},
		{"# a comment\necho $# $?", "0", "0 0\n"},
		{"cat <<EOF\nhere\nEOF", "0", "here\n"},
	} {
		j := r.start(c.command)
		exit := j.exit().Exit
		equal(t, c.command, fmt.Sprintf("%s %d %q", ending(exit), exit.LogEnd, j.output()), fmt.Sprintf("%s %d %q", c.exit, len(c.output), c.output))
	}
}

func TestLastLineIsLoggedBeforeTheExit(t *testing.T) {
	r := startRig(t)
	for i := range 200 {
		j, want := r.start(`echo boom >&2; exit 1`, func(s *proto.Spec) {
			if i%2 == 1 {
				onTerminal(s)
			}
		}), []string{"1 boom\n", "1 boom\r\n"}[i%2]
		equal(t, "result", ending(j.exit().Exit)+" "+j.output(), want)
		must(t, r.Release(j.Run))
	}
}

func TestCommandGetsItsCallersSurroundings(t *testing.T) {
	r := startRig(t)
	dir := r.home.Path("it's a $folder\n")
	if runtime.GOOS == "linux" { // macOS allows only UTF-8
		dir += "caf\xe9"
	}
	must(t, os.Mkdir(dir, 0o700))
	j := r.start(`pwd; umask; ulimit -Sn; echo "$ODD|$OLDPWD|$TEND_RUN|$TEND_HOME|${TEND_GATE-unset}"; (: <&3) 2>/dev/null || echo closed`, func(s *proto.Spec) {
		s.Dir, s.Umask, s.Limits = dir, 0o027, map[string]uint64{"nofile": 123}
		s.Env = append(s.Env, "ODD=\377", "OLDPWD=/before", "TEND_RUN=outer")
	})
	j.exit()
	equal(t, "output", j.output(), dir+"\n0027\n123\n\377|/before|"+j.Run+"||unset\nclosed\n")
}

func TestEveryVariableArrives(t *testing.T) {
	r := startRig(t)
	arrives := func(entry string, argv bool) {
		j := r.start(`printenv "$NAME"`, func(s *proto.Spec) {
			if s.Env = append(s.Env, entry, "NAME="+nameOf(entry)); argv {
				s.Argv = []string{"printenv", nameOf(entry)}
			}
		})
		j.exit()
		equal(t, fmt.Sprint("as an argument vector: ", argv), nameOf(entry)+"="+j.output(), entry+"\n")
	}
	for _, entry := range []string{"a.b=1", "my-key=it's", "1st=", "caf\xe9=x", "with space=$x", "ProgramFiles(x86)=y"} {
		arrives(entry, true)
		arrives(entry, false)
	}
	for _, entry := range []string{"IFS=x", "OPTIND=7", "PS1=> ", "DYLD_LIBRARY_PATH=/it's"} {
		arrives(entry, true)
	}
}

// macOS would remove these from the shell's environment, so they must get there without being in it.
func TestLoaderVariablesAreSetBehindTheGate(t *testing.T) {
	r := startRig(t)
	j := r.start("printenv DYLD_INSERT_LIBRARIES; printenv LD_LIBRARY_PATH", func(s *proto.Spec) {
		s.Env = append(s.Env, "DYLD_INSERT_LIBRARIES=", "LD_LIBRARY_PATH=/b")
	})
	j.exit()
	equal(t, "output", j.output(), "\n/b\n")
	for _, entry := range gateEnvironment(&j.Spec) {
		equal(t, entry, strings.Contains(nameOf(entry), "LD_"), false)
	}
}

func TestArgumentsArePassedUnchanged(t *testing.T) {
	r := startRig(t)
	j := r.start("", func(s *proto.Spec) { s.Argv = []string{"printf", "[%s]", "$HOME", "a b", "", "'\"\\", "\377*"} })
	j.exit()
	equal(t, "output", j.output(), "[$HOME][a b][]['\"\\][\377*]")
}

func TestWhatCannotStart(t *testing.T) {
	r := startRig(t)
	j := r.start("echo ran", func(s *proto.Spec) { s.Dir = "/no/such/folder" })
	if exit := j.exit().Exit; ending(exit) != "126" || !strings.Contains(j.output(), "/no/such/folder") || strings.Contains(j.output(), "ran") {
		t.Errorf("a missing folder: %s, %q", ending(exit), j.output())
	}
	equal(t, "a missing program", ending(r.start("", func(s *proto.Spec) { s.Argv = []string{"no-such-tool"} }).exit().Exit), "127")
	equal(t, "bad syntax", ending(r.start("echo (").exit().Exit), "2")

	for want, spec := range map[string]proto.Spec{
		"no command":    r.spec(""),
		"NUL":           r.spec("echo \x00"),
		"its log":       r.spec("true", func(s *proto.Spec) { s.Log = "/no/such/folder/log" }),
		"0 columns":     r.spec("true", func(s *proto.Spec) { s.Terminal = &proto.Size{} }),
		"second log":    r.spec("true", func(s *proto.Spec) { s.Streams = proto.Separate }),
		"shorten the c": r.spec(strings.Repeat("#", 4<<20)),
	} {
		if _, err := r.Spawn(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if _, err := r.Stop(spec.Run, "", 0, nil); !errors.Is(err, proto.ErrUnknownRun) {
			t.Errorf("%s: the keeper holds the run: %v", want, err)
		}
	}
}

func TestSpawnIsIdempotent(t *testing.T) {
	r := startRig(t)
	spec := r.spec("echo once")
	var spawns sync.WaitGroup
	results := make([]proto.Started, 10)
	for i := range results {
		spawns.Go(func() { results[i], _ = r.Spawn(spec) })
	}
	spawns.Wait()
	j := &job{spec, results[0], r}
	j.exit()
	again, err := r.Spawn(spec)
	must(t, err)
	for _, started := range results {
		equal(t, "pid", started.PID, again.PID)
	}
	equal(t, "output", j.output(), "once\n")
}

func TestRunsShareALog(t *testing.T) {
	r := startRig(t)
	first := r.start("echo one")
	first.exit()
	sameLog := func(s *proto.Spec) { s.Log = first.Log }
	second := r.start("echo two", sameLog)
	second.exit()
	must(t, errors.Join(r.Release(first.Run), r.Release(second.Run)))
	third := r.start("echo three", sameLog)
	third.exit()
	equal(t, "log", fmt.Sprint(first.LogStart, second.LogStart, third.LogStart, " ", third.output()), "0 4 8 one\ntwo\nthree\n")
}

func TestSplitAndSeparateStreams(t *testing.T) {
	r := startRig(t)
	const command = `echo out1; echo err1 >&2; echo out2; echo err2 >&2`
	split := r.start(command, func(s *proto.Spec) { s.Streams = proto.Split })
	split.exit()
	reader := logfile.Open(split.Log)
	defer reader.Close()
	equal(t, "stdout", readSource(t, reader.Only(logfile.Stdout)), "out1\nout2\n")
	equal(t, "stderr", readSource(t, reader.Only(logfile.Stderr)), "err1\nerr2\n")

	agent := r.start(command+"; echo out3", func(s *proto.Spec) { s.Streams, s.StdoutLog = proto.Separate, s.Log+".out" })
	equal(t, "stdout's end", agent.exit().Exit.StdoutEnd, 15)
	equal(t, "stdout", readLog(t, agent.StdoutLog), "out1\nout2\nout3\n")
	equal(t, "stderr", agent.output(), "err1\nerr2\n")
}

func TestWatchFiresOnceForEachAsking(t *testing.T) {
	r := startRig(t)
	woken := func(log string) int64 {
		return r.notice("output is announced", func(n proto.Notice) bool { return n.Kind == proto.Output && n.Log == log }).End
	}
	spec := r.spec("cat", openStdin)
	must(t, r.Watch(spec.Log, 0))
	j := r.start("cat", func(s *proto.Spec) { *s = spec })
	j.send("ab")
	equal(t, "a watch set before the run", woken(j.Log), 2)
	must(t, r.Watch(j.Log, 1))
	equal(t, "a watch already passed", woken(j.Log), 2)
	j.send("cd")
	j.awaitOutput("cd")
	must(t, r.Watch(j.Log, 5))
	j.send("e")
	j.awaitOutput("e")
	j.send("f")
	equal(t, "a watch ahead", woken(j.Log), 6)

	j.stop(0)
	must(t, r.Release(j.Run))
	must(t, r.Watch(j.Log, 0))
	equal(t, "a watch on a closed log", woken(j.Log), 6)
}

func TestOutputHasItsTimes(t *testing.T) {
	r := startRig(t)
	for _, kind := range []func(*proto.Spec){openStdin, onTerminal} {
		j := r.start("echo first; read x; sleep 0.01; printf z", kind)
		j.awaitOutput("first")
		between := time.Now()
		j.send("\n")
		exit := j.exit().Exit
		reader := logfile.Open(j.Log)
		first, last := reader.TimeAt(0), reader.TimeAt(exit.LogEnd-1)
		if first.Before(j.Time) || first.After(between) || last.Before(between) || last.After(time.Now()) {
			t.Errorf("started at %v, answered at %v; the output has %v and %v", j.Time, between, first, last)
		}
		must(t, reader.Close())
	}
}

func TestNotesJoinTheLog(t *testing.T) {
	r := startRig(t)
	j := r.start("cat", openStdin)
	must(t, r.Note(j.Log, 0, []byte("during ")))
	j.send("output ")
	j.awaitOutput("output")
	j.stop(0)
	must(t, errors.Join(r.Release(j.Run), r.Note(j.Log, 0, []byte("after"))))
	equal(t, "log", j.output(), "during output after")
}

func TestFloodKeepsTheHeadAndTheEnd(t *testing.T) {
	r := startRig(t)
	const limit, size = 10 << 20, 300_000_000
	j := r.start(fmt.Sprintf(`echo START; yes | head -c %d; echo END`, size), func(s *proto.Spec) { s.LogLimit = limit })
	equal(t, "end", j.exit().Exit.LogEnd, size+10)
	text := j.output()
	if !strings.HasPrefix(text, "START\ny\n") || !strings.HasSuffix(text, "y\nEND\n") || strings.Index(text, "<gap>") != 64<<10 {
		t.Errorf("the log is %q ... %q, with a gap at %d", text[:10], text[len(text)-10:], strings.Index(text, "<gap>"))
	}
	if used := logfile.Size(j.Log); used > limit || used < limit/2 {
		t.Errorf("the log takes %d bytes, with a cap of %d", used, limit)
	}
	if rss := tree.Memory([]int{r.process.Process.Pid}); rss > size/3 {
		t.Errorf("the keeper holds %d bytes", rss)
	}
}

func TestExitIsNotHeldUpByALeftoversFlood(t *testing.T) {
	r := startRig(t)
	j := r.start(`yes & read x; exit 4`, openStdin, func(s *proto.Spec) { s.LogLimit = 1 << 20 })
	j.awaitOutput("y")
	j.send("\n")
	exit := j.exit()
	equal(t, "exit", fmt.Sprint(ending(exit.Exit), " ", len(exit.Leftovers)), "4 1")
}

func TestDeletedLogBecomesAGap(t *testing.T) {
	r := startRig(t)
	j := r.start("cat", openStdin)
	j.send("before\n")
	j.awaitOutput("before")
	must(t, os.Remove(j.Log))
	j.send("after\n")
	j.awaitOutput("after")
	equal(t, "log", j.output(), "<gap>after\n")
	equal(t, "end", j.stop(0).Exit.LogEnd, 13)
}
