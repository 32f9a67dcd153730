// Package prometheus writes tend's metrics in Prometheus's text format.
//
// It does so by hand, since Prometheus's libraries bring protobuf, whose
// initialisation every command and hook would pay for. promtool checks the result.
package prometheus

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
)

// ContentType is that of the text.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

const upHelp = "Whether the daemon answered."

// Down returns the text for a daemon that gave no answer.
func Down() []byte {
	var w writer
	w.single("up", "gauge", upHelp, 0)
	return w.Bytes()
}

// Text returns the text for a daemon's metrics.
func Text(m api.Metrics) []byte {
	var w writer
	w.single("up", "gauge", upHelp, 1)
	w.family("build_info", "gauge", "The daemon's version.")
	w.sample("build_info", 1, "version", m.Version)
	w.single("start_time_seconds", "gauge", "When the daemon started, and its totals with it.", float64(m.Since.Unix()))

	w.family("processes", "gauge", "Listed processes, by state.")
	for _, state := range slices.Sorted(maps.Keys(m.Processes)) {
		w.sample("processes", float64(m.Processes[state]), "state", string(state))
	}
	w.single("runs_total", "counter", "Runs that began.", float64(m.Runs))
	w.single("restarts_total", "counter", "Runs that were not their process's first.", float64(m.Restarts))
	w.family("failures_total", "counter", "Runs that failed, by reason.")
	for _, reason := range slices.Sorted(maps.Keys(m.Failures)) {
		w.sample("failures_total", float64(m.Failures[reason]), "reason", reason)
	}
	w.queues(m.Queues)

	w.single("cpu_seconds_total", "counter", "CPU time of all trees.", m.CPU.Std().Seconds())
	w.single("memory_bytes", "gauge", "Memory of all trees.", float64(m.MemoryBytes))
	w.single("budget_memory_bytes", "gauge", "The budget's memory, or 0 if it is off.", float64(m.BudgetMemoryBytes))
	w.single("budget_cpus", "gauge", "The budget's cores, or 0 if it is off.", m.BudgetCPUs)
	w.single("output_dropped_bytes_total", "counter", "Output lost to a log's limit or a full disk.", float64(m.DroppedBytes))
	return w.Bytes()
}

type writer struct{ bytes.Buffer }

func (w *writer) queues(queues map[string]api.QueueMetrics) {
	names := slices.Sorted(maps.Keys(queues))
	w.family("queue_length", "gauge", "Jobs that wait for the budget, or in named queues.")
	for _, name := range names {
		w.sample("queue_length", float64(queues[name].Length), "queue", name)
	}
	w.family("queue_longest_wait_seconds", "gauge", "How long the earliest of those jobs has waited so far.")
	for _, name := range names {
		w.sample("queue_longest_wait_seconds", queues[name].Longest.Std().Seconds(), "queue", name)
	}
	w.family("queue_wait_seconds", "histogram", "How long jobs waited.")
	for _, name := range names {
		q := queues[name]
		for _, bucket := range q.Buckets {
			w.sample("queue_wait_seconds_bucket", float64(bucket.Count), "queue", name, "le", number(bucket.UpTo.Std().Seconds()))
		}
		w.sample("queue_wait_seconds_bucket", float64(q.Waits), "queue", name, "le", "+Inf")
		w.sample("queue_wait_seconds_sum", q.Waited.Std().Seconds(), "queue", name)
		w.sample("queue_wait_seconds_count", float64(q.Waits), "queue", name)
	}
}

func (w *writer) family(name, kind, help string) {
	fmt.Fprintf(w, "# HELP tend_%s %s\n# TYPE tend_%[1]s %[3]s\n", name, help, kind)
}

func (w *writer) single(name, kind, help string, value float64) {
	w.family(name, kind, help)
	w.sample(name, value)
}

// sample takes labels as names and values in turn.
func (w *writer) sample(name string, value float64, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		// With no control character left, Go's quoting is the format's. The values may come from another machine.
		pairs = append(pairs, pair[0]+"="+strconv.Quote(strings.Map(printableASCII, pair[1])))
	}
	if len(pairs) > 0 {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	fmt.Fprintf(w, "tend_%s %s\n", name, number(value))
}

func printableASCII(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}

func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
