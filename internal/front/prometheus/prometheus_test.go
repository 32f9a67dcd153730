package prometheus_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/prometheus"
	"github.com/tend/tend/internal/testenv"
)

func seconds(n float64) api.Duration { return api.Duration(n * float64(time.Second)) }

func sample() api.Metrics {
	return api.Metrics{
		Version: "1.2.3", Since: time.Unix(1800000000, 0), Runs: 9, Restarts: 4,
		Processes: map[api.State]int{api.Running: 3, api.Failed: 0}, Failures: map[string]int64{"timeout": 2},
		Queues: map[string]api.QueueMetrics{"named": {Length: 5, Longest: seconds(7), Waits: 6, Waited: seconds(80.5),
			Buckets: []api.Bucket{{UpTo: seconds(1), Count: 1}, {UpTo: seconds(60), Count: 4}}}},
		CPU: seconds(0.25), MemoryBytes: 3 << 30, BudgetMemoryBytes: 12 << 30, BudgetCPUs: 3.5, DroppedBytes: 77,
	}
}

func TestEachFigureHasItsLine(t *testing.T) {
	var samples strings.Builder
	for line := range strings.Lines(string(prometheus.Text(sample()))) {
		if !strings.HasPrefix(line, "#") {
			samples.WriteString(line)
		}
	}
	const want = `tend_up 1
tend_build_info{version="1.2.3"} 1
tend_start_time_seconds 1800000000
tend_processes{state="failed"} 0
tend_processes{state="running"} 3
tend_runs_total 9
tend_restarts_total 4
tend_failures_total{reason="timeout"} 2
tend_queue_length{queue="named"} 5
tend_queue_longest_wait_seconds{queue="named"} 7
tend_queue_wait_seconds_bucket{queue="named",le="1"} 1
tend_queue_wait_seconds_bucket{queue="named",le="60"} 4
tend_queue_wait_seconds_bucket{queue="named",le="+Inf"} 6
tend_queue_wait_seconds_sum{queue="named"} 80.5
tend_queue_wait_seconds_count{queue="named"} 6
tend_cpu_seconds_total 0.25
tend_memory_bytes 3221225472
tend_budget_memory_bytes 12884901888
tend_budget_cpus 3.5
tend_output_dropped_bytes_total 77
`
	if samples.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &samples, want)
	}
}

func TestPromtoolFindsNoFault(t *testing.T) {
	promtool := testenv.Need(t, "promtool")
	check := func(text []byte) ([]byte, error) {
		cmd := exec.Command(promtool, "check", "metrics")
		cmd.Stdin = bytes.NewReader(text)
		return cmd.CombinedOutput()
	}
	odd := sample()
	odd.Version = "a\"b\\c\n\t\x00é\xff} 1"
	for name, text := range map[string][]byte{
		"usual": prometheus.Text(sample()), "empty": prometheus.Text(api.Metrics{}), "an odd version": prometheus.Text(odd), "down": prometheus.Down(),
	} {
		if out, err := check(text); err != nil {
			t.Errorf("%s: %v\n%s\n%s", name, err, out, text)
		}
	}
	if _, err := check(bytes.ReplaceAll(prometheus.Text(sample()), []byte("runs_total"), []byte("runs"))); err == nil {
		t.Error("promtool lets a misnamed counter pass, so its word is worth nothing")
	}
}
