package doctor

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"
)

// ProbeFlag is the flag of "tend doctor" that makes it call [Probe].
const ProbeFlag = "probe"

// The stages of the probe, each a process.
const (
	stageRoot   = "root"
	stageMiddle = "middle"
	stageHidden = "hidden"
)

const (
	// probeLife ends the hidden process on a system where tend cannot.
	probeLife = time.Minute
	hiddenSay = "hidden: pid %d, port %d\n"
)

// Probe is the process that [Guarantees] starts. It leaves behind a listener
// with no parent, a session of its own and an empty environment, then prompts.
func Probe(stage string) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	next := func(stage string) *exec.Cmd { return exec.Command(binary, "doctor", "--"+ProbeFlag, stage) }
	switch stage {
	case stageRoot:
		middle := next(stageMiddle)
		middle.Stderr = os.Stderr
		said, err := middle.Output()
		if err != nil {
			return err
		}
		fmt.Printf("%scontinue? ", said)
		_, err = os.Stdin.Read(make([]byte, 1))
		return err
	case stageMiddle:
		hidden := next(stageHidden)
		hidden.Env, hidden.SysProcAttr = []string{}, detached()
		out, err := hidden.StdoutPipe()
		if err == nil {
			err = hidden.Start()
		}
		if err != nil {
			return err
		}
		said, err := bufio.NewReader(out).ReadString('\n')
		fmt.Print(said)
		return err
	default:
		// A sandbox may have no loopback. The other checks can do without.
		port := 0
		if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
			defer listener.Close()
			port = listener.Addr().(*net.TCPAddr).Port
		}
		fmt.Printf(hiddenSay, os.Getpid(), port)
		time.Sleep(probeLife)
		return nil
	}
}
