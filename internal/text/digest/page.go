package digest

import (
	"bytes"
	"sort"
	"strconv"
)

// Page returns the output from the cursor on, in order and with nothing left
// out, until the budget is full. Pages read one after another lose and repeat
// nothing, and each one advances, even through a line longer than the budget.
//
// With a filter it is a search: each line starts with its cursor and a colon,
// and a line too long for the budget is cut down to the part that matched.
func (l Log) Page(from int64, o Options) (Result, error) {
	from = l.clamp(from)
	p := &pager{Options: o, printed: l.printed, from: from, Result: Result{Whole: true}}
	r := newReader(l, from, o, p)
	if err := l.blocks(from, o.query(), r.read); err != nil {
		return Result{}, err
	}
	r.flush()
	if p.More && p.Next == from {
		return l.pagePart(from, p.stuck, o.budget())
	}
	if !p.More {
		p.Next = r.next
		p.write(r.unfinished(o.budget() - len(p.text) - 1))
	}
	p.Text = string(p.text)
	p.Whole = p.Whole && (o.Filter == nil || p.shown == p.Next-from)
	return p.Result, nil
}

// pager is the sink of a page.
type pager struct {
	Options
	Result
	printed func(int64) int64
	from    int64
	text    []byte
	shown   int64 // raw bytes of the lines in text
	stuck   int64 // the end of the first passage that did not fit
}

func (p *pager) full() bool { return p.More }

// write appends s on a line of its own, if it fits.
func (p *pager) write(s string) bool {
	if s != "" && len(p.text) > 0 && p.text[len(p.text)-1] != '\n' {
		s = "\n" + s
	}
	return p.extend(s)
}

func (p *pager) extend(s string) bool {
	if len(p.text)+len(s) > p.budget() {
		return false
	}
	p.text = append(p.text, s...)
	return true
}

func (p *pager) lose(start, end int64) {
	if p.More {
		return
	}
	if !p.write(lostNote(end-start)) && start > p.from {
		p.More, p.Next = true, start
		return
	}
	p.Lost += end - start
	p.Whole = false
}

func (p *pager) add(line passage) {
	if p.More {
		return
	}
	text := line.String()
	if p.Filter != nil {
		text = p.found(line)
	}
	if !p.extend(text) {
		p.More, p.Next, p.stuck = true, line.start, line.end
		return
	}
	p.Lines += line.count
	p.shown += line.end - line.start
}

// found renders a line of a search. The first of a page always fits.
func (p *pager) found(line passage) string {
	cursor := strconv.FormatInt(p.printed(line.start), 10) + ": "
	repeats := ""
	if line.count > 1 {
		repeats = repeatNote(line.count)
	}
	text := cursor + string(line.text) + repeats + "\n"
	if len(text) <= p.budget() {
		return text
	}
	p.Whole = false
	room := min(p.budget()-len(cursor)-len(repeats)-1, 1024)
	at, _ := p.Filter.Find(line.text)
	return Clip(cursor+excerpt(line.text, at, max(room, 0))+repeats+"\n", p.budget())
}

// pagePart returns as much as fits of the passage at [from, end), which is too
// long for a page. Cleaning changes lengths, so it searches for the longest run
// of raw bytes whose text fits.
func (l Log) pagePart(from, end int64, budget int) (Result, error) {
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	c, err := l.read(buf[:], from, blockSize)
	if err != nil {
		return Result{}, err
	}
	raw := block{data: c.data, partial: c.live, pending: c.pending}.settled()
	if end > c.at && end-c.at < int64(len(raw)) {
		raw = raw[:end-c.at]
	}
	var text []byte
	draw := canvas{emit: func(p passage) {
		l.Secrets.mask(p.text)
		text = append(text, p.String()...)
	}}
	render := func(n int) int {
		text = text[:0]
		draw.write(raw[:n], 0)
		draw.flush()
		return len(text)
	}
	n := sort.Search(len(raw), func(n int) bool { return render(boundary(raw[:n+1])) > budget })
	if n = boundary(raw[:n]); bytes.HasSuffix(raw[:n], []byte("\r")) && n > 1 {
		n-- // it belongs with the newline
	}
	whole := true
	if n == 0 || render(n) > budget {
		// Not even one character fits. Stepping over it beats never getting past it.
		for n < len(raw) && (n == 0 || boundary(raw[:n]) < n) {
			n++
		}
		text, whole = []byte("?"), false
	}
	next := c.at + int64(n)
	return Result{Text: string(text), Next: next, Whole: whole && c.at == from, More: next < l.End, Lines: 1, Lost: c.at - from}, nil
}
