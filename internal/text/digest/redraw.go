package digest

import "slices"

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
	if len(params) > 0 && params[0] > ';' {
		return
	}
	if final == 'm' {
		if c.pens != nil {
			c.pen = c.pens.change(params)
		}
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
		c.below(n)
	case 'C':
		c.x = max(c.x, min(c.x+n, maxWidth))
	case 'D':
		c.x = max(c.x-n, 0)
	case 'E':
		c.toColumn(0)
		c.below(n)
	case 'F':
		c.toColumn(0)
		c.up(n)
	case 'G':
		c.toColumn(n - 1)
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
		if final == 'K' && arg == 2 {
			c.rows[c.y].edit('K', 0, c.margin())
			break
		}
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

// margin returns where in its row the cursor's line of the terminal starts.
func (c *canvas) margin() int {
	switch {
	case c.cols == 0:
		return 0
	case c.atEdge:
		return max(c.x-1, 0) / c.cols * c.cols
	}
	return c.x / c.cols * c.cols
}

func (c *canvas) toColumn(n int) { c.x, c.atEdge = c.margin()+n, false }

// below moves the cursor down by lines of the terminal.
func (c *canvas) below(n int) {
	for n = min(n, depth); c.cols > 0 && n > 0; n-- {
		if c.margin()+c.cols < len(c.rows[c.y].cells) {
			c.x += c.cols
		} else {
			c.x -= c.margin()
			c.down(1)
		}
	}
	c.down(n)
}

// up moves the cursor up. Rows that were drawn before this read began come back
// empty, so that their redraws don't land on other text.
func (c *canvas) up(n int) {
	// A program counts the lines of its terminal, of which a long row takes
	// several. Counting rows would let each redraw wipe more of the text above.
	for c.cols > 0 && n > 0 {
		if c.margin() > 0 {
			c.x -= c.cols
		} else if c.y > 0 {
			c.y--
			c.x += max(len(c.rows[c.y].cells)-1, 0) / c.cols * c.cols
		} else {
			break
		}
		n--
	}
	if missing := min(n-c.y, depth-len(c.rows)); missing > 0 {
		c.rows = slices.Insert(c.rows, 0, slices.Repeat([]row{{start: c.rows[0].start}}, missing)...)
		c.y += missing
		c.saved.y += missing
	}
	c.y = max(c.y-n, 0)
}

// jump stands in for clearing the screen and for moving to a fixed place on it.
// Drawing goes on below everything else: a watcher that clears the screen must
// not take away an error that nobody has read.
func (c *canvas) jump() {
	c.y, c.x, c.saved.ok = len(c.rows)-1, 0, false
	if n := len(c.rows[c.y].cells); n > 0 {
		c.x = n
		c.newline()
	}
}

// edit erases, deletes or inserts at column x.
func (r *row) edit(final byte, arg, x int) {
	x = min(x, len(r.cells))
	n := min(max(arg, 1), len(r.cells)-x)
	blank := func(cells []cell) {
		for i := range cells {
			cells[i] = cell{char: ' '}
		}
	}
	switch {
	case final == 'K' && arg == 0:
		r.cells = r.cells[:x]
	case final == 'K' && x+1 >= len(r.cells):
		r.cells = r.cells[:0]
	case len(r.cells) > maxWidth: // the rest take time in proportion to the row
	case final == 'K':
		blank(r.cells[:x+1])
	case final == 'X':
		blank(r.cells[x : x+n])
	case final == 'P':
		r.cells = slices.Delete(r.cells, x, x+n)
	case final == '@':
		r.cells = slices.Insert(r.cells, x, slices.Repeat([]cell{{char: ' '}}, min(max(arg, 1), maxPadding))...)
	}
	r.ended = r.ended && len(r.cells) > 0 // a display that shrinks leaves no blank lines
}
