//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"time"
)

// patience bounds every wait. It is reached only when something is broken.
const patience = 2 * time.Minute

// lab is what the experiments share.
type lab struct {
	sizes
	binary  string
	scratch string
	peers   []string
	judged  bool

	rows     []row
	versions []string // of the peers that ran
	cleanups []func()
}

// failure ends an experiment, as t.Fatal ends a test.
type failure struct{ error }

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(failure{fmt.Errorf(format, args...)})
	}
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// conduct runs an experiment and its clean-ups, and returns why it failed.
func (l *lab) conduct(e experiment) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("%s: %w", e.name, r.error)
		default:
			panic(r)
		}
	}()
	defer func() {
		for _, cleanup := range l.cleanups {
			defer cleanup()
		}
		l.cleanups = nil
	}()
	e.run(l)
	return nil
}

func (l *lab) cleanup(f func()) { l.cleanups = append(l.cleanups, f) }

func (l *lab) report(r row) {
	l.rows = append(l.rows, r)
	fmt.Println(r.text(l.judged))
}

// folder returns a new folder that lasts for the experiment.
func (l *lab) folder() string {
	dir := must(os.MkdirTemp(l.scratch, ""))
	l.cleanup(func() { check(os.RemoveAll(dir)) })
	return dir
}

// A trial does one round of one contestant's work, checks the result, and
// returns how long the measured part took.
type trial struct {
	name string
	run  func() time.Duration
}

// interleave gives each trial one turn a round, in shuffled order, so that all
// meet the same load. A first round warms the caches and is not counted.
func interleave(rounds int, trials ...trial) []series {
	results := make([]series, len(trials))
	order := rand.New(rand.NewPCG(1, 2))
	for round := range 1 + rounds {
		for _, i := range order.Perm(len(trials)) {
			rest()
			took := trials[i].run()
			if results[i].name = trials[i].name; round > 0 {
				results[i].add(took)
			}
		}
	}
	return results
}

// rest lets what one turn left to do in the background finish before the next.
func rest() { time.Sleep(3 * time.Millisecond) }

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func eventually(what string, holds func() bool) {
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		require(time.Since(began) < patience, "gave up waiting until %s", what)
	}
}

// shell is a folder and an environment to run command lines in.
type shell struct {
	dir string
	env []string
}

func newShell(dir string, env ...string) shell { return shell{dir, append(os.Environ(), env...)} }

func (s shell) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// run returns what a command printed, and the time from its spawn to its exit.
func (s shell) run(argv ...string) (string, time.Duration) {
	var out bytes.Buffer
	var err error
	cmd := s.command(argv...)
	cmd.Stdout, cmd.Stderr = &out, &out
	took := timed(func() { err = cmd.Run() })
	require(err == nil, "%s: %v\n%s", strings.Join(argv, " "), err, &out)
	return out.String(), took
}

func (s shell) output(argv ...string) string {
	out, _ := s.run(argv...)
	return strings.TrimSpace(out)
}
