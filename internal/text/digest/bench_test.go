package digest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

type fileSource struct{ *os.File }

func (f fileSource) Read(p []byte, off int64) (int, int64, error) {
	n, err := f.ReadAt(p, off)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, off, err
}

// BenchmarkBesideGrep runs a search and a digest of 64 MiB in turn with grep -E
// on the same file, and reports the ratios of their median times.
func BenchmarkBesideGrep(b *testing.B) {
	const expr = "ERROR|panic|FAIL"
	for _, kind := range []struct{ name, format string }{
		{"server", "2026-01-02T03:04:05Z INFO request %d handled path=/api/items status=200\n"},
		{"colour", "\x1b[2m03:04:05\x1b[0m \x1b[32mINFO\x1b[0m request %d handled path=/api/items status=200\r\n"},
		{"callers", "2026-01-02T03:04:05Z INFO api/server.go:212: request %d handled path=/api/items status=200\n"},
		{"numbers", "%d\n"},
		{"repeats", "pending%.0s\n"},
		{"progress", "\r\x1b[Kdownloading [=======>      ] %d"},
		{"errors", "2026-01-02T03:04:05Z error: request %d was turned away status=503\n"},
	} {
		b.Run(kind.name, func(b *testing.B) {
			file := must(os.Create(filepath.Join(b.TempDir(), "log")))
			defer file.Close()
			l := Log{Source: fileSource{file}, Final: true}
			w := bufio.NewWriter(file)
			for i := 1; l.End < 64<<20; i++ {
				var arg any = i
				if kind.name == "repeats" {
					arg = ""
				}
				if l.End += int64(must(fmt.Fprintf(w, kind.format, arg))); i%200000 == 0 {
					l.End += int64(must(w.WriteString("\nERROR needle\n")))
				}
			}
			must(0, w.Flush())
			var times [4][]time.Duration
			for b.Loop() {
				for i, work := range []func(){
					func() { must(exec.Command("grep", "-cE", expr, file.Name()).Output()) },
					func() { scan(l, 0, Query{Pattern: pattern(expr)}) },
					func() { must(l.Summarize(0, Options{})) },
					func() { must(l.Summarize(0, Options{Failed: true})) },
				} {
					start := time.Now()
					work()
					times[i] = append(times[i], time.Since(start))
				}
			}
			median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2].Seconds() }
			b.ReportMetric(median(0)*1000, "grep-ms")
			b.ReportMetric(median(1)/median(0), "search/grep")
			b.ReportMetric(median(2)/median(0), "digest/grep")
			b.ReportMetric(median(3)/median(0), "failed/grep")
		})
	}
}

// BenchmarkOneNewLine is what a monitor or a wait pays each time it is woken.
func BenchmarkOneNewLine(b *testing.B) {
	l, q := live(prose(100)).masking(token), Query{Pattern: pattern("ERROR|panic|FAIL"), Partial: true}
	b.ReportAllocs()
	for b.Loop() {
		scan(l, l.End-18, q)
	}
}
