//go:build linux

package mcp_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tend/tend/api"
)

func TestEachReadGivesOnlyWhatIsNewToThatAgent(t *testing.T) {
	w, a := connected(t)
	more := w.gate("more")
	a.start("job", "echo one; : <more; echo two")
	w.awaitLog("job", "one\n")
	contains(t, w.tend("logs", "job"), "one")
	a.output("job").has("state: running", "cursor: 4").prints("one\n")
	a.output("job").prints("")

	more.open()
	w.awaitEnd("job")
	a.output("job", object{"tail": 1}).prints("two\n")
	a.output("job", object{"cursor": 0}).prints("one\ntwo\n")
	w.connect().output("job").prints("one\ntwo\n")
	a.output("job").has("state: exited", "exit_code: 0", "cursor: 8").prints("two\n")
}

func TestNextCallNeverSeesTheSameOutputAgain(t *testing.T) {
	_, a := connected(t)
	a.start("echo", "cat")
	for i := 0; i < 100 && !t.Failed(); i++ {
		a.input("echo", object{"text": i, "wait_seconds": 0})
		a.output("echo", object{"wait_seconds": 30}).prints(fmt.Sprintln(i))
		a.output("echo").prints("")
	}
}

func TestFilters(t *testing.T) {
	w, a := connected(t)
	a.start("job", `printf 'ok 1\nan ERROR here\nok 2\n'`)
	w.awaitEnd("job")
	search := a.output("job", object{"filter": "ERR.R", "cursor": 0}).shows("an ERROR here\n", "5")
	lacks(t, search.output(), "ok")
	a.output("job", object{"filter": "ERROR", "filter_exclude": true}).prints("ok 1\nok 2\n")
	a.refused("process_output", object{"name": "job", "filter_exclude": true}, "filter")
	a.refused("process_output", object{"name": "job", "filter": `(a)\1`}, "backreference")
}

func TestFilterSeesWholeLines(t *testing.T) {
	w, a := connected(t)
	rest, finish := w.gate("rest"), w.gate("finish")
	a.start("job", `printf 'ERR'; : <rest; printf 'OR one\nERROR two'; : <finish`)
	w.awaitLog("job", "ERR")
	a.output("job", object{"filter": "ERROR"})
	rest.open()
	w.awaitLog("job", "two")
	a.output("job", object{"filter": "ERROR", "wait_seconds": 30}).prints("ERROR one\n")

	// A wait that runs out shows the unfinished line, marked, and leaves it unread.
	if r := a.output("job", object{"filter": "ERROR", "wait_seconds": 0.1}).shows("ERROR two"); r.output() == "ERROR two" && r.notes() == "" {
		t.Errorf("the line is not marked as unfinished:\n%s", r.text)
	}
	finish.open()
	w.awaitEnd("job")
	a.output("job", object{"filter": "ERROR"}).shows("ERROR two")
}

func TestReadWaitsForUsefulOutput(t *testing.T) {
	w, a := connected(t)
	news, finish := w.gate("news"), w.gate("finish")
	a.start("job", "echo noise; : <news; echo news; : <finish")
	arguments := object{"name": "job", "filter": "noise", "filter_exclude": true, "wait_seconds": 300}
	read := a.block("process_output", arguments)
	news.open()
	read.result().has("woke: output").prints("news\n")
	a.output("job", object{"wait_seconds": 0.1}).has("woke: timeout", "state: running")
	read = a.begin("process_output", arguments)
	finish.open()
	read.result().has("woke: exit", "exit_code: 0")
}

func TestPollingIsPointedToWait(t *testing.T) {
	_, a := connected(t)
	a.start("job", "sleep 300")
	lacks(t, a.output("job").text+a.output("job").text, "process_wait")
	contains(t, a.output("job").notes(), "process_wait")
}

func TestNeedleInAHaystackFitsTheBudget(t *testing.T) {
	_, a := connected(t)
	a.start("job", "seq 50000; echo 'error: needle'; seq 50000")
	text := a.wait("job").shows("1\n2\n", "error: needle\n", "50000\n").output()
	if len(text) > api.DefaultMaxBytes {
		t.Errorf("the output has %d bytes", len(text))
	}
	gap := regexp.MustCompile(`(?m)^(\d+)\n.*\d.*cursor\D{1,3}(\d+)`).FindStringSubmatch(text)
	if gap == nil {
		t.Fatalf("no gap says how to read it in:\n%s", text)
	}
	page := a.output("job", object{"cursor": gap[2], "max_bytes": 500}).has("more: true").output()
	if !strings.Contains("\n"+sequence(1, 50000), "\n"+gap[1]+"\n"+page) || page == "" {
		t.Errorf("after line %s the gap holds:\n%s", gap[1], page)
	}
}

