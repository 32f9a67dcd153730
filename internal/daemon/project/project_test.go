package project_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/project"
)

type files = map[string]string

func folder(t *testing.T, contents files) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	for name, text := range contents {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// specs does what the daemon does, with the ports moved up by shift.
func specs(dir string, options project.Options, shift int) ([]api.Spec, error) {
	path, err := project.Find(dir, dir)
	if err != nil {
		return nil, err
	}
	p, err := project.Load(path)
	if err != nil {
		return nil, err
	}
	plan, err := p.Plan(options)
	if err != nil {
		return nil, err
	}
	return plan.Specs(plan.Port + shift)
}

func expect(t *testing.T, got []api.Spec, err error, want ...api.Spec) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(got, want) {
		g, _ := json.MarshalIndent(got, "", " ")
		w, _ := json.MarshalIndent(want, "", " ")
		t.Errorf("got %s, %v\nwant %s", g, err, w)
	}
}

func TestProcfileAsPeopleSaveIt(t *testing.T) {
	const web, worker = `env A=1 serve --url 'http://h:1' -p $PORT # not ours to cut`, "work"
	clean := "# old: entry\nweb: " + web + "\n\nworker.1: " + worker + "\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":           utf16,
		"no final newline": strings.TrimSpace(clean),
		"no space":         strings.ReplaceAll(clean, ": ", ":"),
		"stray spaces":     " " + strings.NewReplacer("\n", " \n\t", ": ", " :\u00a0").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, files{"Procfile": text, ".env": "KEY=v"})
			got, err := specs(dir, project.Options{}, 0)
			expect(t, got, err,
				api.Spec{Name: "web", Command: web, Cwd: dir, Env: files{"KEY": "v", "PORT": "5000"}},
				api.Spec{Name: "worker.1", Command: worker, Cwd: dir, Env: files{"KEY": "v", "PORT": "5100"}})
		})
	}
}

func TestEveryKeyOfTendTOML(t *testing.T) {
	dir := folder(t, files{
		"Procfile":     "web: serve\nclock: tick",
		".env":         "UNUSED=1",
		"dev.env":      "A=file\nB=file",
		"site/own.env": "C=own",
		"tend.toml": `
env_file = "dev.env"
env = { B = "${A}+toml", N = 1.5 }
port = 3000

[processes.db]
command = ["postgres", "-p", 5432]
env.PORT = 5432
ready_port = "$PORT"
health_port = 5432

[processes.web]
cwd = "site"
env_file = ["site/own.env"]
env = { DB = "localhost:$TEND_PORT_DB" }
description = "the site"
terminal = true
depends_on = "db"
ready_pattern = "listening$"
ready_port = 0
ready_url = "http://localhost:$PORT/"
health_url = "http://localhost:${PORT}/up"
health_interval = "2s"
health_timeout = 0.5
health_failures = 4
restart = "on-failure"
timeout = "1h"
memory_limit = "512M"
log_limit = 1048576
stop_signal = "INT"
stop_grace = 0
stop_command = "halt"
`})
	toml, _ := os.ReadFile(filepath.Join(dir, "tend.toml"))
	if err := os.WriteFile(filepath.Join(dir, "tend.toml"), append([]byte(`procfile = "Procfile"`), toml...), 0o600); err != nil {
		t.Fatal(err)
	}
	env := func(own files) files {
		maps.Copy(own, files{"A": "file", "B": "file+toml", "N": "1.5", "TEND_PORT_WEB": "4000", "TEND_PORT_CLOCK": "4100", "TEND_PORT_DB": "5432"})
		return own
	}
	got, err := specs(dir, project.Options{Names: []string{"web"}}, 1000)
	expect(t, got, err, api.Spec{
		Name: "db", Args: []string{"postgres", "-p", "5432"}, Cwd: dir, Env: env(files{"PORT": "5432"}),
		Ready: api.Readiness{Port: new(5432)}, Health: &api.HealthCheck{Port: 5432},
	}, api.Spec{
		Name: "web", Command: "serve", Cwd: filepath.Join(dir, "site"), Env: env(files{"PORT": "4000", "C": "own", "DB": "localhost:5432"}),
		Description: "the site", Terminal: true, DependsOn: []string{"db"},
		Ready:   api.Readiness{Pattern: "listening$", Port: new(0), URL: "http://localhost:4000/"},
		Health:  &api.HealthCheck{URL: "http://localhost:4000/up", Interval: api.Seconds(2), Timeout: api.Seconds(0.5), Failures: 4},
		Restart: api.RestartOnFailure, Timeout: api.Duration(time.Hour), MemoryLimit: 512 << 20, LogLimit: 1 << 20,
		StopSignal: "INT", StopGrace: new(api.Duration(0)), StopCommand: "halt",
	})
}

