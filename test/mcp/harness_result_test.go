//go:build linux

package mcp_test

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A result is a tool's text, read the way that a program would read it.
type result struct {
	t      testing.TB
	text   string
	failed bool
	header []string
	body   string
}

func parseResult(t testing.TB, raw string) result {
	t.Helper()
	var wire struct {
		Content           []struct{ Type, Text string }
		StructuredContent any
		IsError           bool
	}
	must(t, json.Unmarshal([]byte(raw), &wire))
	if len(wire.Content) != 1 || wire.Content[0].Type != "text" || wire.StructuredContent != nil {
		t.Fatalf("want one text block and nothing else; got %.500s", raw)
	}
	r := result{t: t, text: wire.Content[0].Text, failed: wire.IsError}
	if os.Getenv("TEND_TEST_REPLIES") != "" {
		t.Logf("\n%.1500s", r.text)
	}
	header, _, _ := strings.Cut(r.text, "\n--- ")
	r.header, r.body = strings.Split(header, "\n"), r.text[len(header):]
	return r
}

// has fails the test unless the header has each of the lines.
func (r result) has(lines ...string) result {
	r.t.Helper()
	for _, line := range lines {
		if !slices.Contains(r.header, line) {
			r.t.Errorf("no line %q in:\n%.4000s", line, r.text)
		}
	}
	return r
}

// omits fails the test if the header has any of the keys.
func (r result) omits(keys ...string) result {
	r.t.Helper()
	for _, key := range keys {
		if len(r.all(key)) > 0 {
			r.t.Errorf("want no %q in:\n%.4000s", key, r.text)
		}
	}
	return r
}

// beginsWith fails the test unless the header's first keys are these.
func (r result) beginsWith(keys ...string) result {
	r.t.Helper()
	for i, key := range keys {
		if i >= len(r.header) || !strings.HasPrefix(r.header[i], key+": ") {
			r.t.Fatalf("want the first keys to be %v in:\n%.4000s", keys, r.text)
		}
	}
	return r
}

// prints fails the test unless the output is exactly text.
func (r result) prints(text string) result {
	r.t.Helper()
	if r.output() != text {
		r.t.Errorf("want the output %.400q in:\n%.4000s", text, r.text)
	}
	return r
}

// shows fails the test unless the output holds every part.
func (r result) shows(parts ...string) result {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.t.Errorf("want %q in the output of:\n%.4000s", part, r.text)
		}
	}
	return r
}

// announces fails the test unless there is exactly one event, which holds every part.
func (r result) announces(parts ...string) result {
	r.t.Helper()
	if len(r.all("event")) != 1 {
		r.t.Fatalf("want one event in:\n%.4000s", r.text)
	}
	contains(r.t, r.get("event"), parts...)
	return r
}

func (r result) all(key string) []string {
	var values []string
	for _, line := range r.header {
		if value, ok := strings.CutPrefix(line, key+": "); ok {
			values = append(values, value)
		}
	}
	return values
}

func (r result) get(key string) string {
	r.t.Helper()
	values := r.all(key)
	if len(values) != 1 {
		r.t.Fatalf("want one %q in:\n%.4000s", key, r.text)
	}
	return values[0]
}

func (r result) number(key string) int {
	r.t.Helper()
	n, err := strconv.Atoi(r.get(key))
	must(r.t, err)
	return n
}

func (r result) notes() string { return strings.Join(r.all("note"), "\n") }

// section returns the text from a title to the end, or to the title that comes next.
func (r result) section(title, next string) string {
	r.t.Helper()
	_, text, found := strings.Cut(r.body, "\n--- "+title+" ---\n")
	if !found {
		r.t.Fatalf("no section %q in:\n%.4000s", title, r.text)
	}
	if next != "" {
		text, _, _ = strings.Cut(text, "--- "+next+" ---\n")
	}
	return text
}

func (r result) output() string { r.t.Helper(); return r.section("output", "") }
func (r result) stdout() string { r.t.Helper(); return r.section("stdout", "stderr") }
func (r result) stderr() string { r.t.Helper(); return r.section("stderr", "") }
