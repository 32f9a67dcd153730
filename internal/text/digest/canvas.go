package digest

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/tend/tend/internal/text/rank"
)

const (
	depth    = 128  // rows that a redraw can reach back over
	maxWidth = 1024 // columns that a cursor movement can reach; wider rows are not redrawn from below

	// maxPadding is the widest gap that is drawn as spaces. Without a bound, a few
	// bytes of cursor movement could each turn into kilobytes of text.
	maxPadding = 160
)

// passage is cleaned text on its way into a reply: one line, count times.
type passage struct {
	text       []byte // valid only during the call that receives it
	start, end int64
	count      int
	open       bool // no newline follows
	colour     rank.Colour
	cells      []cell // the characters of text with their pens, unless it is plain; as short-lived as text
}

type cell struct {
	char rune
	pen  pen
}

type row struct {
	cells   []cell
	start   int64
	ended   bool // a newline was written on it
	redrawn bool
	colour  rank.Colour
}

// canvas resolves redraws. It is the part of a terminal that progress displays
// use, with rows of any width, and hands each row to emit once no redraw can
// reach it. A row's cursors are those of its first drawing.
type canvas struct {
	emit   func(passage)
	pens   *pens // nil if colours are dropped
	pen    pen
	cols   int  // the terminal's width, or 0
	atEdge bool // the last character filled a line of the terminal, and the cursor has not wrapped yet
	rows   []row
	y, x   int
	colour rank.Colour
	saved  struct {
		y, x int
		ok   bool
	}
	pos   int64 // the cursor after what has been written
	text  []byte
	spare [][]cell
}

// write draws data, which starts at the cursor at.
func (c *canvas) write(data []byte, at int64) {
	for i := 0; i < len(data); {
		c.pos = at + int64(i)
		line := data[i:lineEnd(data, i)]
		if n := c.repeats(data[i:], line); n > 0 {
			c.flush()
			c.emit(passage{text: trimEnding(line), start: c.pos, end: c.pos + int64(n*len(line)), count: n})
			i += n * len(line)
			continue
		}
		c.draw(line)
		i += len(line)
	}
	c.pos = at + int64(len(data))
}

// repeats returns how many copies of line data starts with, less those that a
// redraw could reach, so that a flood of one line costs only a comparison.
func (c *canvas) repeats(data, line []byte) int {
	step := depth * len(line)
	n := 0
	for n+step+len(line) <= len(data) && bytes.Equal(data[n:n+step], data[n+len(line):n+len(line)+step]) {
		n += step
	}
	fresh := len(c.rows) == 0 || c.y == len(c.rows)-1 && c.x == 0 && len(c.rows[c.y].cells) == 0
	if n <= step || !fresh || c.pen != 0 || !plain(trimEnding(line)) {
		return 0
	}
	return n/len(line) - depth
}

func (c *canvas) draw(line []byte) {
	at := c.pos
	c.down(0)
	for i := 0; i < len(line); {
		b := line[i]
		if b >= ' ' && b != 0x7f || b == '\t' {
			i += c.print(line[i:])
			if c.pos = at + int64(i); c.x >= blockSize/2 && i == len(line) {
				c.flush() // an endless line must not pile up
			}
			continue
		}
		n := 1
		if b == esc {
			n, _ = escapeLen(line[i:])
		}
		c.pos = at + int64(i+n)
		switch b {
		case '\n':
			c.newline()
		case '\r':
			c.toColumn(0)
		case '\b':
			c.x = max(c.x-1, 0)
		case esc:
			c.colour = penAfter(c.colour, line[i:i+n])
			c.escape(line[i+1 : i+n])
		}
		i += n
	}
	if len(c.rows) > 0 && len(c.rows[c.y].cells) > 2*blockSize {
		c.flush()
	}
}

