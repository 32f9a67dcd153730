package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/tend/tend/api"
)

// console writes a verb's results and messages.
type console struct {
	stdout, stderr *os.File
	// color says that stdout is a terminal that wants colour.
	color bool
	json  bool
}

// A style is the parameter of an SGR escape code.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func wantsColor(f *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(f) && enableEscapes(f)
}

// paint makes text safe to print on one line of stdout, in a style if that is a colour terminal.
func (c *console) paint(s style, text string) string {
	if !isPlainASCII(text) {
		text = api.OneLine(text)
	}
	if !c.color || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// isPlainASCII spares most cells of a long list the Unicode tables.
func isPlainASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// printf writes one line of a result. Nothing in it can drive the terminal.
func (c *console) printf(format string, args ...any) error {
	_, err := fmt.Fprintln(c.stdout, api.OneLine(fmt.Sprintf(format, args...)))
	return err
}

// notef writes one line of message to stderr. Nothing in it can drive the terminal.
func (c *console) notef(format string, args ...any) {
	fmt.Fprintln(c.stderr, "tend:", api.OneLine(fmt.Sprintf(format, args...)))
}

// notes writes the daemon's remarks to stderr.
func (c *console) notes(notes []string) {
	for _, note := range notes {
		c.notef("%s", note)
	}
}

// printOutput writes a program's cleaned output as whole lines.
func printOutput(w io.Writer, output *api.Output) {
	if output != nil && output.Text != "" {
		fmt.Fprintln(w, strings.TrimSuffix(output.Text, "\n"))
	}
}

// printJSON writes a verb's one value, indented for a terminal.
func (c *console) printJSON(value any) error {
	if isTerminal(c.stdout) {
		return c.encode(value, "  ")
	}
	return c.encode(value, "")
}

// printJSONLine writes one item of a stream.
func (c *console) printJSONLine(value any) error { return c.encode(value, "") }

func (c *console) encode(value any, indent string) error {
	encoder := json.NewEncoder(c1Escaper{c.stdout})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}

// c1Escaper escapes the C1 controls, which JSON lets through and terminals obey.
// It relies on an encoder writing each value in one piece.
type c1Escaper struct{ w io.Writer }

func (e c1Escaper) Write(text []byte) (int, error) {
	const lead = 0xc2 // in UTF-8, U+0080 to U+00BF are this and then their own number
	safe := text
	if bytes.IndexByte(text, lead) >= 0 {
		for control := rune(0x80); control <= 0x9f; control++ {
			safe = bytes.ReplaceAll(safe, []byte(string(control)), fmt.Appendf(nil, `\u%04x`, control))
		}
	}
	_, err := e.w.Write(safe)
	return len(text), err
}

// orEmpty keeps an empty list from being written as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// sizeOf returns the size of a terminal, or zero for anything else.
func sizeOf(f *os.File) api.Size {
	cols, rows, err := term.GetSize(int(f.Fd()))
	if err != nil || cols <= 0 || rows <= 0 {
		return api.Size{}
	}
	return api.Size{Cols: cols, Rows: rows}
}

// count writes a number with its noun, such as "1 process" or "2 processes".
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
