// Package cycles finds a watcher's cycles in its output, and works out whether the
// last of them has judged the files as they are. It reads no clock and no file.
package cycles

import (
	"slices"
	"strings"
	"time"
)

// A Tool says how to recognise one watcher and read its output. Patterns are regular
// expressions for a line, which may begin with the label that a runner of several commands adds.
type Tool struct {
	Name string
	// A command runs the tool if it names one of Programs, with one of Needs, if there
	// are any, and none of Unless. Also must be among its arguments too.
	Programs, Needs, Unless []string
	Also                    string
	// FlagsFirst says that the arguments after the first plain one are a script's, not the tool's.
	FlagsFirst bool
	// ToWatch, for a tool that may run once and end, says how to make it watch.
	ToWatch string

	// Start begins a cycle. Pass, Fail and Blank end it, the last with no verdict.
	Start, Pass, Fail, Blank string
	// Flaw fails the cycle, whichever line then ends it.
	Flaw string
	// Took gives the length of a cycle that had no start line, as a number and its unit.
	Took string

	// Sources holds the extensions of files that always set it off, unless it has missed their change.
	Sources []string
	// Patience is the longest that it takes to begin a cycle after a change to a file that isn't prose.
	Patience time.Duration
	// Deaf is how long after its last line it still misses changes. A verdict waits for that, since an edit may follow at once.
	Deaf time.Duration

	// Serves says that it runs a program which may never end. That passes once it listens.
	Serves bool
	// Pages says that it compiles only what a browser asks for, and how to ask. Its Blank
	// line says that it has taken note of a change, and Address where it serves.
	Pages   Pages
	Address string
}

// Pages is a way to make a dev server compile its app.
type Pages uint8

// The ways.
const (
	NoPages Pages = iota
	// Modules is to load the first page, and every module that it imports.
	Modules
	// Routes is to load the first page, and those whose files have changed.
	Routes
)

var scripts = []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"}

const localAddress = `Local: +(https?://\S+)`

// Tools holds the watchers that need no configuration. The first that fits a command is taken.
var Tools = []Tool{
	{
		Name: "tsc", Programs: []string{"tsc", "tsgo", "vue-tsc"}, Needs: []string{"--watch", "-w"},
		Start: `Starting compilation in watch mode|File change detected\. Starting incremental compilation`,
		Pass:  `Found 0 errors\. Watching for file changes`,
		Fail:  `Found [1-9]\d* errors?\b.* Watching for file changes`,
	},
	{
		Name: "vitest", Programs: []string{"vitest"}, Unless: []string{"run", "--run", "list", "init", "--no-watch"},
		ToWatch: "without a terminal, vitest watches only if it is given --watch",
		Start:   `\bDEV +v\d|\bRERUN\b`,
		Pass:    `\bPASS +Waiting for file changes`,
		Fail:    `\bFAIL +Tests failed\. Watching for file changes`,
		Blank:   `No test files found\. You can change|Test run cancelled\. Waiting for file changes`,
		// It says PASS if the files that it ran again pass, though others still fail.
		Flaw: `\bTest Files +\d+ failed|Vitest caught \d+ unhandled error`,
	},
	{
		Name: "jest", Programs: []string{"jest"}, Needs: []string{"--watch", "--watchAll"},
		Pass:    `\bRan all test suites`,
		Blank:   `\bNo tests found`,
		Flaw:    `\bTest Suites: +\d+ failed|\bJest: .*threshold`,
		Took:    `\bTime: +([\d.]+) ?(m?s)`,
		Sources: scripts,
	},
	{
		Name: "vite build", Programs: []string{"vite"}, Also: "build", Needs: []string{"--watch", "-w"},
		Start: `\bbuild started\.\.\.`,
		Pass:  `\bbuilt in \d+ms`,
		Fail:  `\bBuild failed|\bTransform failed with|Rollup failed to resolve import|\bCould not resolve "|" is not exported by "`,
	},
	{
		Name: "vite", Programs: []string{"vite"}, Unless: []string{"build", "preview", "optimize"},
		Blank: localAddress + `|\[vite\] .*(hmr update|page reload|server restarted)`,
		Fail:  `\[vite\] .*(Internal server error|Pre-transform error|server restart failed)`,
		Pages: Modules, Address: localAddress,
	},
	{
		Name: "webpack", Programs: []string{"webpack", "webpack-cli"}, Needs: []string{"--watch", "-w", "watch", "serve"},
		Pass: `\bcompiled (successfully|with \d+ warnings?)( in \d|$)`,
		Fail: `\bcompiled with \d+ errors?`,
		Took: `\bcompiled .*in (\d+) (ms)`,
	},
	{
		Name: "esbuild", Programs: []string{"esbuild"}, Needs: []string{"--watch"},
		Start:    `\[watch\] build started`,
		Pass:     `\[watch\] build finished`,
		Flaw:     `[✘X] \[ERROR\]`,
		ToWatch:  "esbuild stops watching when its input is closed, unless it is given --watch=forever",
		Patience: 3 * time.Second, // it polls, and takes two seconds to get round to every file
	},
	{
		Name: "next dev", Programs: []string{"next"}, Unless: []string{"build", "start", "lint", "info", "telemetry", "typegen"},
		// It says "Compiled" of broken code too.
		Blank: localAddress + `|✓ Compiled in \d`,
		Fail:  `\bGET /\S* 500 in \d`,
		Pages: Routes, Address: localAddress,
	},
	{
		Name: "nodemon", Programs: []string{"nodemon"},
		Start:  `\[nodemon\] (starting |restarting )`,
		Pass:   `\[nodemon\] clean exit`,
		Fail:   `\[nodemon\] (app crashed|process failed|failed to start process)`,
		Serves: true,
	},
	{
		Name: "tsx watch", Programs: []string{"tsx"}, Needs: []string{"watch"},
		Start:  `\[tsx\] .*(Restarting|Rerunning)\.\.\.`,
		Fail:   `(^|\] )Node\.js v\d+\.\d+\.\d+$`, // the last line of a crash; tsx itself says nothing of an exit
		Serves: true,
	},
	{
		Name: "node --watch", Programs: []string{"node", "tsx"}, Needs: []string{"--watch", "--watch-path"}, Unless: []string{"--test"}, FlagsFirst: true,
		Start:  `(^|\] )Restarting '`,
		Pass:   `(^|\] )Completed running '`,
		Fail:   `(^|\] )Failed running '`,
		Serves: true,
	},
	{
		Name: "pytest-watcher", Programs: []string{"ptw", "pytest-watcher", "pytest_watcher"},
		Start:   `= test session starts =`,
		Pass:    `\b\d+ passed\b.* in [\d.]+s`,
		Fail:    `\b\d+ (failed|errors?)\b.* in [\d.]+s|ImportError while loading conftest`,
		Blank:   `\bno tests ran in [\d.]+s|\b\d+ (skipped|deselected)\b.* in [\d.]+s`,
		Took:    `\b(?:passed|failed|errors?)\b.* in ([\d.]+)(s)`,
		Sources: []string{".py"},
		Deaf:    400 * time.Millisecond,
	},
}

// PassingAt returns the tool with one more pattern that passes a cycle.
func (t Tool) PassingAt(pattern string) *Tool {
	t.Pass = strings.TrimPrefix(t.Pass+"|"+pattern, "|")
	return &t
}

// Named returns the tool of a name, or nil.
func Named(name string) *Tool {
	if i := slices.IndexFunc(Tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return &Tools[i]
	}
	return nil
}