func TestPagingLosesAndRepeatsNothing(t *testing.T) {
	w, a := connected(t)
	a.start("job", "seq 3000 | sed 's/$/ é/'")
	w.awaitEnd("job")
	var all strings.Builder
	for cursor, more := "0", true; more; {
		page := a.output("job", object{"cursor": cursor, "max_bytes": 1000})
		all.WriteString(page.output())
		cursor, more = page.get("cursor"), len(page.all("more")) > 0
	}
	if all.String() != strings.ReplaceAll(sequence(1, 3000), "\n", " é\n") {
		t.Errorf("the pages add up to:\n%s", all.String())
	}
}

func TestProgressBarIsItsLastState(t *testing.T) {
	_, a := connected(t)
	a.start("job", `for i in $(seq 5000); do printf '\r\033[K%s' $i; done; echo`)
	a.wait("job").prints("5000\n")
}

func TestRepeatedLinesAreCounted(t *testing.T) {
	_, a := connected(t)
	text := a.exec("yes pending | head -n 2000; echo FINISHED").stdout()
	if !regexp.MustCompile(`^pending.*2,?000.*\nFINISHED\n$`).MatchString(text) {
		t.Errorf("got:\n%s", text)
	}
}

func TestEveryBudgetGivesValidText(t *testing.T) {
	w, a := connected(t)
	w.write("emoji", strings.Repeat("😀", 20000)+"\n\xff\x00")
	path := a.start("job", "cat emoji").get("log_path")
	w.awaitEnd("job")
	for _, budget := range []int{1, 2, 3, 4, 5, 17, 255, 256, 257, 258, 1001, 8000, 100000} {
		for _, text := range []string{
			a.output("job", object{"cursor": 0, "max_bytes": budget}).output(),
			a.output("job", object{"tail": 2, "max_bytes": budget}).output(),
			a.exec("cat emoji", object{"max_bytes": budget}).stdout(),
		} {
			// A character cut in two would come out as a second replacement mark.
			text = strings.TrimSuffix(text, "\n")
			if len(text) > budget || strings.Count(text, string(utf8.RuneError)) > 1 || strings.Contains(text, "\x00") {
				t.Errorf("a budget of %d gave %d bytes: %.300q", budget, len(text), text)
			}
		}
	}
	a.call("tail_log", object{"path": path, "start_offset": 79999}).has("bytes_returned: 4")
}

func TestSecretsReachNoReply(t *testing.T) {
	t.Parallel()
	const head, tail = "made-up-7f3a9c", "e1d24b68-value"
	w := newWorkspace(t)
	w.env = []string{"API_TOKEN=" + head + tail}
	a := w.connect()
	rest := w.gate("rest")
	const leak = `printf 'key=%s' "${API_TOKEN%e1d*}"; : <rest; printf '%s.\n' "${API_TOKEN#*a9c}"`
	path := a.start("job", leak+"; sleep 300", object{"monitor": object{"filter": "key=", "cooldown_ms": 0}}).get("log_path")
	w.awaitLog("job", head)
	raw := object{"path": path, "start_offset": 0, "follow_seconds": 0}
	results := []result{a.output("job", object{"tail": 1}), a.call("tail_log", raw)}
	rest.open()

	results = append(results,
		a.call("process_wait", object{"until": "event"}).announces("key="),
		a.output("job", object{"cursor": 0}).shows("key="),
		a.output("job", object{"cursor": 4 + len(head)}),
		a.call("tail_log", raw).has(fmt.Sprint("bytes_returned: ", len("key="+head+tail+".\n"))),
		a.call("tail_log", object{"path": path, "start_offset": 4 + len(head), "follow_seconds": 0}),
		a.list(),
		a.exec("echo $API_TOKEN; echo $API_TOKEN >&2"),
		a.start("terminal", "echo $API_TOKEN; read x", object{"terminal": true}),
		a.output("terminal", object{"screen": true}),
	)
	for _, r := range results {
		lacks(t, r.text, head, tail)
	}
	lacks(t, w.tend("events"), head, tail)
}

