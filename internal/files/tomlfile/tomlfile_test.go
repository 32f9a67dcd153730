package tomlfile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/tend/tend/internal/files/tomlfile"
)

func TestKeysKeepTheirLinesAndOrder(t *testing.T) {
	file, err := tomlfile.Parse("f", []byte("z = 1\n\n[b.y]\nk = { n = 1, m = 2 }\n[a]\n[b]\nx.w = 2\n"))
	if err != nil {
		t.Fatal(err)
	}
	lines := []int{file.Line("z"), file.Line("b"), file.Line("b", "y", "k", "m"), file.Line("b", "x"), file.Line("b", "none")}
	if !slices.Equal(lines, []int{1, 3, 4, 7, 0}) {
		t.Errorf("lines: %v", lines)
	}
	if names := fmt.Sprint(file.Names(), file.Names("b"), file.Names("b", "y", "k"), file.Names("none", "z")); names != "[z b a] [y x] [n m] []" {
		t.Errorf("names: %s", names)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1\n\na = 2":                        `f:3: not valid TOML: "a" is already defined`,
		strings.Repeat("[[a]]\n", 100_001):      "f: more than 100000 keys",
		strings.Repeat(" ", 9<<20):              "f: larger than 8 MiB",
		"[a]\n[b]\n[a]":                         `f:3: not valid TOML: "a" is already defined`,
		"a = 1\nb = 2026-13-01":                 "f:2: not valid TOML",
		"a = 1\nb = “c”\nd = 1":                 "f:2: not valid TOML",
		"a = 1\nb = [":                          "f:2: not valid TOML",
		"\n[" + strings.Repeat("a.", 40) + "a]": "f:2: not valid TOML: tables are nested more than 32 deep",
	} {
		if _, err := tomlfile.Parse("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

// agreesWithTheLibrary holds Parse against the library's own decoder.
func agreesWithTheLibrary(t interface{ Fatalf(string, ...any) }, text string) {
	want := map[string]any{}
	refusal := toml.Unmarshal([]byte(text), &want)
	file, err := tomlfile.Parse("f", []byte(text))
	if err != nil && strings.Contains(err.Error(), "nested more than") {
		return
	}
	if (err == nil) != (refusal == nil) {
		t.Fatalf("%q: got %v, and the library %v", text, err, refusal)
	}
	if err == nil && fmt.Sprintf("%#v", file.Values) != fmt.Sprintf("%#v", want) {
		t.Fatalf("%q: got %#v, and the library %#v", text, file.Values, want)
	}
}

func TestAnyOrderOfTablesReadsAsInTheLibrary(t *testing.T) {
	line := rapid.StringMatching(`\[[ab](\.[ab]){0,2}\]|\[\[[ab](\.[ab]){0,2}\]\]|[ab](\.[ab]){0,2} = (1|\[\]|\[\{\}\]|\{[ab](\.[ab])? = 1, [ab](\.[ab])? = \{\}\})`)
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(line, 2, 5).Draw(t, "lines")
		agreesWithTheLibrary(t, strings.Join(lines, "\n"))
	})
}

func FuzzParse(f *testing.F) {
	f.Add("a = 'x'\n[b.c]\nd.e = [1, 2.5, true, {f = \"\\n\"}] # g\n[[h]]\ni = 2026-01-02 03:04:05Z\n[[h]]\n[h.j]\nk = 0x1f")
	f.Fuzz(func(t *testing.T, text string) { agreesWithTheLibrary(t, text) })
}

func BenchmarkManyKeys(b *testing.B) {
	for _, keys := range []int{3000, 30_000} {
		text := []byte("[env]\n")
		for i := range keys {
			text = fmt.Appendf(text, "A%d = 'x'\n", i)
		}
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			for b.Loop() {
				file, err := tomlfile.Parse("f", text)
				if err != nil {
					b.Fatal(err)
				}
				for _, name := range file.Names("env") {
					file.Line("env", name)
				}
			}
		})
	}
}
