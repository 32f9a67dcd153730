package digest

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tend/tend/internal/text/match"
)

func TestMain(m *testing.M) {
	// A fixed seed, unless the command line gives another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// memory is a Source whose bytes in [holeFrom, holeTo) were rotated away.
type memory struct {
	data             string
	holeFrom, holeTo int64
	most             int // bytes a read, if not 0
}

func (m memory) Read(p []byte, off int64) (int, int64, error) {
	end := int64(len(m.data))
	if off < m.holeFrom {
		end = m.holeFrom
	} else {
		off = max(off, m.holeTo)
	}
	if m.most > 0 {
		p = p[:min(len(p), m.most)]
	}
	return copy(p, m.data[min(off, end):end]), off, nil
}

func ended(data string) Log {
	return Log{Source: memory{data: data}, End: int64(len(data)), Final: true}
}

func live(data string) Log { return Log{Source: memory{data: data}, End: int64(len(data))} }

func (l Log) masking(values ...string) Log {
	l.Secrets = l.Secrets.with(values)
	return l
}

func seq(from, to int) string {
	var b strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintln(&b, i)
	}
	return b.String()
}

// prose returns n lines of which no two are near-repeats.
func prose(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "step %c%c%c%c is done\n", 'g'+i%13, 'g'+i/13%13, 'g'+i/169%13, 'g'+i/2197%13)
	}
	return b.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pattern(expr string) *match.Pattern { return must(match.Compile(expr)) }

func scan(l Log, from int64, q Query) (lines []Line, next int64) {
	next, _, err := l.Scan(from, q, func(line Line) bool {
		lines = append(lines, line)
		return true
	})
	return lines, must(next, err)
}

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// pages reads all of l, and checks each page against the budget.
func pages(t fataler, l Log, o Options) string {
	t.Helper()
	var all strings.Builder
	for from := int64(0); ; {
		r := must(l.Page(from, o))
		checkReply(t, r, o)
		all.WriteString(r.Text)
		if !r.More {
			return all.String()
		}
		if r.Next <= from {
			t.Fatalf("the page at %d does not advance: %+v", from, r)
		}
		from = r.Next
	}
}

func checkReply(t fataler, r Result, o Options) {
	t.Helper()
	if len(r.Text) > o.budget() {
		t.Fatalf("%d bytes pass the budget of %d: %.300q", len(r.Text), o.budget(), r.Text)
	}
	if !plain([]byte(r.Text)) {
		t.Fatalf("the reply has controls or invalid UTF-8: %.300q", r.Text)
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}
