package cycles

import (
	"slices"
	"strings"
	"testing"
)

func packages(dir string) map[string]string {
	return map[string]map[string]string{
		".": {
			"dev": "vite --port 3000", "test": "vitest", "types": "tsc --noEmit", "watch": "npm run types -- --watch",
			"all": `concurrently "npm:dev" "tsx watch src/api.ts"`, "both": "run-p dev watch",
			"loop": "npm run loop && npm run loop", "vite": "echo not the tool",
		},
		"web": {"dev": "cross-env A=1 next dev"},
	}[dir]
}

func TestRecognize(t *testing.T) {
	for command, want := range map[string]string{
		"tsc --watch":   "tsc",
		"npx tsc -b -w": "tsc",
		"A=1 exec ./node_modules/.bin/tsc -w 2>&1":   "tsc",
		`node_modules\.bin\tsc.cmd -w`:               "tsc",
		"node node_modules/vite/bin/vite.js":         "vite",
		"npx --yes vite@latest":                      "vite",
		"vite build --watch":                         "vite build",
		"jest --watchAll":                            "jest",
		"webpack serve":                              "webpack",
		"esbuild a.js --watch=forever":               "esbuild",
		"nodemon -x python a.py":                     "nodemon",
		"node --import tsx --watch a.ts":             "node --watch",
		"uv run ptw .":                               "pytest-watcher",
		"python3.12 -m pytest_watcher .":             "pytest-watcher",
		`sh -c 'make generate && tsc -w'`:            "tsc",
		"npm run dev":                                "vite",
		"npm test":                                   "vitest",
		"yarn watch":                                 "tsc",
		"pnpm run all":                               "vite, tsx watch",
		"npm run both":                               "vite, tsc",
		"cd web && npm run dev":                      "next dev",
		"npm --prefix web run dev":                   "next dev",
		"tsc":                                        "",
		"tsc --watch=false":                          "",
		"vite build":                                 "",
		"vite --version":                             "",
		"next build":                                 "",
		"node a.js --watch":                          "",
		"node vite.js":                               "",
		"echo 'tsc --watch'":                         "",
		"grep vitest package.json":                   "",
		"npm test -- --run":                          "",
		"npm install vite":                           "",
		"npm run types":                              "",
		"npm run vite":                               "",
		"npm run loop":                               "",
		strings.Repeat("sh -c ", 10_000) + "nothing": "",
	} {
		if got := strings.Join(Recognize(command, packages), ", "); got != want {
			t.Errorf("%.60s: got %q, want %q", command, got, want)
		}
	}
}

func FuzzRecognize(f *testing.F) {
	f.Add("cd web; npm run dev -- --watch", `concurrently "npm:dev" 'tsc -w'`)
	f.Add("npm --prefix", "run-p dev dev dev")
	f.Fuzz(func(t *testing.T, command, script string) {
		lookups := 0
		found := Recognize(command, func(string) map[string]string {
			lookups++
			return map[string]string{"dev": script}
		})
		if lookups > maxCommands {
			t.Errorf("it looked up %d scripts", lookups)
		}
		for i, name := range found {
			if Named(name) == nil || slices.Contains(found[:i], name) {
				t.Errorf("it found %q", found)
			}
		}
	})
}
