package watch_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
	"github.com/tend/tend/internal/text/cycles"
)

// A trial is a project for one known watcher, with a file that can be broken.
type trial struct {
	tool, name, command string
	files               files
	source, good, bad   string
	// complaint is part of what the tool says of the bad file.
	complaint string
}

const (
	tsconfig    = `{"compilerOptions": {"types": [], "lib": ["es5"], "skipLibCheck": true, "outDir": "dist", "rootDir": "src"}, "include": ["src"]}`
	vitestTest  = "import {test, expect} from 'vitest'; import {a} from './a.js'; test('a', () => expect(a).toBe(1))"
	page        = `<script type="module" src="/main.js"></script>`
	server      = "require('http').createServer((_, res) => res.end()).listen(0)"
	logs, crash = "console.log('done')", "throw new Error('broken')"
)

var trials = []trial{
	{"tsc", "tsc 5", "node node_modules/typescript/bin/tsc --watch", files{"tsconfig.json": tsconfig}, "src/a.ts", "export const a: number = 1", "export const a: number = ''", "TS2322"},
	{"tsc", "tsc 7", "node node_modules/typescript-7/bin/tsc -w", files{"tsconfig.json": tsconfig}, "src/a.ts", "export const a: number = 1", "export const a: number = ''", "TS2322"},
	{"vitest", "", "vitest --watch", files{"a.test.js": vitestTest}, "a.js", "export const a = 1", "export const a = 2", "expected 2 to be 1"},
	{"jest", "", "jest --watchAll", files{"a.test.js": "test('a', () => expect(require('./a')).toBe(1))"}, "a.js", "module.exports = 1", "module.exports = 2", "Received: 2"},
	{"vite build", "", "vite build --watch", files{"index.html": page}, "main.js", logs, "console.log((", "Build failed"},
	{"vite", "", "vite", files{"index.html": page, "main.js": "import './a.js'"}, "a.js", logs, "console.log((", "Failed to parse"},
	{"webpack", "", "webpack --watch --mode development ./a.js", nil, "a.js", logs, "console.log((", "Module parse failed"},
	{"esbuild", "", "esbuild a.js --bundle --outdir=dist --watch", nil, "a.js", logs, "console.log((", "Unexpected end of file"},
	{"next dev", "", "next dev --port 3917", files{"pages/index.js": "export default () => 'home'"}, "pages/about.js", "export default () => 'about'", "export default ( {", "GET /about 500"},
	{"nodemon", "nodemon script", "nodemon a.js", nil, "a.js", logs, crash, "Error: broken"},
	{"nodemon", "nodemon server", "nodemon a.js", nil, "a.js", server, crash, "Error: broken"},
	{"tsx watch", "", "tsx watch a.ts", nil, "a.ts", server, crash, "Error: broken"},
	{"node --watch", "node script", "node --watch a.js", nil, "a.js", logs, crash, "Error: broken"},
	{"node --watch", "node server", "node --watch a.js", nil, "a.js", server, crash, "Error: broken"},
	{"pytest-watcher", "", "ptw . --now", nil, "test_a.py", "def test_a(): assert 1 == 1", "def test_a(): assert 1 == 2", "assert 1 == 2"},
}

// begin starts the trial's tool behind npm run.
func (tr trial) begin(t *testing.T, home string) *project {
	content := files{"package.json": fmt.Sprintf(`{"scripts": {"dev": %q}}`, tr.command), tr.source: tr.good, "README.md": "# A"}
	maps.Copy(content, tr.files)
	p := newProject(t, home, content).withTools()
	switch tr.tool {
	case "pytest-watcher":
		// Python's cache of a file goes by its size and the second in which it was written.
		p.env = append(p.env, "PATH="+filepath.Dir(testenv.Need(t, tr.tool))+":"+os.Getenv("PATH"), "PYTHONDONTWRITEBYTECODE=1")
	case "next dev": // it won't follow a link out of the project
		p.sh(`modules=$(readlink node_modules); rm node_modules; cp -al "$modules" . 2>/dev/null || { rm -rf node_modules; cp -a "$modules" .; }`)
	}
	p.start("npm run dev")
	return p
}

func TestKnownWatchers(t *testing.T) {
	t.Parallel()
	home := testenv.Home(t)
	for _, tr := range trials {
		t.Run(cmp.Or(tr.name, tr.tool), func(t *testing.T) {
			t.Parallel()
			p := tr.begin(t, home)
			p.expect(api.VerdictPass)
			p.write(tr.source, tr.bad)
			p.expect(api.VerdictFail, tr.complaint)
			p.contains(p.tend("ps"), "verdict fail")
			p.write(tr.source, tr.good+"\n")
			p.lacks(p.expect(api.VerdictPass).Output, tr.complaint)
			before := p.tend("logs", "w")
			p.write("README.md", "# B")
			if a := p.expect(api.VerdictPass); p.tend("logs", "w") == before { // tsc may look again at anything
				p.contains(a.notes(), `no rebuild followed the change to "README.md"`)
			}
			p.contains(p.tend("events"), "w now fails", "w passes again")
		})
	}
}

func TestEveryKnownWatcherHasATrial(t *testing.T) {
	for _, tool := range cycles.Tools {
		if !slices.ContainsFunc(trials, func(tr trial) bool { return tr.tool == tool.Name }) {
			t.Errorf("%s has none", tool.Name)
		}
	}
}

func TestVitestStillFailsWhenAnotherFilePasses(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", files{"package.json": "{}", "a.test.js": vitestTest, "a.js": "export const a = 2", "b.test.js": "import {test} from 'vitest'; test('b', () => {})"}).withTools()
	p.start("vitest --watch")
	p.expect(api.VerdictFail)
	p.write("b.test.js", "import {test} from 'vitest'; test('c', () => {})")
	p.expect(api.VerdictFail, "RERUN")
}

func TestWatcherBehindAScriptOnATerminal(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", files{"tsconfig.json": tsconfig, "src/a.ts": "export const a: number = ''", "dev.sh": "node node_modules/typescript/bin/tsc --watch"}).withTools()
	p.start("sh dev.sh", "--terminal")
	p.expect(api.VerdictFail, "TS2322")
	p.save("src/a.ts", "export const a = 1")
	p.expect(api.VerdictPass, "Found 0 errors")
}
