package rank

import "testing"

func TestWhatLooksLikeAnError(t *testing.T) {
	for want, lines := range map[Severity][]string{
		Failure: {
			"error[E0308]: mismatched types", "x.c:1:2: fatal error: y.h: No such file", "a.ts(1,2): error TS2322: no",
			"--- FAIL: TestX (0.00s)", "FAILED tests/a.py::t - assert 1 == 2", "KeyError: 'rate'", "AssertionError",
			"panic: boom", "thread 'main' panicked at src/main.rs:2:5:", "Traceback (most recent call last):", "fatal",
			`Exception in thread "main" java.lang.NullPointerException`, "npm ERR! code 1", "npm error code 1", "not ok 3 - sum",
			"[ERROR] no", `time=1 level=error msg="x"`, `{"level":"error","msg":"x"}`, "  ✕ adds (3 ms)", "WARNING: DATA RACE",
			"Segmentation fault (core dumped)", "a.o: undefined reference to `f'", "make: *** [a.o] Error 1",
			"error: null pointer", "CMake Error at a.cmake:3 (message):", " × adds 3ms", "  ● cart › adds", "    a_test.go:12: got 1, want 2", "test sum ... FAILED",
			"./a.go:2:17: undefined: x", "vet: b/a_test.go:1:2: missing return", "make[1]: *** No rule to make target 'x'.  Stop.",
		},
		Suspect: {"sh: 1: x: not found", "retrying after an error", "10 errors", "Permission denied", "connect: connection refused"},
		Ordinary: {
			"0 errors, 0 warnings", "Tests: 5 passed, 0 failed", "errors=0 took=3ms", `{"error":null}`, "No errors found",
			"--- PASS: TestError (0.00s)", "=== RUN   Test/fails", "✓ throws an error", "test_a.py::test_error PASSED",
			"gcc -Werror -c error.c", "GET /errors/3", "failover is on", "int error_count;", "it is not ok to wait", "onError(x)",
			"main.go:12: listening", "a 3 × 4 grid", "  ● Console", "I0101 server.go:12] up", "see a.go:2:17: here", "token: *** set",
		},
	} {
		for _, line := range lines {
			if got, _ := Judge([]byte(line)); got != want {
				t.Errorf("Judge(%q) = %d, want %d", line, got, want)
			}
		}
	}
}
