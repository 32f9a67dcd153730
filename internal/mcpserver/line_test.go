package mcpserver

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
)

func FuzzLines(f *testing.F) {
	const limit = 20
	f.Add("short\n\n" + strings.Repeat("x", limit) + "\n" + strings.Repeat("y", limit+1) + "\n" + strings.Repeat("z", 99) + "\nunended")
	f.Add(`{"id":1,"params":{"a":` + "\n")
	f.Fuzz(func(t *testing.T, input string) {
		reader := bufio.NewReaderSize(strings.NewReader(input), 16)
		for want := range strings.Lines(input) {
			want = strings.TrimSuffix(want, "\n")
			got, err := readLine(reader, limit)
			if string(got) != want[:min(len(want), limit)] || errors.Is(err, errLineTooLong) != (len(want) > limit) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
			if _, err := json.Marshal(leadingID(got)); err != nil {
				t.Fatalf("the id of %q cannot be sent back: %v", got, err)
			}
		}
		if _, err := readLine(reader, limit); !errors.Is(err, io.EOF) {
			t.Fatalf("at the end: %v", err)
		}
	})
}

func TestLeadingID(t *testing.T) {
	for message, want := range map[string]any{
		`{"jsonrpc":"2.0","id":7,"params":{"cut`: json.Number("7"),
		`{"params":{"id":1},"id":"a"}`:           "a",
		`{"params":{"id":1,"cut`:                 nil,
		`{"id":{}}`:                              nil,
		`["id",1]`:                               nil,
	} {
		if got := leadingID([]byte(message)); got != want {
			t.Errorf("%s: got %v", message, got)
		}
	}
}
