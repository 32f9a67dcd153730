package keeper

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/term"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/testenv"
)

const tempFolder = ""

var commandRoles = map[string]func() error{
	"args": func() error {
		fmt.Printf("%q", os.Args[2:])
		return nil
	},
	"cat": func() error {
		fmt.Println("up")
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	},
	"stubborn": func() error {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
		fmt.Println("pid", os.Getpid())
		time.Sleep(forever)
		return nil
	},
	"polite": func() error {
		asked := make(chan os.Signal, 1)
		signal.Notify(asked, os.Interrupt)
		fmt.Println("up")
		<-asked
		return nil
	},
	"burn": func() error {
		for tree.Measure([]int{os.Getpid()}).CPU < 200*time.Millisecond {
		}
		return nil
	},
	"inherited": func() error {
		priority, err := windows.GetPriorityClass(windows.CurrentProcess())
		fmt.Printf("low: %v, deaf: %v", priority == windows.BELOW_NORMAL_PRIORITY_CLASS, windows.RtlGetCurrentPeb().ProcessParameters.ConsoleFlags&1 != 0)
		return err
	},
	"abandon": func() error {
		cmd := exec.Command(os.Args[0], "stubborn")
		cmd.Stdout, cmd.SysProcAttr = os.Stdout, &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
		return cmd.Start()
	},
	"listen": func() error {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil {
			fmt.Println("pid", os.Getpid(), "\npid", listener.Addr().(*net.TCPAddr).Port)
			_, err = listener.Accept()
		}
		return err
	},
	"prompt": func() error {
		if underWine() { // it gives a pseudo-console's program no standard handles
			os.Stdin, _ = os.OpenFile("CONIN$", os.O_RDWR, 0)
			os.Stdout, _ = os.OpenFile("CONOUT$", os.O_RDWR, 0)
		}
		fmt.Println("name?")
		name, err := bufio.NewReader(os.Stdin).ReadString('\n')
		cols, rows, _ := term.GetSize(int(os.Stdout.Fd()))
		fmt.Printf("%s-%dx%d\n", strings.ToUpper(strings.TrimSpace(name)), cols, rows)
		return err
	},
}

func (r *rig) dial() (net.Conn, error) { return r.home.Dial(context.Background()) }

func (r *rig) dismiss(*os.Process) { _, _ = r.Shutdown(), r.Close() }

func (r *rig) play(role string, options ...func(*proto.Spec)) *job {
	return r.start(role, append(options, func(s *proto.Spec) { s.Argv = []string{r.program, role} })...)
}

// scripts/wine sets this variable.
func underWine() bool { return os.Getenv("WINEPREFIX") != "" }

