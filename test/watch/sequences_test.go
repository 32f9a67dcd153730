package watch_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// A subject is a watcher of two files. Each version of one is numbered, and the watcher quotes a bad one.
type subject struct {
	name, command string
	flags         []string
	files         files
	sources       [2]string
	good, bad     string
}

var subjects = []subject{
	{
		name: "tsc", command: "node node_modules/typescript/bin/tsc --watch", files: files{"tsconfig.json": tsconfig},
		sources: [2]string{"src/a.ts", "src/b.ts"}, good: "export const v: number = %d", bad: "export const v: 0 = 'bad %d.'",
	},
	{
		name: "vitest", command: "vitest --watch",
		files: files{"package.json": "{}", "all.test.js": `import {test} from 'vitest'; import * as a from './src/a.js'; import * as b from './src/b.js'
test('all', () => { if (a.v || b.v) throw new Error(a.v + b.v) })`},
		sources: [2]string{"src/a.js", "src/b.js"}, good: "export const v = '' // %d", bad: "export const v = 'bad %d.'",
	},
	{
		// It reads at its start and judges later, so that an edit in between goes unseen.
		name: "command", command: `all=$(cat src/a src/b); sleep 0.4; ! echo "$all" | grep bad`, flags: []string{"--watch", "src/**"},
		sources: [2]string{"src/a", "src/b"}, good: "good %d\n", bad: "bad %d.\n",
	},
}

// TestNoStaleVerdict plays seeded sequences of edits and pauses, and then asks for the verdict at once.
// TEND_TEST_SEQUENCES says how many for each watcher, and TEND_TEST_WATCHERS how many copies of it share them.
func TestNoStaleVerdict(t *testing.T) {
	t.Parallel()
	sequences, copies := count(t, "TEND_TEST_SEQUENCES", 3), count(t, "TEND_TEST_WATCHERS", 1)
	home := testenv.Home(t)
	var all sync.WaitGroup // they mostly sleep, so the limit on parallel tests would only slow them
	for _, s := range subjects {
		var taken atomic.Int64
		for n := range copies {
			all.Go(func() {
				t.Run(fmt.Sprint(s.name, "-", n+1), func(t *testing.T) {
					e := s.begin(t, home)
					played := 0
					for seed := taken.Add(1); seed <= sequences; seed = taken.Add(1) {
						e.play(uint64(seed))
						played++
					}
					t.Logf("%d sequences of %d edits in all, and each verdict was right", played, e.version-len(s.sources))
				})
			})
		}
	}
	all.Wait()
}

func count(t *testing.T, variable string, otherwise int64) int64 {
	text := os.Getenv(variable)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 {
		t.Fatalf("%s is %q; give a number from 1 up", variable, text)
	}
	return n
}

// editor changes a subject's files, and knows what the watcher should say of them.
type editor struct {
	*project
	subject subject
	version int
	// broken holds the number of each file's version if that is bad, or else 0.
	broken [2]int
}

func (s subject) begin(t *testing.T, home string) *editor {
	e := &editor{project: newProject(t, home, s.files).withTools(), subject: s}
	for file := range s.sources {
		e.edit(file, false, e.write)
	}
	e.start(s.command, s.flags...)
	e.expect(api.VerdictPass)
	return e
}

func (e *editor) edit(file int, breaks bool, how func(name, text string)) {
	e.version++
	format := e.subject.good
	if e.broken[file] = 0; breaks {
		format, e.broken[file] = e.subject.bad, e.version
	}
	how(e.subject.sources[file], fmt.Sprintf(format, e.version))
}

func (e *editor) play(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	var story []string
	defer func() {
		if e.t.Failed() {
			e.t.Logf("seed %d: %s", seed, strings.Join(story, ", "))
		}
	}()
	pause := func() {
		// Short pauses are the likeliest to meet a race.
		longest := []time.Duration{0, 30 * time.Millisecond, 400 * time.Millisecond, 3 * time.Second, 3 * time.Second}[random.IntN(5)]
		d := time.Duration(random.Float64() * float64(longest)).Round(time.Millisecond)
		story = append(story, d.String())
		time.Sleep(d)
	}
	change := func(file int, breaks bool) {
		how := []func(name, text string){e.write, e.save}[random.IntN(2)]
		e.edit(file, breaks, how)
		story = append(story, fmt.Sprintf("%s %d (bad: %t)", e.subject.sources[file], e.version, breaks))
	}
	readme := func() {
		e.version++
		e.write("README.md", fmt.Sprint(e.version))
		story = append(story, "README.md")
	}
	for range 1 + random.IntN(3) {
		if random.IntN(6) == 0 {
			readme()
		} else {
			change(random.IntN(2), random.IntN(3) == 0)
		}
		pause()
	}
	// The last edit of a source always changes the answer, so that a stale one shows.
	switch {
	case e.broken[0] != 0:
		change(0, false)
	case e.broken[1] != 0:
		change(1, false)
	default:
		change(random.IntN(2), true)
	}
	if random.IntN(4) == 0 {
		if pause(); random.IntN(2) == 0 {
			readme()
		}
	}

	verdict, want := api.VerdictPass, []string{}
	for _, version := range e.broken {
		if version != 0 {
			verdict, want = api.VerdictFail, append(want, fmt.Sprintf("bad %d.", version))
		}
	}
	output := e.expect(verdict, want...).Output
	for _, quoted := range quotation.FindAllString(output, -1) {
		if !slices.Contains(want, quoted) {
			e.t.Fatalf("the output is of an earlier cycle, since it has %q:\n%s", quoted, output)
		}
	}
}

var quotation = regexp.MustCompile(`bad \d+\.`)
