package dotenv_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tend/tend/internal/files/dotenv"
)

func outside(name string) (string, bool) {
	value, ok := map[string]string{"HOST": "box", "EMPTY": ""}[name]
	return value, ok
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"A=b":                             "b",
		"  export A = b  ":                "b",
		"A=b\u00a0":                       "b",
		"A=":                              "",
		"A= # run `make key`":             "",
		"A=#fff":                          "#fff",
		"A=x#y # comment":                 "x#y",
		"A=two words=here":                "two words=here",
		`A=C:\new\table`:                  `C:\new\table`,
		`A="a # b" # comment`:             "a # b",
		`A="a\nb \"c\" \\ \$HOST \d"`:     "a\nb \"c\" \\ $HOST \\d",
		"A=\"one\n  two\"":                "one\n  two",
		`A='$HOST \n "x"'`:                `$HOST \n "x"`,
		`A={"k": "v"}`:                    `{"k": "v"}`,
		"A=$HOST:${HOST}1":                "box:box1",
		"HOST=mine\nA=\"${HOST}\"":        "mine",
		"A=1\nA=${A}2":                    "12",
		"A=${NONE:-${HOST}}/${EMPTY:-d}":  "box/d",
		"A=${EMPTY-d}${NONE-e}${NONE:-}":  "e",
		"A=${HOST:+y}${EMPTY:+n}${NONE+}": "y",
		"A=5$ $1 ${{ secrets.KEY }}":      "5$ $1 ${{ secrets.KEY }}",
	} {
		file, err := dotenv.Parse(".env", text, outside)
		if got, ok := file.Map()["A"]; err != nil || !ok || got != want || len(file.Warnings) > 0 {
			t.Errorf("%s: got %q, %v, %q; want %q", text, got, err, file.Warnings, want)
		}
	}
}

// The values are those that dotenv 18 from npm gives.
func TestFormsOfNpmDotenv(t *testing.T) {
	for text, want := range map[string]string{
		"A=`x y`":                    "x y",
		"A=`it's \"$HOST\" \\n` # c": `it's "$HOST" \n`,
		"A=`one\ntwo`":               "one\ntwo",
		"A=``":                       "",
		"A=a`b`":                     "a`b`",
		"A=\"`b`\"":                  "`b`",
		"A: b=c":                     "b=c",
		"export A:\t'b'":             "b",
		"A=b: c":                     "b: c",
		"A='it's'":                   "it's",
		`A='it\'s # one' # two`:      `it\'s # one`,
		"A='it\\'s\nlong'":           "it\\'s\nlong",
		`A="{"k": "v"}" # c`:         `{"k": "v"}`,
		`A="C:\dir\"`:                `C:\dir\`,
		`A="C:\dir\"` + "\nB=\"x\"":  `C:\dir\`,
		`A='C:\dir\'` + "\nB='x'":    `C:\dir\`,
		`A="Ada" <ada@example.com>`:  `"Ada" <ada@example.com>`,
	} {
		file, err := dotenv.Parse(".env", text, outside)
		if got, ok := file.Map()["A"]; err != nil || !ok || got != want {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestASmallFileCannotFillMemory(t *testing.T) {
	text := []byte("A0=" + strings.Repeat("x", 100_000))
	for i := range 15_000 {
		text = fmt.Appendf(text, "\nA%d=$A0", i+1)
	}
	if _, err := dotenv.Parse(".env", string(text), nil); err == nil || !strings.HasPrefix(err.Error(), ".env:21: A20: the variables come to more than 2 MiB") {
		t.Errorf("references: got %v", err)
	}
	file, err := dotenv.Parse(".env", "A="+strings.Repeat("$NONE", 1000)+strings.Repeat("\nprose", 100_000), nil)
	if n := len(file.Warnings); err != nil || n != 21 || !strings.HasPrefix(file.Warnings[20], ".env:21: there are more warnings") {
		t.Errorf("prose: got %d warnings, %v", n, err)
	}
}

func TestWarningsNameTheLineAndNoValue(t *testing.T) {
	path := filepath.Join(t.TempDir(), ".env")
	text := "\ufeff#!/bin/sh\r\nKEY='a\r\nb'\r\nAsk for the hunter2 key = now\r\nWHO=$(whoami)\r\nPASS=x$hunter2\r\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := dotenv.Read(path, nil)
	if want := []dotenv.Var{
		{Name: "KEY", Value: "a\nb", Line: 2}, {Name: "WHO", Value: "$(whoami)", Line: 5}, {Name: "PASS", Value: "x", Line: 6},
	}; err != nil || !slices.Equal(file.Vars, want) {
		t.Fatalf("got %v, %v", file.Vars, err)
	}
	wants := []string{":4: skipped", ":5: $(...) is kept", ":6: a $ refers"}
	if !slices.EqualFunc(file.Warnings, wants, func(got, want string) bool {
		return strings.HasPrefix(got, path+want) && !strings.Contains(got, "hunter2")
	}) {
		t.Errorf("warnings: %q", file.Warnings)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\nB=\"open\nC=2":                   ".env:2: B: the opening quote is never closed",
		"B=\"open\nC=\"2\"":                    ".env:1: B: the opening quote is not closed on its line",
		"B=${A":                                ".env:1: B: ${ is never closed",
		"B=${NONE:?ask the team}":              ".env:1: B: needs NONE: ask the team",
		"A=x" + strings.Repeat("\nA=$A$A", 60): ".env:19: A: the value is longer",
	} {
		if _, err := dotenv.Parse(".env", text, outside); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"export A=\"${B:-$C}\\n\" # c\nD='e\nf'", "A= # c", "prose", "A: `b\\`c`\nD='it's'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, _ := dotenv.Parse(".env", text, outside)
		lines := strings.Split(text, "\n")
		for _, v := range file.Vars {
			if v.Name == "" || !strings.Contains(lines[v.Line-1], v.Name) {
				t.Errorf("%q is not on line %d of %q", v.Name, v.Line, text)
			}
		}
	})
}