// print draws the characters that b starts with, and returns their length.
func (c *canvas) print(b []byte) (n int) {
	r := &c.rows[c.y]
	cells, x := r.cells, c.x
	if x > len(cells)+maxPadding {
		x = len(cells) + 1
	}
	for len(cells) < x {
		cells = append(cells, cell{char: ' '})
	}
	r.redrawn = r.redrawn || x < len(cells)
	r.colour |= c.colour
	b = b[:indexControl(bytes.TrimSuffix(b, []byte("\n")))]
	had := len(cells)
	cells = slices.Grow(cells, max(x+len(b)-had, 0))
	into := cells[x : x+len(b)]
	i := 0
	for ; i < len(b) && b[i] < utf8.RuneSelf; i++ {
		into[i] = cell{rune(b[i]), c.pen}
	}
	for n = i; n < len(b); i++ {
		char, size := utf8.DecodeRune(b[n:])
		if size > 1 && char < 0xa0 {
			char = utf8.RuneError
		}
		into[i] = cell{char, c.pen}
		n += size
	}
	x += i
	cells = cells[:max(had, x)]
	r.cells, c.x, c.atEdge = cells, x, c.cols > 0 && x%c.cols == 0
	return n
}

func (c *canvas) newline() {
	r := &c.rows[c.y]
	if c.toColumn(0); c.cols > 0 && c.x+c.cols < len(r.cells) {
		c.x += c.cols
		return
	}
	r.ended = true
	if len(r.cells) > maxWidth && c.y == len(c.rows)-1 {
		c.flush()
		c.down(0)
		return
	}
	c.x = 0
	c.down(1)
}

// down moves the cursor down, adding rows as needed.
func (c *canvas) down(n int) {
	for c.y += n; c.y >= len(c.rows); {
		r := row{start: c.pos}
		if last := len(c.spare) - 1; last >= 0 {
			r.cells, c.spare = c.spare[last], c.spare[:last]
		}
		c.rows = append(c.rows, r)
	}
	if len(c.rows) >= 2*depth && c.y >= depth {
		n := min(len(c.rows)-depth, c.y)
		c.release(n)
		c.y -= n
		c.saved.y -= n
	}
}

// drawn returns the rows, less those at the end that the cursor has only passed through.
func (c *canvas) drawn() []row {
	n := len(c.rows)
	for n > 0 && !c.rows[n-1].ended && len(c.rows[n-1].cells) == 0 {
		n--
	}
	return c.rows[:n]
}

// flush emits every row, and forgets it.
func (c *canvas) flush() {
	c.peek()
	c.forget(len(c.rows))
	c.y, c.x, c.saved.ok = 0, 0, false
}

// peek emits every row as it stands now. A redraw may still change it.
func (c *canvas) peek() {
	rows := c.drawn()
	c.show(rows, len(rows))
}

// release emits the first n rows, and forgets them.
func (c *canvas) release(n int) {
	c.show(c.rows, n)
	c.forget(n)
}

// show emits the first n of rows.
func (c *canvas) show(rows []row, n int) {
	for i, r := range rows[:n] {
		p := passage{start: r.start, end: c.pos, count: 1, open: !r.ended, colour: r.colour, cells: r.cells}
		if i+1 < len(rows) {
			p.end, p.open = rows[i+1].start, false
		}
		c.text = c.text[:0]
		for _, cell := range r.cells {
			c.text = utf8.AppendRune(c.text, cell.char)
		}
		if p.text = c.text; r.redrawn && !p.open {
			p.text = bytes.TrimRight(p.text, " ") // padding that covered longer text
		}
		if r.ended || len(p.text) > 0 {
			c.emit(p)
		}
	}
}

func (c *canvas) forget(n int) {
	for _, r := range c.rows[:n] {
		c.recycle(r.cells)
	}
	c.rows = slices.Delete(c.rows, 0, n)
}

func (c *canvas) recycle(cells []cell) {
	if cap(cells) > 0 && cap(cells) <= maxWidth && len(c.spare) < 2*depth {
		c.spare = append(c.spare, cells[:0])
	}
}
