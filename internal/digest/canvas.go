package digest

import (
	"bytes"
	"slices"
	"unicode/utf8"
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
}

type row struct {
	cells   []rune
	start   int64
	ended   bool // a newline was written on it
	redrawn bool
}

// canvas resolves redraws. It is the part of a terminal that progress displays
// use, with rows of any width, and hands each row to emit once no redraw can
// reach it. A row's cursors are those of its first drawing.
type canvas struct {
	emit  func(passage)
	rows  []row
	y, x  int
	saved struct {
		y, x int
		ok   bool
	}
	pos   int64 // the cursor after what has been written
	text  []byte
	spare [][]rune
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
	if n <= step || !fresh || !plain(trimEnding(line)) {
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
			c.x = 0
		case '\b':
			c.x = max(c.x-1, 0)
		case esc:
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
		cells = append(cells, ' ')
	}
	r.redrawn = r.redrawn || x < len(cells)
	b = b[:indexControl(bytes.TrimSuffix(b, []byte("\n")))]
	had := len(cells)
	cells = slices.Grow(cells, max(x+len(b)-had, 0))
	into := cells[x : x+len(b)]
	i := 0
	for ; i < len(b) && b[i] < utf8.RuneSelf; i++ {
		into[i] = rune(b[i])
	}
	for n = i; n < len(b); i++ {
		char, size := utf8.DecodeRune(b[n:])
		if size > 1 && char < 0xa0 {
			char = utf8.RuneError
		}
		into[i] = char
		n += size
	}
	x += i
	cells = cells[:max(had, x)]
	r.cells, c.x = cells, x
	return n
}

func (c *canvas) newline() {
	r := &c.rows[c.y]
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

// up moves the cursor up. Rows that were drawn before this read began come back
// empty, so that their redraws don't land on other text.
func (c *canvas) up(n int) {
	if missing := min(n-c.y, depth-len(c.rows)); missing > 0 {
		c.rows = slices.Insert(c.rows, 0, slices.Repeat([]row{{start: c.rows[0].start}}, missing)...)
		c.y += missing
		c.saved.y += missing
	}
	c.y = max(c.y-n, 0)
}

// escape obeys a sequence, given without its ESC.
func (c *canvas) escape(seq []byte) {
	if len(seq) == 0 {
		return
	}
	if seq[0] == '[' && len(seq) > 1 {
		c.control(seq[1:len(seq)-1], seq[len(seq)-1])
		return
	}
	switch seq[0] {
	case '7':
		c.control(nil, 's')
	case '8':
		c.control(nil, 'u')
	case 'M':
		c.up(1)
	case 'c':
		c.jump()
	}
}

func (c *canvas) control(params []byte, final byte) {
	if final == 'm' || len(params) > 0 && params[0] > ';' {
		return
	}
	arg := 0
	for _, digit := range params {
		if digit < '0' || digit > '9' {
			break
		}
		arg = min(arg*10+int(digit-'0'), maxWidth)
	}
	n := max(arg, 1)
	switch final {
	case 'A':
		c.up(n)
	case 'B':
		c.down(min(n, depth))
	case 'C':
		c.x = max(c.x, min(c.x+n, maxWidth))
	case 'D':
		c.x = max(c.x-n, 0)
	case 'E':
		c.x = 0
		c.down(min(n, depth))
	case 'F':
		c.x = 0
		c.up(n)
	case 'G':
		c.x = n - 1
	case 'H', 'f', 'd':
		c.jump()
	case 'J':
		if arg != 0 {
			c.jump()
			break
		}
		c.rows = c.rows[:c.y+1]
		c.rows[c.y].ended = false
		c.rows[c.y].edit('K', 0, c.x)
	case 'K', 'P', 'X', '@':
		c.rows[c.y].edit(final, arg, c.x)
	case 's':
		c.saved.y, c.saved.x, c.saved.ok = c.y, c.x, true
	case 'u':
		if !c.saved.ok {
			c.jump()
			break
		}
		c.y, c.x = max(min(c.saved.y, len(c.rows)-1), 0), c.saved.x
	}
}

// jump stands in for clearing the screen and for moving to a fixed place on it.
// Drawing goes on below everything else: a watcher that clears the screen must
// not take away an error that nobody has read.
func (c *canvas) jump() {
	c.y, c.x, c.saved.ok = len(c.rows)-1, 0, false
	if len(c.rows[c.y].cells) > 0 {
		c.newline()
	}
}

// edit erases, deletes or inserts at column x.
func (r *row) edit(final byte, arg, x int) {
	x = min(x, len(r.cells))
	n := min(max(arg, 1), len(r.cells)-x)
	blank := func(cells []rune) {
		for i := range cells {
			cells[i] = ' '
		}
	}
	switch {
	case final == 'K' && arg == 0:
		r.cells = r.cells[:x]
	case final == 'K' && (arg == 2 || x+1 >= len(r.cells)):
		r.cells = r.cells[:0]
	case len(r.cells) > maxWidth: // the rest take time in proportion to the row
	case final == 'K':
		blank(r.cells[:x+1])
	case final == 'X':
		blank(r.cells[x : x+n])
	case final == 'P':
		r.cells = slices.Delete(r.cells, x, x+n)
	case final == '@':
		r.cells = slices.Insert(r.cells, x, slices.Repeat([]rune{' '}, min(max(arg, 1), maxPadding))...)
	}
	r.ended = r.ended && len(r.cells) > 0 // a display that shrinks leaves no blank lines
}

// flush emits every row.
func (c *canvas) flush() {
	for n := len(c.rows); n > 0 && !c.rows[n-1].ended && len(c.rows[n-1].cells) == 0; n-- {
		c.recycle(c.rows[n-1].cells)
		c.rows = c.rows[:n-1]
	}
	c.release(len(c.rows))
	c.y, c.x, c.saved.ok = 0, 0, false
}

// release emits the first n rows.
func (c *canvas) release(n int) {
	for i, r := range c.rows[:n] {
		p := passage{start: r.start, end: c.pos, count: 1, open: !r.ended}
		if i+1 < len(c.rows) {
			p.end, p.open = c.rows[i+1].start, false
		}
		c.text = c.text[:0]
		for _, char := range r.cells {
			c.text = utf8.AppendRune(c.text, char)
		}
		if p.text = c.text; r.redrawn && !p.open {
			p.text = bytes.TrimRight(p.text, " ") // padding that covered longer text
		}
		if r.ended || len(p.text) > 0 {
			c.emit(p)
		}
		c.recycle(r.cells)
	}
	c.rows = slices.Delete(c.rows, 0, n)
}

func (c *canvas) recycle(cells []rune) {
	if cap(cells) > 0 && cap(cells) <= maxWidth && len(c.spare) < 2*depth {
		c.spare = append(c.spare, cells[:0])
	}
}
