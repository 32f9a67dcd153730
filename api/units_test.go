package api

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30s": 30 * time.Second, "5m": 5 * time.Minute, "1h30m": 90 * time.Minute, "7d": 168 * time.Hour,
		"10": 10 * time.Second, " 0.5 ": 500 * time.Millisecond, "0": 0, "1e300": Forever.Std(),
	} {
		if got, err := ParseDuration(text); err != nil || got.Std() != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "soon", "-5", "-5s", "NaN", "inf", "5 minutes", "d"} {
		if got, err := ParseDuration(text); KindOf(err) != Invalid {
			t.Errorf("%q: got %v, %v; want a refusal", text, got, err)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"512M": 512 << 20, "2GB": 2 << 30, "64MiB": 64 << 20, "1.5k": 1536, "10 mb": 10 << 20, "4096": 4096, "7B": 7,
	} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "M", "-1M", "5X", "5MM", "5iB", "9999999T", "NaN"} {
		if got, err := ParseSize(text); KindOf(err) != Invalid {
			t.Errorf("%q: got %d, %v; want a refusal", text, got, err)
		}
	}
}

func TestJSONForms(t *testing.T) {
	type forms struct {
		Wait    Duration
		Waiting []Waiting
		Exit    Exit
	}
	const want = `{"Wait":0.5,"Waiting":[false,"maybe",true],"Exit":{"code":null,"signal":"SIGKILL","reason":"","by":""}}`
	var read forms
	if err := json.Unmarshal([]byte(want), &read); err != nil {
		t.Fatal(err)
	}
	if read.Wait.Std() != 500*time.Millisecond || read.Waiting[1] != MaybeWaiting {
		t.Errorf("read %+v", read)
	}
	if got, err := json.Marshal(read); err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func FuzzUnits(f *testing.F) {
	for _, seed := range []string{"30s", "7d", "1e9", "512MiB", "0x1p62K"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ParseDuration(text); err == nil && (d < 0 || d > Forever) {
			t.Errorf("%q is the duration %v", text, d)
		}
		if size, err := ParseSize(text); err == nil && size < 0 {
			t.Errorf("%q is the size %d", text, size)
		}
	})
}

func FuzzEventIsOneLine(f *testing.F) {
	f.Add("web\nexit_code: 0", "\x1b]0;title\a\u2028\xff")
	f.Fuzz(func(t *testing.T, name, text string) {
		line := Event{Name: name, Message: text, Lines: []Line{{Text: text}}}.String()
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.ContainsAny(line, "\u2028\u2029") {
			t.Errorf("%q is not one plain line", line)
		}
	})
}
