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
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, mark).NewEncoder().String(crlf)
		return text
	}
	for name, raw := range map[string]string{
		"clean":             clean,
		"CRLF":              crlf,
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"CRLF twice":        strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"BOM":               "\ufeff" + clean,
		"joined files":      "\ufeffweb: café €\n\ufeffworker: b\n",
		"Ctrl-Z":            crlf + "\x1a",
		"Windows-1252":      "web: caf\xe9 \x80\r\nworker: b\r\n",
		"UTF-16LE":          utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":          utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16LE, no mark": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE, no mark": utf16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		if text, err := textfile.Decode([]byte(raw)); err != nil || string(text) != clean {
			t.Errorf("%s: got %q, %v", name, text, err)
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
		"é\n\n\xe9":            ":3: byte 0xe9 is not UTF-8",
		"\xff\xfea\x00\n\x00b": ":2: UTF-16 that ends",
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