func TestTailWithAFilterIsTheLastMatches(t *testing.T) {
	w, a := connected(t)
	a.start("job", "echo ERROR 1; echo ERROR 2; seq 100; echo ERROR 3; seq 100")
	w.awaitEnd("job")
	a.output("job", object{"tail": 2, "filter": "ERROR"}).prints(w.tend("logs", "job", "--tail", "2", "--grep", "ERROR")).prints("ERROR 2\nERROR 3\n")
	a.output("job", object{"tail": 1, "filter": `^\d`, "filter_exclude": true}).prints("ERROR 3\n")
	a.output("job", object{"tail": 2, "filter": "absent"}).prints("")
}

func TestSecretsOfCommandsAndOfOtherProcessesAreMasked(t *testing.T) {
	const inline, inStop, inFile = "made-up-4c1d9e77", "made-up-90ab12ff", "made-up-55e0c3a1"
	w, a := connected(t)
	w.write("keys", inline+" "+inStop+" "+inFile+" ")
	started := a.start("web", "GITHUB_TOKEN="+inline+" sleep 300", object{"stop_command": "true --password " + inStop, "env": object{"API_KEY": inFile}})
	stars := strings.Repeat(strings.Repeat("*", len(inline))+" ", 3)
	read := a.exec("cat keys; exit 1")
	contains(t, read.stdout(), stars)
	a.start("reader", "cat keys")
	w.awaitEnd("reader")
	file := a.call("tail_log", object{"path": "keys", "start_offset": 0, "follow_seconds": 0})
	a.stop("web")
	a.output("reader").prints(stars)
	lacks(t, started.text+read.text+file.text+a.list().text+w.tend("ps", "--all", "--json"), inline, inStop, inFile)
}

func TestTypedPasswordsAreMaskedAsTheProgramReadThem(t *testing.T) {
	w, a := connected(t)
	a.start("login", `stty -echo; printf 'Password: '; read p; read q; echo "got $p and $q"`, object{"terminal": true})
	a.wait("login", object{"until": "input"}).has("hidden_input: true")
	_, err := w.observer().Input(t.Context(), api.InputRequest{Name: "login", Data: []byte("huntx\x7fer22\rsecond22\r")})
	must(t, err)
	w.awaitEnd("login")
	a.output("login").shows("got ******** and ********")
}

func TestAFailedCommandNamesItsCauseAndWhatChanged(t *testing.T) {
	w, a := connected(t)
	const command = "seq 5000; cat report; seq 5000; test ! -s report"
	w.write("report", "--- FAIL: TestTax (0.01s)\n    cart_test.go:9: got 1, want 2\n")
	first := a.exec(command).has("exit_code: 1", "cause: cart_test.go:9: got 1, want 2").omits("since_last_run").within(1500)
	contains(t, first.stdout(), w.read("report"))
	w.write("report", "--- FAIL: TestSum (0.01s)\n")
	a.exec(command).has(`since_last_run: 1 new: "--- FAIL: TestSum"; 0 remaining; 1 gone: "--- FAIL: TestTax"`)
	w.write("report", "")
	a.exec(command).has("exit_code: 0").omits("cause", "since_last_run")
}

func TestTheStreamWithTheCauseGetsMostOfTheBudget(t *testing.T) {
	w, a := connected(t)
	var errors, chatter strings.Builder
	for i := range 100 {
		fmt.Fprintf(&errors, "cart.c:%d:1: error: %c%c is undeclared\n", i, 'a'+i/26, 'a'+i%26)
		fmt.Fprintf(&chatter, "step %c%c is over\n", 'a'+i/26, 'a'+i%26)
	}
	w.write("errors", errors.String())
	w.write("chatter", chatter.String())
	toStderr := a.exec("cat chatter; cat errors >&2; exit 1", object{"max_bytes": 2000})
	toStdout := a.exec("cat chatter >&2; cat errors; exit 1", object{"max_bytes": 2000})
	if len(toStderr.stderr()) < 1400 || len(toStdout.stdout()) < 1400 {
		t.Errorf("got:\n%s\nand:\n%s", toStderr.text, toStdout.text)
	}
}
