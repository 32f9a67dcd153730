package cli

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A table lines up columns. Its cells may hold anyone's text.
type table struct {
	console *console
	rows    [][]string
}

// cell is text with a style.
type cell struct {
	style style
	text  string
}

// table begins a table, with a row of headings if any are given.
func (c *console) table(headings ...string) *table {
	t := &table{console: c}
	if len(headings) > 0 {
		row := make([]string, len(headings))
		for i, heading := range headings {
			row[i] = c.paint(bold, heading)
		}
		t.rows = append(t.rows, row)
	}
	return t
}

// row adds a row. Each value is a [cell], or is printed as by [fmt.Sprint]; an empty one is "-".
func (t *table) row(values ...any) {
	row := make([]string, len(values))
	for i, value := range values {
		var c cell
		switch value := value.(type) {
		case cell:
			c = value
		case string:
			c.text = value
		default:
			c.text = fmt.Sprint(value)
		}
		if c.text == "" {
			c.text = "-"
		}
		row[i] = t.console.paint(c.style, c.text)
	}
	t.rows = append(t.rows, row)
}

// print writes the table to stdout.
func (t *table) print() error { return t.printWithin(0) }

// printFitted is print with the last column cut to the terminal's width, if there is a terminal.
func (t *table) printFitted() error {
	return t.printWithin(sizeOf(t.console.stdout).Cols)
}

func (t *table) printWithin(limit int) error {
	const gap, leastLast = 2, 24
	var widths []int
	for _, row := range t.rows {
		for i, text := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], widthOf(text)+gap)
		}
	}
	b := bufio.NewWriterSize(t.console.stdout, 16<<10)
	for _, row := range t.rows {
		used, last := 0, row[len(row)-1]
		for i, text := range row[:len(row)-1] {
			_, _ = b.WriteString(text) // Flush reports a failed write
			_, _ = b.WriteString(strings.Repeat(" ", widths[i]-widthOf(text)))
			used += widths[i]
		}
		if limit > 0 {
			last = ansi.Truncate(last, max(limit-used, leastLast), "…")
		}
		fmt.Fprintln(b, last)
	}
	return b.Flush()
}

func widthOf(text string) int {
	if isPlainASCII(text) {
		return len(text)
	}
	return ansi.StringWidth(text)
}
