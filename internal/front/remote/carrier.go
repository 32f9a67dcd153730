package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// maxBanner bounds what a login may print before the greeting.
	maxBanner = 1 << 20
	// exitPatience is how long a carrier has to end by itself, and then again after TERM.
	exitPatience = 2 * time.Second
)

// A carrier is the command, such as ssh, whose stdio carries a link.
type carrier struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	reader *bufio.Reader
	// said is the end of its stderr, and of its stdout before the greeting.
	said    lastWords
	exited  chan struct{}
	closing sync.Once
}

func findProgram(name string) error {
	if _, err := exec.LookPath(name); err != nil {
		return fmt.Errorf("%s is not on this machine's PATH; install it", name)
	}
	return nil
}

func startCarrier(argv []string, attended bool) (*carrier, error) {
	if err := findProgram(argv[0]); err != nil {
		return nil, err
	}
	if attended && runtime.GOOS != "windows" {
		// The carrier shares our process group, so that ssh can ask for a password.
		// Ctrl-C reaches it too, and must not cut the link that passes the Ctrl-C on.
		argv = append([]string{"/bin/sh", "-c", `trap '' INT; exec "$@"`, "sh"}, argv...)
	}
	c := &carrier{cmd: exec.Command(argv[0], argv[1:]...), exited: make(chan struct{})}
	// Not StdoutPipe, which Wait closes with the last output unread.
	stdout, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writeEnd.Close()
	c.stdout, c.reader = stdout, bufio.NewReader(stdout)
	c.cmd.Stdout, c.cmd.Stderr = writeEnd, &c.said
	// An ssh master that stays behind may hold stderr open for good.
	c.cmd.WaitDelay = 100 * time.Millisecond
	if c.stdin, err = c.cmd.StdinPipe(); err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return nil, err
	}
	go func() {
		_ = c.cmd.Wait() // explain reads the status from ProcessState
		close(c.exited)
	}()
	return c, nil
}

func (c *carrier) Read(p []byte) (int, error)  { return c.reader.Read(p) }
func (c *carrier) Write(p []byte) (int, error) { return c.stdin.Write(p) }

// Close ends the carrier, and returns once it is gone. The far side leaves at
// the end of its stdin, so a signal is needed only when the link is stuck.
func (c *carrier) Close() error {
	c.closing.Do(func() {
		c.stdin.Close()
		defer c.stdout.Close()
		for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
			select {
			case <-c.exited:
				return
			case <-time.After(exitPatience):
				_ = c.cmd.Process.Signal(signal) // it may have just ended
			}
		}
		<-c.exited
	})
	return nil
}

// abort ends a carrier that has not reached the far side. TERM lets ssh turn
// the terminal's echo back on, if it is asking for a password.
func (c *carrier) abort() {
	_ = c.cmd.Process.Signal(syscall.SIGTERM) // Close follows with KILL
	c.Close()
}

// awaitGreeting reads up to the far side's greeting, past whatever the login prints.
func (c *carrier) awaitGreeting(ctx context.Context) error {
	defer context.AfterFunc(ctx, c.abort)()
	return skipBanner(c.reader, &c.said)
}

func skipBanner(r *bufio.Reader, banner io.Writer) error {
	var line []byte
	for range maxBanner {
		b, err := r.ReadByte()
		if err != nil {
			_, _ = banner.Write(line)
			return err
		}
		if line = append(line, b); b != '\n' {
			continue
		}
		if bytes.HasSuffix(line, []byte(greeting)) {
			return nil
		}
		_, _ = banner.Write(line)
		line = line[:0]
	}
	return errEndlessBanner
}

var errEndlessBanner = errors.New("the login printed over 1 MiB before tend began; have its start-up files print only on a terminal")

// explain says why a closed carrier gave no working link.
func (c *carrier) explain(h Host) error {
	said := cmp.Or(c.said.String(), "it printed nothing")
	if err := h.way.explain(c.cmd.ProcessState.ExitCode(), said); err != nil {
		return err
	}
	return fmt.Errorf("tend did not answer there (%s; %s); the host must run \"tend %s\" with stdin and stdout attached",
		said, c.cmd.ProcessState, Verb)
}

// lastWords keeps the end of what is written to it.
type lastWords struct {
	mu   sync.Mutex
	text []byte
}

func (w *lastWords) Write(p []byte) (int, error) {
	const keep = 600
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = append(w.text, p...)
	w.text = w.text[max(0, len(w.text)-keep):]
	return len(p), nil
}

// String gives the words on one line.
func (w *lastWords) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(w.text), "")), " ")
}
