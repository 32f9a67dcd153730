//go:build linux

package mcp_test

import "testing"

func TestAProjectThatDoesNotComeUpSaysWhy(t *testing.T) {
	w, a := connected(t)
	w.write(".env", "API_KEY=abcdef123456789\n")
	w.write("tend.toml", `port = 23000
[processes]
db = { command = "echo error: bad key $API_KEY; exit 1", ready_port = 0 }
web = { command = "sleep 300 # abcdef123456789", depends_on = "db" }
`)
	listed := a.list().text
	contains(t, listed, "- db (port 23000)", "- web (port 23100): sleep 300 # ***")
	lacks(t, listed, "abcdef")

	started := a.call("process_start", object{"project": true, "restart": "always"}).has("ready: false").omits("event")
	contains(t, started.text, "- db: exited (code 1)", "- web: failed (dependency", "--- output of db ---\nerror: bad key ***")
	contains(t, started.notes(), "ignored, since a project starts as its file declares it: restart")

	a.refused("process_start", object{"project": true, "command": "true"}, "leave out either project")
	a.refused("process_output", object{"names": []string{"db", "web"}, "cursor": 5}, "belongs to one process")
	w.write("tend.toml", "[processes.web\n")
	contains(t, a.list().text, "cannot be started", "tend.toml:1")
}

func TestAListNamesTheServersThatEndedWithTend(t *testing.T) {
	w := newWorkspace(t)
	w.write("Procfile", "web: sleep 300\n")
	w.tend("up", "-d")
	w.tend("start", "docs", "--port", "auto", "--", "sleep 300")
	w.tend("daemon", "stop", "--yes")
	a := w.connect()
	listed := a.list().text
	contains(t, listed, "- web (port ", "process_restart brings each back: docs\n")
	a.call("process_restart", object{"name": "docs"}).has("state: running")
	lacks(t, a.list().text, "brings each back")
}
