package textfile_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/tend/tend/internal/files/textfile"
)

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	const clean = "web: café €\nworker: b\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		return text
	}
	for name, raw := range map[string]string{
		"clean":        clean,
		"CRLF":         crlf,
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"CRLF twice":   strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"BOM":          "\ufeff" + clean,
		"joined files": "\ufeffweb: café €\n\ufeffworker: b\n",
		"Ctrl-Z":       crlf + "\x1a",
		"Windows-1252": "web: caf\xe9 \x80\r\nworker: b\r\n",
		"UTF-16LE":     utf16(unicode.LittleEndian),
		"UTF-16BE":     utf16(unicode.BigEndian),
	} {
		if text, err := textfile.Decode([]byte(raw)); err != nil || string(text) != clean {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
	}
}

func TestTheEncodingIsFoundWhereverItFirstShows(t *testing.T) {
	long := strings.Repeat("# nothing but ASCII\n", 1000)
	for raw, want := range map[string]string{
		"":                           "",
		"é":                          "é",
		"\xe9":                       "é",
		long + "A=é":                 long + "A=é",
		long + "A=\x93b\x94":         long + "A=“b”",
		strings.Repeat("日本語", 1000):  strings.Repeat("日本語", 1000),
		"A=<meta charset=koi8-r> é":  "A=<meta charset=koi8-r> é",
		"A=é <meta charset=koi8-r>":  "A=é <meta charset=koi8-r>",
		"# garbled long ago: \ufffd": "# garbled long ago: \ufffd",
	} {
		if text, err := textfile.Decode([]byte(raw)); err != nil || string(text) != want {
			t.Errorf("%.40q: got %.40q, %v", raw, text, err)
		}
	}
}

func TestFaultsNameFileAndLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if _, err := textfile.Read(path); !errors.Is(err, fs.ErrNotExist) || strings.Count(err.Error(), path) != 1 {
		t.Errorf("missing file: %v", err)
	}
	for raw, want := range map[string]string{
		"aa\nb\x00c":           ":2: a NUL byte",
		"é\n\n\xe9":            ":3: the file begins as UTF-8, but this line is not",
		"a\x00\n\x00":          ":1: a NUL byte: this is not text, or is UTF-16 with no byte order mark",
		"a\n\xff\xfeb\x00":     ":2: a NUL byte",
		"\xff\xfea\x00\n\x00b": ":2: the file begins as UTF-16LE",
	} {
		if err := os.WriteFile(path, []byte(raw), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := textfile.Read(path); err == nil || !strings.HasPrefix(err.Error(), path+want) {
			t.Errorf("%q: got %v, want %s", raw, err, want)
		}
	}
	if err := os.Truncate(path, textfile.MaxSize+1); err != nil {
		t.Fatal(err)
	}
	if _, err := textfile.Read(path); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("huge file: %v", err)
	}
}

func TestRestyle(t *testing.T) {
	if got := textfile.Restyle([]byte("a\nb\n"), []byte("\ufeffa\r\n")); string(got) != "\ufeffa\r\nb\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestWriteKeepsModeAndLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix modes and links")
	}
	dir := t.TempDir()
	link, target := filepath.Join(dir, "link"), filepath.Join(dir, "dotfiles", "config")
	if err := os.Symlink("dotfiles/config", link); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(textfile.Write(link, []byte("one"), 0o640), textfile.Write(link, []byte("two"), 0o600)); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(target)
	info, _ := os.Stat(target)
	entries, _ := os.ReadDir(filepath.Dir(target))
	if _, err := os.Readlink(link); err != nil || string(data) != "two" || info.Mode() != 0o640 || len(entries) != 1 {
		t.Errorf("link: %v; target holds %q with mode %v among %d files", err, data, info.Mode(), len(entries))
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\nb", "\xff\xfea\x00", "\xfe\xff\xd8\x00", "caf\xe9"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if text, err := textfile.Decode(raw); err == nil && (!utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00")) {
			t.Errorf("%q gave %q", raw, text)
		}
	})
}
