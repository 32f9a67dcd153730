// Package textfile reads text files as people really save them, and replaces
// them without a moment in which they are half written.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// MaxSize bounds what [Read] takes, so that a wrong path cannot fill memory.
const MaxSize = 64 << 20

const bom = "\ufeff"

// Error is a fault in a file. It serves for warnings too.
type Error struct {
	Path string
	// Line counts from 1, and is 0 for a fault of the whole file.
	Line int
	Err  error
}

// Errorf returns an [Error] at a line of a file.
func Errorf(path string, line int, format string, args ...any) *Error {
	return &Error{Path: path, Line: line, Err: fmt.Errorf(format, args...)}
}

// Error reads "path:line: cause", which editors and terminals can follow.
func (e *Error) Error() string {
	switch {
	case e.Line == 0 && e.Path == "":
		return e.Err.Error()
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	case e.Path == "":
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	default:
		return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err)
	}
}

func (e *Error) Unwrap() error { return e.Err }

// LineAt returns the number of the line that holds a byte offset.
func LineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:max(0, min(offset, len(text)))], []byte("\n"))
}

// Read returns a file's text as [Decode] does. Every error is an [Error], and
// that of a missing file matches [fs.ErrNotExist].
func Read(path string) ([]byte, error) {
	_, text, err := ReadBoth(path)
	return text, err
}

// ReadBoth is [Read] for a file that will be written back: it also returns the
// bytes as they are, for [Restyle].
func ReadBoth(path string) (raw, text []byte, err error) {
	if raw, err = readBounded(path); err != nil {
		if e, ok := errors.AsType[*fs.PathError](err); ok {
			err = e.Err
		}
		return nil, nil, &Error{Path: path, Err: err}
	}
	text, err = Decode(raw)
	if e, ok := errors.AsType[*Error](err); ok {
		e.Path = path
	}
	return raw, text, err
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(raw) > MaxSize {
		return nil, fmt.Errorf("larger than %d MiB; check that this is the right file", MaxSize>>20)
	}
	return raw, err
}

// Decode turns UTF-8, Windows-1252 or UTF-16 with its byte order mark, with any line
// endings, into UTF-8 with "\n" and no mark. Its error is an [Error] with no path.
func Decode(raw []byte) ([]byte, error) {
	text, err := toUTF8(raw)
	if err != nil {
		return nil, err
	}
	// Joining files leaves marks at the starts of lines, and DOS tools end a file with Ctrl-Z.
	text = bytes.TrimRight(bytes.TrimLeft(text, bom), "\x1a")
	for _, ending := range []string{"\r\r\n", "\r\n", "\r", "\n" + bom} {
		text = bytes.ReplaceAll(text, []byte(ending), []byte("\n"))
	}
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return nil, Errorf("", LineAt(text, at), "a NUL byte: this is not text, or is UTF-16 with no byte order mark, or mixes encodings; save it as UTF-8")
	}
	return text, nil
}

// beyondASCII finds a file's first bytes that are not ASCII, with the byte before them.
var beyondASCII = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s).?[^[:ascii:]]+`) })

func toUTF8(raw []byte) ([]byte, error) {
	// The library looks at 1,024 bytes and ignores the last character, so it is shown the part that tells.
	_, name, _ := charset.DetermineEncoding(slices.Concat(beyondASCII().Find(raw), []byte("\n")), "text/plain")
	encoding, _ := charset.Lookup(name)
	text, err := encoding.NewDecoder().Bytes(raw)
	// A decoder replaces what it cannot read, which would change a password without a word.
	if again, _ := encoding.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, raw) {
		line := LineAt(text, bytes.IndexRune(text, utf8.RuneError))
		return nil, Errorf("", line, "the file begins as %s, but this line is not; save the file as UTF-8", strings.ToUpper(name))
	}
	return text, nil
}

// Restyle gives clean text the line endings and UTF-8 byte order mark of the
// file that it replaces. The result is always UTF-8.
func Restyle(text, original []byte) []byte {
	if bytes.Contains(original, []byte("\r\n")) || bytes.Contains(original, []byte("\r\x00\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	if bytes.HasPrefix(original, []byte(bom)) {
		text = append([]byte(bom), text...)
	}
	return text
}
