package failures

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/labelled"
	"github.com/tend/tend/internal/text/rank"
)

func find(t *testing.T, output string, passed rank.Fingerprint) List {
	t.Helper()
	list, err := Find(labelled.Ended([]byte(output)), 0, passed)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func recorded(t *testing.T, name string) string {
	t.Helper()
	raw, err := os.ReadFile("../labelled/testdata/fitted/" + name + ".log")
	if err != nil {
		t.Fatal(err)
	}
	return string(raw)
}

// The first run of each is on a pipe, and the second mostly on a terminal.
func TestRealRunnersNameEachFailureOnce(t *testing.T) {
	for tool, names := range map[string][2]string{
		"go":     {"--- FAIL: TestTax", "--- FAIL: TestFirst"},
		"jest":   {"● adds tax to the total", "● totals an item with no price"},
		"vitest": {"FAIL src/cart.test.js > adds tax to the total", "FAIL src/order.test.js > totals an item with no price"},
		"pytest": {"FAILED tests/test_cart.py::test_tax - AssertionError: assert 1000 == 1190", "FAILED tests/test_order.py::test_import"},
	} {
		one, two := find(t, recorded(t, tool+"/assertion"), nil), find(t, recorded(t, tool+"/two-failures"), nil)
		worse, better := Compare(one, two), Compare(two, one)
		if !strings.HasPrefix(worse, `1 new: "`+names[1]) || !strings.HasSuffix(worse, `; 1 remaining: "`+names[0]+`"; 0 gone`) {
			t.Errorf("%s, one more: %s", tool, worse)
		}
		if !strings.Contains(better, `0 new; 1 remaining: "`+names[0]+`"; 1 gone: "`+names[1]) {
			t.Errorf("%s, one fewer: %s", tool, better)
		}
	}
}

func TestRealToolsWithOneFailure(t *testing.T) {
	for name, want := range map[string]string{
		"cargo/assertion":             "test adds_tax ... FAILED",
		"cargo/moved-value":           "error[E0382]",
		"eslint/error-among-warnings": "'taxRate' is not defined",
		"gcc/member":                  "catalog.c:19:11: error",
		"maven/assertion":             "totals(shop.CartTest) <<< FAILURE!",
		"maven/symbol":                "cannot find symbol",
		"psql/column":                 `column "title"`,
		"tsc/pretty":                  "error TS2322",
	} {
		if got := find(t, recorded(t, name), nil).Failures; len(got) != 1 || !strings.Contains(got[0].Text, want) {
			t.Errorf("%s: got %v, want only %q", name, got, want)
		}
	}
}

func TestTestsThatRunnersListAreNamedOnce(t *testing.T) {
	for want, output := range map[string]string{
		"1) sorts":                   "  cart\n    ✔ loads\n    1) sorts\n\n  1 failing\n\n  1) cart\n       sorts:\n     Error: no\n",
		"✖ sorts":                    "✖ sorts (1.5ms)\n✖ failing tests:\n✖ sorts (1.5ms)\n  AssertionError [ERR_ASSERTION]: no\n",
		"rspec ./a_spec.rb:2 # a":    "  1) a\n     Failure/Error: no\n\nrspec ./a_spec.rb:2 # a\n",
		"Cart#test_a [a.rb:2]:":      "  1) Failure:\nCart#test_a [a.rb:2]:\nExpected: 1\n",
		"1) CartTest::test_a":        "There was 1 failure:\n\n1) CartTest::test_a\nFailed asserting that 2 is 1.\n",
		"ERROR: test_a (a.T.test_a)": "test_a (a.T.test_a) ... ERROR\nERROR: test_a (a.T.test_a)\nKeyError: 'k'\n",
		"[ FAILED ] Cart.Sorts":      "[  FAILED  ] Cart.Sorts (0 ms)\n[  FAILED  ] 1 test, listed below:\n[  FAILED  ] Cart.Sorts\n",
		"…/a.c:1:2: error: no":       strings.Repeat("/folder", 20) + "/a.c:1:2: error: no\n",
		"a.rs:1:2: error: no":        "a.rs:1:2: error: no\n✖ 1 problem (1 error, 0 warnings)\n",
	} {
		if got := find(t, output, nil).Failures; len(got) != 1 || got[0].Text != want {
			t.Errorf("got %v, want only %q", got, want)
		}
	}
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct{ before, now, want string }{
		"an error that moved": {"a.c:3:1: error: no x\n", "a.c:90:12: error: no x\n", `0 new; 1 remaining: "a.c:90:12: error: no x"; 0 gone`},
		"a slower test":       {"--- FAIL: TestA (0.10s)\n", "--- FAIL: TestA (2.00s)\n", `0 new; 1 remaining: "--- FAIL: TestA"; 0 gone`},
		"a renumbered test":   {"not ok 3 - a\n", "not ok 4 - a\n", `0 new; 1 remaining: "not ok 4 - a"; 0 gone`},
		"another case": {"--- FAIL: TestA/1 (0s)\n", "--- FAIL: TestA/2 (0s)\n",
			`1 new: "--- FAIL: TestA/2"; 0 remaining; 1 gone: "--- FAIL: TestA/1"`},
		"one of two alike": {"a.ts(1,2): error TS1: x\na.ts(7,2): error TS1: x\n", "a.ts(1,2): error TS1: x\n",
			`0 new; 1 remaining: "a.ts(1,2): error TS1: x"; 1 gone: "a.ts(7,2): error TS1: x"`},
		"many": {"× a\n", "× a\n× b\n× c\n× d\n× e\n× f\n",
			`5 new: "× b", "× c", "× d" and 2 more; 1 remaining: "× a"; 0 gone`},
		"none recognised now":    {"× a\n", "Killed\n", ""},
		"none recognised before": {"Killed\n", "× a\n", ""},
	} {
		if got := Compare(find(t, c.before, nil), find(t, c.now, nil)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhatAPassingRunPrintsIsNoFailure(t *testing.T) {
	const noise = "12:00:01 error: cache miss 7\n"
	passed, err := labelled.Ended([]byte(noise)).Fingerprint(0)
	if got := find(t, noise+"error: disk full\n", passed).Failures; err != nil || len(got) != 1 || got[0].Text != "error: disk full" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTooManyFailuresAreBoundedAndNotCompared(t *testing.T) {
	var output strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&output, "--- FAIL: Test%d%s (0s)\n", i, strings.Repeat("x", 2000))
	}
	many := find(t, output.String(), nil)
	if stored, _ := json.Marshal(many.Brief()); len(stored) > 10<<10 || !many.Partial {
		t.Errorf("%d bytes, partial: %v", len(stored), many.Partial)
	}
	if got := Compare(many, find(t, "--- FAIL: TestA (0s)\n", nil)); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestFailuresAreMasked(t *testing.T) {
	log := labelled.Ended([]byte("error: bad key hunter22\n"))
	log.Secrets = digest.NewSecrets([]string{"TOKEN=hunter22"})
	if list, err := Find(log, 0, nil); err != nil || list.Failures[0].Text != "error: bad key ********" {
		t.Errorf("got %v, %v", list, err)
	}
}

func TestAFailureWhoseTextWasNotStoredIsCounted(t *testing.T) {
	var output strings.Builder
	for i := range 99 {
		fmt.Fprintf(&output, "× case %d\n", i)
	}
	got := Compare(find(t, output.String()+"× old\n", nil).Brief(), find(t, output.String()+"× young\n", nil))
	if want := `1 new: "× young"; 99 remaining: "× case 0", "× case 1" and 97 more; 1 gone`; got != want {
		t.Errorf("got %s", got)
	}
}
