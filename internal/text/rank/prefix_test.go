package rank

import "testing"

func TestALineReadsTheSameBehindARunnersPrefix(t *testing.T) {
	for _, prefix := range []string{
		"2026-01-02T03:04:05.678Z ", "[03:04:05] ", "#12 3.456 ", "[web] ", "web-1  | ", "@shop/web:test: ", "packages/web test: ", "03:04:05 web.1  | ",
	} {
		for _, text := range []string{"src/a.ts(3,31): error TS2322: no", "    at f (node:internal/timers:1:2)", "--- FAIL: TestTax (0.00s)", "✓ reports an error", ""} {
			want, got := Read([]byte(text), 0), Read([]byte(prefix+text), 0)
			if got.signals&^logged != want.signals || got.Severity != want.Severity || got.indent != want.indent {
				t.Errorf("%q reads otherwise behind %q", text, prefix)
			}
		}
	}
}

func TestALinesOwnStartIsNoPrefix(t *testing.T) {
	for _, text := range []string{"[ERROR] no", "[warn] old", "error: no", "main.go:3: no", "#1 0x4005d0 in main", "stdout | a.test.ts > adds", "  35 | x", "#", "["} {
		if n := prefixLen([]byte(text)); n != 0 {
			t.Errorf("%q is taken for a prefix", text[:n])
		}
	}
}
