// Package textfile reads text files as people really save them, and replaces
// them without a moment in which they are half written.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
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

// Decode turns UTF-8, UTF-16 or Windows-1252, with any line endings, into UTF-8
// with "\n" and no byte order mark. Its error is an [Error] with no path.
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
		return nil, Errorf("", LineAt(text, at), "a NUL byte: this is not text, or mixes encodings; save it as UTF-8")
	}
	return text, nil
}

func toUTF8(raw []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe")), len(raw) >= 2 && raw[0] != 0 && raw[1] == 0:
		return fromUTF16(raw, binary.LittleEndian)
	case bytes.HasPrefix(raw, []byte("\xfe\xff")), len(raw) >= 2 && raw[0] == 0 && raw[1] != 0:
		return fromUTF16(raw, binary.BigEndian)
	case utf8.Valid(raw):
		return raw, nil
	default:
		return fromWindows1252(raw)
	}
}

func fromUTF16(raw []byte, order binary.ByteOrder) ([]byte, error) {
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = order.Uint16(raw[2*i:])
	}
	text := []byte(string(utf16.Decode(units)))
	if len(raw)%2 != 0 {
		return nil, Errorf("", LineAt(text, len(text)), "UTF-16 that ends in the middle of a character; save it as UTF-8")
	}
	return text, nil
}

// fromWindows1252 refuses a file that is UTF-8 in part, since either reading would garble some of it.
func fromWindows1252(raw []byte) ([]byte, error) {
	var text []byte
	firstBad, mixed := -1, false
	for at := 0; at < len(raw); {
		r, size := utf8.DecodeRune(raw[at:])
		if r == utf8.RuneError && size == 1 {
			if firstBad < 0 {
				firstBad = at
			}
			r = charmap.Windows1252.DecodeByte(raw[at])
		}
		mixed = mixed || size > 1 || r == utf8.RuneError
		text = utf8.AppendRune(text, r)
		at += size
	}
	if mixed {
		return nil, Errorf("", LineAt(raw, firstBad), "byte %#x is not UTF-8; save the file as UTF-8", raw[firstBad])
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