func TestWherePortComesFrom(t *testing.T) {
	shell := func(name string) (string, bool) { return "8000", name == "PORT" }
	for name, c := range map[string]struct {
		files   files
		options project.Options
		shift   int
		want    files
	}{
		"the shell":             {files{}, project.Options{Lookup: shell}, 0, files{"PORT": "8000"}},
		".env before the shell": {files{".env": "PORT=3000"}, project.Options{Lookup: shell}, 0, files{"PORT": "3000"}},
		"a default in .env":     {files{".env": "PORT=${PORT:-3000}"}, project.Options{}, 0, files{"PORT": "3000"}},
		"a URL moves with it":   {files{".env": "PORT=3000\nURL=h:$PORT"}, project.Options{}, 1000, files{"PORT": "4000", "URL": "h:4000"}},
		"another file":          {files{".env": "A=1", "b": "PORT=81"}, project.Options{EnvFiles: []string{"b"}}, 0, files{"PORT": "81"}},
		"a virtualenv":          {files{".env/pyvenv.cfg": ""}, project.Options{}, 0, files{"PORT": "5000"}},
	} {
		c.files["Procfile"] = "web: serve"
		c.options.Dir = folder(t, c.files)
		if got, err := specs(c.options.Dir, c.options, c.shift); err != nil || !maps.Equal(got[0].Env, c.want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestAnInlinePortIsKnownToAll(t *testing.T) {
	for command, want := range map[string]string{
		"PORT=3000 serve": "3000", "env A=1 PORT=3000 serve": "3000", "export PORT=3000; serve": "3000",
		"serve PORT=3000": "5000", "PORT=$OTHER serve": "5000",
	} {
		got, err := specs(folder(t, files{"tend.toml": "[processes]\napi = {command = '" + command + "', ready_url = 'http://h:$PORT'}\nweb.command = 'x'"}), project.Options{}, 0)
		if err != nil || got[0].Ready.URL != "http://h:"+want || got[1].Env["TEND_PORT_API"] != want {
			t.Errorf("%s: got %v, %v", command, got, err)
		}
	}
}

func TestFaultsNameLineAndCause(t *testing.T) {
	const web = "[processes.web]\ncommand = 'x'\n"
	for text, want := range map[string]string{
		"web: a\nworker b":           "Procfile:2: no colon",
		"web:\r\nserve\r\n":          `Procfile:1: "web" has no command`,
		"serve --at h:1":             `Procfile:1: "serve --at h" is not a process name`,
		"web: a\n\nweb: b":           `Procfile:3: "web" is already declared on line 1`,
		"# web: a":                   "Procfile: no process is declared",
		"":                           "tend.toml: no process is declared",
		web + "cwd = ":               "tend.toml:3: not valid TOML",
		web + "command = 'y'":        "tend.toml:3: not valid TOML",
		"[process.web]":              `tend.toml:1: unknown key "process"; did you mean "processes"?`,
		web + "depends-on = ['db']":  `tend.toml:3: unknown key "depends-on" in [processes.web]; did you mean "depends_on"?`,
		web + "depends_on = ['db']":  `tend.toml:3: "web" depends on "db", which is not declared`,
		web + "depends_on = ['web']": "tend.toml:3: dependency cycle: web -> web",
		web + "depends_on = 'a'\n[processes]\na = {command = 'x', depends_on = 'b'}\nb = {command = 'x', depends_on = 'a'}": "tend.toml:6: dependency cycle: a -> b -> a",

		"[processes.web]\ncwd = '.'":               `tend.toml:1: "web" has no command`,
		"[processes]\nweb = 'x'":                   `tend.toml:2: "web" must be a table`,
		"[[processes]]\nname = 'x'":                "tend.toml:1: processes: expected a table, not a list",
		"procfile = 'none'":                        "tend.toml:1: procfile: ",
		web + "terminal = 'yes'":                   "tend.toml:3: terminal: expected true or false, not a string",
		web + "restart = true":                     `tend.toml:3: restart: "true" is not a policy`,
		web + "timeout = 'soon'":                   `tend.toml:3: timeout: "soon" is not a duration`,
		web + "memory_limit = 512":                 "tend.toml:3: memory_limit: 512 is only 512 B",
		web + "stop_signal = 'NICELY'":             "tend.toml:3: stop_signal: ",
		web + "ready_pattern = '(?=x)'":            "tend.toml:3: ready_pattern: ",
		web + "ready_port = 70000":                 `tend.toml:3: "70000" is not a port`,
		web + "ready_url = 'localhost:80'":         `tend.toml:3: "localhost:80" is not a URL`,
		web + "health_interval = 1":                `tend.toml:1: the health check of "web" needs exactly one`,
		web + "oneshot = true\nready_port = 0":     `tend.toml:1: "web" is a oneshot`,
		web + "oneshot = true\nrestart = 'always'": `tend.toml:1: "web" is a oneshot`,
		web + "cwd = 'none'":                       "tend.toml:3: cwd: there is no folder",
		web + "env_file = 'none'":                  "none: ",
		web + "[processes.web.env]\nA = [1]":       "tend.toml:4: A: expected a string or a number, not a list",
		web + "env.A = '${NONE:?set it}'":          "tend.toml:3: A: needs NONE: set it",
	} {
		name := "tend.toml"
		if strings.HasPrefix(want, "Procfile") {
			name = "Procfile"
		}
		dir := folder(t, files{name: text})
		if _, err := specs(dir, project.Options{}, 0); err == nil || !strings.HasPrefix(err.Error(), filepath.Join(dir, want)) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTextFromAWebPageIsPointedOut(t *testing.T) {
	if _, err := project.Parse("tend.toml", []byte("\nport =\u00a01")); err == nil || !strings.Contains(err.Error(), "no-break space") {
		t.Errorf("got %v", err)
	}
	p, err := project.Parse(filepath.Join(t.TempDir(), "Procfile"), []byte("\nweb: npm\u00a0start"))
	if err != nil {
		t.Fatal(err)
	}
	plan, _ := p.Plan(project.Options{})
	if _, err := plan.Specs(plan.Port); err != nil || len(plan.Warnings) != 1 || !strings.Contains(plan.Warnings[0], `Procfile:2: the command of "web" has a no-break`) {
		t.Errorf("got %q, %v", plan.Warnings, err)
	}
}

func TestFindStopsAtTheWorkspace(t *testing.T) {
	dir := folder(t, files{"Procfile": "", "a/Procfile": "", "a/tend.toml": "", "a/b/c/x": "", "d/e/x": ""})
	for _, c := range []struct{ from, workspace, want string }{
		{"a/b/c", "", "a/tend.toml"}, {"d/e", "", "Procfile"}, {"d/e", "d", ""}, {"d", "a", "a/tend.toml"},
	} {
		got, err := project.Find(filepath.Join(dir, c.from), filepath.Join(dir, c.workspace))
		if c.want == "" && !errors.Is(err, project.ErrNoFile) || c.want != "" && got != filepath.Join(dir, c.want) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("web: a\n# b\n c:d", false)
	f.Add("port = 1\nenv.A = 2\n[processes]\na = {command = ['x'], depends_on = 'b'}\nb.command = 'y'", true)
	f.Fuzz(func(t *testing.T, text string, toml bool) {
		path := "Procfile"
		if toml {
			path = "tend.toml"
		}
		p, err := project.Parse(path, []byte(text))
		if err != nil {
			return
		}
		for _, process := range p.Processes {
			if process.Spec.Name == "" || process.Spec.Command == "" && len(process.Spec.Args) == 0 {
				t.Errorf("%q gave %+v", text, process.Spec)
			}
		}
	})
}
