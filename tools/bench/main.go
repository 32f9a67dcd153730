//go:build linux

// Command bench measures tend beside the physical floor and beside other
// supervisors, on the same work and in turns. docs/performance.md gives the
// method. It fails if an operation gives a wrong result, never for a slow one.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/internal/testenv"
)

// An experiment sets something up, and reports one or more rows.
type experiment struct {
	name string
	run  func(*lab)
}

var experiments = []experiment{
	{"start", measureStart},
	{"wake", measureWake},
	{"noisy", measureNoisy},
	{"fleet", measureFleet},
	{"scale", measureScale},
	{"capture", measureCapture},
	{"search", measureSearch},
	{"digest", measureDigest},
	{"budget", measureBudget},
	{"connect", measureConnect},
	{"shared", measureShared},
	{"proxy", measureProxy},
	{"verdict", measureVerdict},
	{"watch", measureWatch},
	{"hosts", measureHosts},
	{"adopt", measureAdoption},
}

// sizes says how much work each experiment does.
type sizes struct {
	calls    int // rounds of what takes about a millisecond
	commands int // rounds of a whole command line
	passes   int // rounds over a large log
	fleet    int // processes running; the scale experiment also runs ten times as many
	log      int // bytes
	settle   time.Duration
	idle     time.Duration
}

var (
	full  = sizes{calls: 400, commands: 50, passes: 7, fleet: 200, log: 256 << 20, settle: 5 * time.Second, idle: 10 * time.Second}
	quick = sizes{calls: 20, commands: 2, passes: 2, fleet: 10, log: 8 << 20, settle: 100 * time.Millisecond, idle: 500 * time.Millisecond}
)

type options struct {
	only, peers []string
	binary      string
	quick       bool
	write       bool
}

func main() {
	if os.Getenv(spawnerVariable) != "" {
		serveSpawns()
		return
	}
	if os.Getenv(relayVariable) != "" {
		serveRelay()
		return
	}
	var names []string
	for _, e := range experiments {
		names = append(names, e.name)
	}
	o := options{only: names, peers: peerNames()}
	flag.Func("only", "run these `experiments` of "+strings.Join(names, ","), subset(&o.only))
	flag.Func("peers", "compare with these `peers` of "+strings.Join(o.peers, ",")+", or none", subset(&o.peers))
	flag.StringVar(&o.binary, "tend", "", "measure this `binary` (default: build the checkout as a release is built)")
	flag.BoolVar(&o.quick, "quick", false, "use small sizes, to check that everything runs; no target is judged")
	flag.BoolVar(&o.write, "write", false, "put the figures and the chart in docs/")
	flag.Parse()
	if flag.NArg() > 0 || o.write && (o.quick || len(o.only) < len(names)) {
		fmt.Fprintln(os.Stderr, "bench: it takes only flags, and -write needs a full run; see -help")
		os.Exit(2)
	}
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// subset returns a flag's parser that narrows a list to the names given.
func subset(list *[]string) func(string) error {
	known := *list
	return func(value string) error {
		if *list = nil; value == "none" {
			return nil
		}
		for name := range strings.SplitSeq(value, ",") {
			if !slices.Contains(known, name) {
				return fmt.Errorf("there is no %q; choose from %s", name, strings.Join(known, ", "))
			}
			*list = append(*list, name)
		}
		return nil
	}
}

func run(o options) error {
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "tend")
	if err := provide(binary, o.binary); err != nil {
		return err
	}
	if os.Getenv("TEND_ISOLATED") == "" { // after the build, which may need the network
		return foreground(exec.Command(filepath.Join(testenv.Root(), "scripts", "isolate"), append(os.Args, "-tend", binary)...))
	}

	l := &lab{sizes: full, binary: binary, scratch: scratch, peers: o.peers, judged: !o.quick}
	if o.quick {
		l.sizes = quick
	}
	fmt.Println(describeMachine())
	var failures []error
	for _, e := range experiments {
		if slices.Contains(o.only, e.name) {
			failures = append(failures, l.conduct(e))
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if l.judged {
		fmt.Println(summary(l.rows))
	}
	if o.write {
		return writeDocs(filepath.Join(testenv.Root(), "docs"), l)
	}
	return nil
}

// provide puts the binary to measure at path. One that is given is copied, since
// whoever else runs that file would take a share of its pages off our count.
func provide(path, given string) error {
	if given != "" {
		return foreground(exec.Command("cp", given, path))
	}
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", path, "./cmd/tend")
	build.Dir, build.Env = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0")
	return foreground(build)
}

func foreground(cmd *exec.Cmd) error {
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(cmd.Path), err)
	}
	return nil
}