func TestShellTextAndExitCode(t *testing.T) {
	r := startRig(t)
	j := r.start(`echo "a & b" %TEND_RUN%&& >&2 echo oops&& exit 7`, func(s *proto.Spec) { s.Streams = proto.Split })
	equal(t, "exit", ending(j.exit().Exit), "7")
	reader := logfile.Open(j.Log)
	defer reader.Close()
	equal(t, "stdout", readSource(t, reader.Only(logfile.Stdout)), `"a & b" `+j.Run+"\r\n")
	equal(t, "stderr", readSource(t, reader.Only(logfile.Stderr)), "oops\r\n")

	for want, spec := range map[string]proto.Spec{
		"first line": r.spec("echo a\necho b"),
		"no program": r.spec("", func(s *proto.Spec) { s.Argv = []string{"no-such-tool"} }),
	} {
		if _, err := r.Spawn(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestArgumentsArePassedUnchanged(t *testing.T) {
	r := startRig(t)
	passes := func(program []string, args ...string) {
		j := r.start("", func(s *proto.Spec) { s.Argv = append(program, args...) })
		j.exit()
		equal(t, program[0], j.output(), fmt.Sprintf("%q", args))
	}
	passes([]string{r.program, "args"}, "a b", "", `"q" \`, "%PATH%", "a&b", "é")
	must(t, os.WriteFile(r.home.Path("wrapper.cmd"), []byte(`@"`+r.program+`" args %*`), 0o600))
	passes([]string{`.\wrapper`}, "a b", "", "a&b|c", `dir\`)
}

func TestBatchQuoting(t *testing.T) {
	line, err := batchLine([]string{`C:\my tools\npx.cmd`, "-y", `a"&b`, "%PATH%", `x y\`})
	must(t, err)
	equal(t, "line", line, `"C:\my tools\npx.cmd" -y "a""&b" "%%cd:~,%PATH%%cd:~,%" "x y\\"`)
	if _, err := batchLine([]string{"a.cmd", "two\nlines"}); err == nil {
		t.Error("a line break was let through")
	}
}

func TestStopEndsTheJobAndNothingElse(t *testing.T) {
	r := startRig(t)
	bystander := r.play("stubborn").pids(1)
	j := r.start(fmt.Sprintf(`"%s" abandon && "%[1]s" stubborn`, r.program))
	pids := append(j.pids(2), j.PID)
	stopped := j.stop(100 * time.Millisecond)
	equal(t, "result", fmt.Sprint(stopped.Signal, stopped.Survivors, alive(pids...)), "KILL[] []")
	equal(t, "bystander", len(alive(bystander...)), 1)
	equal(t, "a forced exit", ending(r.play("stubborn").stop(0).Exit), "KILL")
}

func TestLeftovers(t *testing.T) {
	r := startRig(t)
	j := r.play("abandon")
	exit, pids := j.exit(), j.pids(1)
	equal(t, "exit", fmt.Sprint(ending(exit.Exit), " ", exit.Leftovers), fmt.Sprint("0 ", pids))
	name := strings.TrimSuffix(tree.Describe(pids)[0].Name, ".exe")
	equal(t, "spared", fmt.Sprint(j.stop(0, name).Spared), fmt.Sprint(pids))
	j.stop(0)
	r.notice("none is left", func(n proto.Notice) bool { return n.Kind == proto.Leftovers && len(n.Leftovers) == 0 })
}

func TestGracefulStop(t *testing.T) {
	r := startRig(t)
	for role, how := range map[string]string{"cat": "end of stdin", "polite": "a console break"} {
		t.Run(how, func(t *testing.T) {
			if role == "polite" && underWine() {
				t.Skip("Wine delivers no console break")
			}
			j := r.play(role, openStdin)
			j.awaitOutput("up")
			stopped := j.stop(testenv.Patience / 4)
			equal(t, "result", fmt.Sprint(stopped.Signal, " ", ending(stopped.Exit)), "TERM 0")
		})
	}
}

func TestRunsOutliveTheDaemonAndNotTheKeeper(t *testing.T) {
	r := startRig(t)
	j := r.play("cat", openStdin)
	r.killDaemon()
	j.send("still here")
	j.awaitOutput("still here")

	pids := r.play("stubborn").pids(1)
	must(t, r.process.Process.Kill())
	_ = receive(t, r.ended)
	testenv.Eventually(t, "the job has ended", func() bool { return len(alive(pids...)) == 0 })
}

func TestPortsAndMemory(t *testing.T) {
	r := startRig(t)
	printed := r.play("listen").pids(2)
	pid, port := printed[0], printed[1]
	if p := tree.Describe([]int{pid})[0]; p.RSS == 0 || p.Parent != r.process.Process.Pid {
		t.Errorf("got %+v", p)
	}
	holder, listening := tree.Holder(port)
	if equal(t, "listening", listening, true); underWine() {
		t.Skip("Wine doesn't say whose a port is")
	}
	equal(t, "holder", holder.PID, pid)
	all, err := tree.Listeners()
	must(t, err)
	equal(t, "ports", fmt.Sprint(tree.Ports(all, []int{pid})), fmt.Sprint([]int{port}))
}

func TestTerminal(t *testing.T) {
	r := startRig(t)
	j := r.play("prompt", onTerminal, func(s *proto.Spec) { s.Env = r.env })
	j.awaitOutput("name?")
	j.send("ada\r")
	equal(t, "exit", ending(j.exit().Exit), "0")
	if !strings.Contains(j.output(), "ADA-80x24") {
		t.Errorf("the terminal shows %q", j.output())
	}
}

func TestLaunchShedsItsParent(t *testing.T) {
	r := newRig(t)
	must(t, r.home.Launch(r.program))
	keeper := tree.Describe([]int{r.connectDetached()})[0]
	testenv.Eventually(t, "the keeper's parent has gone", func() bool { return len(alive(keeper.Parent)) == 0 })
}

func TestUsageOfEndedMembers(t *testing.T) {
	r := startRig(t)
	j := r.start(fmt.Sprintf(`"%s" burn && "%[1]s" burn`, r.program))
	j.exit()
	if underWine() {
		t.Skip("Wine keeps no accounts for a job")
	}
	if usage := j.stop(0).Exit.Usage; usage.CPU < 400*time.Millisecond || usage.PeakMemory == 0 {
		t.Errorf("got %+v", usage)
	}
}

func TestAnIgnoredCtrlCIsNotPassedOn(t *testing.T) {
	// A new process group begins with Ctrl-C ignored. A run on a terminal gets none of its own.
	r := startRig(t, func(r *rig) { r.attr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP} })
	j := r.start("", onTerminal, func(s *proto.Spec) { s.Command = `"` + r.program + `" inherited >said` })
	j.exit()
	said, _ := os.ReadFile(r.home.Path("said"))
	equal(t, "the command", string(said), "low: false, deaf: false")
}

func TestAKeeperInAJobThatEndsWithItsHostSaysSo(t *testing.T) {
	if underWine() {
		t.Skip("Wine doesn't tell a job's limits")
	}
	outer, inner := startRig(t), newRig(t)
	j := outer.start("", func(s *proto.Spec) { s.Argv, s.Env = []string{inner.program, "launch"}, inner.env })
	j.exit()
	inner.connectDetached()
	if warning := inner.Hello().Warning; !strings.Contains(warning, "will end with the program that started it") {
		t.Errorf("got %q", warning)
	}
}
