package digest

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func readFile(path string) string { return string(must(os.ReadFile(path))) }

// tools are the logs that testdata/record.sh makes, with what it takes to fix each.
var tools = []struct {
	file, title string
	needed      []string
}{
	{"go-test", "`go test -v`, one failing subtest", []string{"shop_test.go:450: Total() = 1190, want 1200", "--- FAIL: Test_index_price/empty"}},
	{"go-panic", "`go test -v`, a panic", []string{"panic: assignment to entry in nil map", "cart/cart_test.go:5\n"}},
	{"tsc", "`tsc --build`, a type error", []string{"cart/src/index_price.ts:1:14 - error TS2322: Type 'string' is not assignable to type 'number'."}},
	{"make-gcc", "`make -k` with `gcc`, an error among warnings", []string{"index_price.c:2:14: error: ‘tax_rate’ undeclared", "return n * tax_rate;"}},
	{"npm", "`npm run build --workspaces` on a terminal", []string{"TypeError: Cannot read properties of undefined (reading 'dir')", "cart/build.js:4:27"}},
	{"python", "a Python traceback", []string{`job.py", line 7, in price`, "KeyError: 'rate'"}},
}

func TestRealFailuresReachTheReply(t *testing.T) {
	padding := prose(30000)
	for _, tool := range tools {
		t.Run(tool.file, func(t *testing.T) {
			raw := readFile("testdata/" + tool.file + ".log")
			if at := strings.Index(Clean(raw), strings.TrimSpace(tool.needed[0])); at < 4000 || at > len(Clean(raw))-4000 {
				t.Errorf("the failure is at %d, where keeping the start and the end would be enough", at)
			}
			for _, failed := range []bool{false, true} {
				wantAll(t, must(ended(raw).Summarize(0, Options{Failed: failed})).Text, tool.needed...)
				wantAll(t, must(ended(raw).Summarize(0, Options{Failed: failed, Budget: 2500})).Text, tool.needed...)
				wantAll(t, must(ended(padding+raw+padding).Summarize(0, Options{Failed: failed})).Text, tool.needed...)
			}
		})
	}
}

func TestTheManualIsTrue(t *testing.T) {
	var table, bar strings.Builder
	row := func(title, raw string) {
		reply := must(ended(raw).Summarize(0, Options{Failed: !strings.HasPrefix(title, "no failure")})).Text
		fmt.Fprintf(&table, "| %s | %s | %s |\n", title, commas(int64(len(raw))), commas(int64(len(reply))))
	}
	for _, tool := range tools {
		row(tool.title, readFile("testdata/"+tool.file+".log"))
	}
	for i := range 5000 {
		fmt.Fprintf(&bar, "\r\x1b[K%d", i+1)
	}
	row("no failure: `seq 100000`", seq(1, 100000))
	row("no failure: a counter redrawn 5,000 times", bar.String()+"\n")
	example := must(ended(seq(1, 50000)+"error: needle\n"+seq(1, 50000)).Summarize(0, Options{})).Text

	manual := strings.ReplaceAll(readFile("../../../docs/output.md"), "\r\n", "\n")
	for _, part := range []string{table.String(), example} {
		if !strings.Contains(manual, part) {
			t.Errorf("docs/output.md should have:\n%s", part)
		}
	}
}

func TestLineEditorsReadAsTyped(t *testing.T) {
	for name, want := range map[string]string{
		"python": ">>> x = 6 * 7\n>>> print(x)\n42\n",
		"node":   "> [1, 'two', {three: 3}]\n[ 1, 'two', { three: 3 } ]\n> Math.max(1, 2)\n2\n",
	} {
		wantAll(t, must(live(readFile("../screen/testdata/"+name+".bin")).Summarize(0, Options{})).Text, want)
	}
}
