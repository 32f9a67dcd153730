package digest

import (
	"strings"
	"testing"
)

const token = "tok-9fQ2xLw7Zr41"

func TestWhichValuesAreMasked(t *testing.T) {
	for variable, secret := range map[string]string{
		"API_TOKEN=" + token:                             token,
		"PGPASSWORD=hunter2":                             "hunter2",
		"db_pass=83749201":                               "83749201",
		"stripeSecretKey=abcd1234":                       "abcd1234",
		"AWS_SECRET_ACCESS_KEY=/Jalr9XUtn/K7MDENGbPxRfi": "/Jalr9XUtn/K7MDENGbPxRfi",
		"DATABASE_URL=postgres://app:p%40ss-word@db/app": "p@ss-word",
		"REMOTE=https://app:with@sign1@host/a":           "with@sign1",
		"FEED=https://host/a?x=1&api_key=abcd1234":       "abcd1234",
		"CONN=Server=db;Password=abcd1234;":              "abcd1234",
		`A_TOKEN=ab"cd\1234`:                             `ab\"cd\\1234`,
		`B_TOKEN=ab"cdä1234`:                             `ab\"cd\u00e41234`,
		"AUTHORIZATION=Bearer abcd1234":                  "abcd1234",
		"X=ghp_0123456789abcdefghij":                     "ghp_0123456789abcdefghij",
		"PEM=-----BEGIN PRIVATE KEY-----\r\nMIIBVgIBADAN\r\nBgkqhkiG9w0B\r\n-----END PRIVATE KEY-----": "BgkqhkiG9w0B",
		"JWT=" + seq(1000, 1000)[:4] + strings.ReplaceAll(seq(1, 900), "\n", "-"):                      "1000" + strings.ReplaceAll(seq(1, 900), "\n", "-"),
	} {
		if got, want := NewSecrets([]string{variable}).Mask("<"+secret+">"), "<"+strings.Repeat("*", len(secret))+">"; got != want {
			t.Errorf("%.50q: got %.50q", variable, got)
		}
	}
	for _, variable := range []string{
		"USE_TOKEN=true", "AUTH=1", "AUTH=disabled", "SSH_AUTH_SOCK=/tmp/ssh-x/agent.1", "PWD=/src", "OLDPWD=/src/app",
		"GOOGLE_APPLICATION_CREDENTIALS=/home/me/key.json", "TOKEN_FILE=token.txt", "GIT_AUTHOR_NAME=Somebody",
		"KEYBOARD=dvorak", "MAX_TOKENS=100000", "TOKENIZERS_PARALLELISM=enabled", "AUTH_URL=https://login.example.com",
		"GIT_CONFIG_KEY_0=core.pager", "NEXT_PUBLIC_KEY=abcd1234", "DB=postgres://postgres:postgres@db/app", "no equals sign", "=",
	} {
		if s := NewSecrets([]string{variable}); s != nil {
			t.Errorf("%q masks %q", variable, s.values)
		}
	}
}

func TestMask(t *testing.T) {
	var none *Secrets
	s := none.With("abcdef").With("defghi")
	for text, want := range map[string]string{
		"abcdefghi abcde":           "********* abcde",
		"ab\x1b[1mcd\x1b[m\x1b[Kef": "**\x1b[1m**\x1b[m\x1b[K**",
		"\x1b]0;abcdef\a":           "\x1b]0;******\a",
	} {
		if got := s.Mask(text); got != want || none.Mask(text) != text {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
	if got := none.With(token).MaskPieces(token[5:] + " " + token[:9] + " tok"); got != "*********** ********* tok" {
		t.Errorf("MaskPieces = %q", got)
	}
}

// leaks reports whether text has four bytes in a row of the token.
func leaks(text string) bool {
	for i := 0; i+minFragment <= len(token); i++ {
		if strings.Contains(text, token[i:i+minFragment]) {
			return true
		}
	}
	return false
}

func TestNoViewLeaksAtAnyCursorOrMoment(t *testing.T) {
	raw := "error: " + token + "\n" + token[:6] + "\x1b[1m" + token[6:] + "\rx\n" + token
	for end := range len(raw) + 1 {
		l := live(raw[:end]).masking(token)
		for from := range int64(end) {
			data, _, _ := l.Bytes(from, 7)
			lines, _ := scan(l, from, Query{Partial: true})
			views := []string{string(data), must(l.LastLine()), must(l.FirstError(from))}
			for _, o := range []Options{{}, {MarkPartial: true}, {Budget: 9}, {Filter: pattern(".")}} {
				views = append(views, must(l.Summarize(from, o)).Text, must(l.Page(from, o)).Text)
			}
			for _, line := range lines {
				views = append(views, line.Text)
			}
			for i, view := range views {
				if leaks(view) {
					t.Fatalf("view %d of [%d, %d) is %q", i, from, end, view)
				}
			}
		}
	}
}

func TestAFilterCannotProbeASecret(t *testing.T) {
	if r := must(ended(token+"\n").masking(token).Summarize(0, Options{Filter: pattern("tok-9")})); r.Lines != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestASecretDrawnByALineEditor(t *testing.T) {
	l := ended(token[:3] + "_\b" + token[3:6] + "_\b" + token[6:] + "\n").masking(token)
	lines, _ := scan(l, 0, Query{})
	if text := must(l.Summarize(0, Options{})).Text + lines[0].Text; leaks(text) {
		t.Errorf("got %q", text)
	}
}

func TestASecretCutByABlockOrByRotation(t *testing.T) {
	raw := strings.Repeat("x", blockSize-5) + token + "\n"
	data, _, _ := ended(raw).masking(token).Bytes(0, 1<<20)
	if string(data) != strings.Replace(raw, token, strings.Repeat("*", len(token)), 1) {
		t.Errorf("Bytes ends in %q", data[len(data)-30:])
	}
	l := ended(raw).masking(token)
	l.Source = memory{data: raw, holeFrom: blockSize + 2, holeTo: blockSize + 3}
	if text := pages(t, l, Options{}); leaks(text) {
		t.Errorf("pages end in %q", text[len(text)-80:])
	}
}
