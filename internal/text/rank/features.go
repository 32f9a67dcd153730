package rank

import (
	"iter"
	"math"
	"slices"
)

type named struct {
	name string
	signal
}

// own are the signals that count for the line that shows them.
var own = [...]named{
	{"failure", failure}, {"suspect", suspect}, {"fresh", fresh}, {"exception", exception}, {"labelled", labelled},
	{"verdict", verdict}, {"place", place}, {"located", located}, {"frame", frame}, {"foreign", foreign}, {"compares", compares},
	{"complains", complains}, {"diff", diff}, {"quote", quote}, {"passing", passing},
	{"progress", progress}, {"command", command}, {"summary", summary}, {"status", status}, {"advice", advice},
	{"numbered", numbered}, {"heading", heading}, {"rule", rule}, {"url", url}, {"logged", logged},
	{"blank", blank}, {"indented", indented}, {"long", long}, {"red", red}, {"green", green}, {"yellow", yellow},
}

// shared are the signals that also count for the lines around.
var shared = [...]named{
	{"failure", failure}, {"fresh", fresh}, {"labelled", labelled | exception}, {"verdict", verdict}, {"located", located}, {"frame", frame},
	{"compares", compares}, {"complains", complains | suspect}, {"quote", quote},
	{"noise", passing | progress | command}, {"summary", summary}, {"status", status}, {"numbered", numbered}, {"logged", logged}, {"red", red},
}

// Features yields each feature's name, and its value for every line. The values
// are mostly between 0 and 1, and are valid until the next feature.
func Features(lines []*Line) iter.Seq2[string, []float32] {
	return func(yield func(string, []float32) bool) {
		t := newTable(lines, yield)
		for _, s := range own {
			t.flag(s.name, t.signals, s.signal)
		}
		blocks := t.blocks()
		for _, s := range shared {
			t.flag("block has "+s.name, blocks, s.signal)
			t.near("just after "+s.name, s.signal, 1, 0.7)
			t.near("after "+s.name, s.signal, 1, 0.93)
			t.near("before "+s.name, s.signal, -1, 0.75)
		}
		// Warnings are the cause where they count as errors, and noise beside a real one.
		reported := slices.ContainsFunc(t.signals, func(s signal) bool { return s&failure != 0 })
		t.each("block warns, and others fail", func(i int) float32 { return one(reported && blocks[i]&(warning|failure) == warning) })
		t.each("block has a complaint, and none fails", func(i int) float32 { return one(!reported && blocks[i]&(warning|place|complains|suspect) != 0) })
		t.rarity()
		t.paragraphs()
		t.position()
	}
}

// table works out one feature at a time.
type table struct {
	lines   []*Line
	signals []signal
	values  []float32
	yield   func(string, []float32) bool
	stopped bool
}

func newTable(lines []*Line, yield func(string, []float32) bool) *table {
	t := &table{lines: lines, signals: make([]signal, len(lines)), values: make([]float32, len(lines)), yield: yield}
	for i, l := range lines {
		if l.Known {
			t.signals[i] = l.signals&(blank|indented|passing|progress) | when(l.Gap > 0, afterGap)
			continue
		}
		reports := l.Severity == Failure && !l.has(status|advice)
		t.signals[i] = l.signals | when(reports, failure) | when(reports && !l.Repeat, fresh) |
			when(l.Severity == Suspect, suspect) | when(l.Gap > 0, afterGap)
	}
	return t
}

func (t *table) emit(name string) { t.stopped = t.stopped || !t.yield(name, t.values) }

func (t *table) each(name string, value func(i int) float32) {
	for i := range t.values {
		t.values[i] = value(i)
	}
	t.emit(name)
}

func (t *table) flag(name string, signals []signal, s signal) {
	clear(t.values)
	for i, has := range signals {
		if has&s != 0 {
			t.values[i] = 1
		}
	}
	t.emit(name)
}

// near is 1 next to a line that shows s, and fades with each line further in the direction of step.
func (t *table) near(name string, s signal, step int, fade float32) {
	i, value := 0, float32(0)
	if step < 0 {
		i = len(t.lines) - 1
	}
	for ; i >= 0 && i < len(t.lines); i += step {
		gap := t.signals[i]&afterGap != 0
		if gap && step > 0 {
			value = 0
		}
		t.values[i] = value
		switch {
		case gap && step < 0:
			value = 0
		case t.signals[i]&s != 0:
			value = 1
		case value < 0.01:
			value = 0
		default:
			value *= fade
		}
	}
	t.emit(name)
}

// blocks returns, for each line, the signals of all the lines of its block.
func (t *table) blocks() []signal {
	all := make([]signal, len(t.lines))
	for lo, hi := range Blocks(t.lines) {
		var s signal
		for _, has := range t.signals[lo:hi] {
			s |= has
		}
		for i := lo; i < hi; i++ {
			all[i] = s
		}
	}
	return all
}

// paragraphs shares signals among the lines between two blank ones. Many tools lay a failure out so, with no indent.
func (t *table) paragraphs() {
	const longest, short = 25, blank // no line of a paragraph is blank, so that signal is free
	all := make([]signal, len(t.lines))
	for lo := 0; lo < len(all); lo++ {
		hi, s := lo, short
		for ; hi < len(all) && t.signals[hi]&blank == 0; hi++ {
			s |= t.signals[hi]
		}
		for i := lo; i < hi && hi-lo <= longest; i++ {
			all[i] = s
		}
		lo = hi
	}
	for _, s := range [...]named{{"is short", short}, {"has fresh", fresh}, {"has place", place}, {"has compares", compares | quote}} {
		t.flag("paragraph "+s.name, all, s.signal)
	}
}

// rarity tells a line that stands alone from one of many.
func (t *table) rarity() {
	for k, name := range [...]string{"lines of its shape", "lines that start like it", "lines that end like it"} {
		key := func(l *Line) uint64 { return [...]uint64{l.Shape, l.opening, l.closing}[k] }
		counts := make(map[uint64]int32)
		for _, l := range t.lines {
			counts[key(l)]++
		}
		t.each(name, func(i int) float32 {
			// A line stays common after the others like it have been dropped.
			l := t.lines[i]
			if l.alike[k] = max(l.alike[k], counts[key(l)]); l.has(blank) {
				return 0
			}
			t.signals[i] |= when(l.alike[k] > 20 && !l.has(frame|quote), common)
			return magnitude(int64(l.alike[k] - 1))
		})
	}
	t.near("just after common", common, 1, 0.7)
	t.near("before common", common, -1, 0.75)
}

// position tells where a line stands in the output, and among its errors.
func (t *table) position() {
	size := func(i int) int64 { return int64(t.lines[i].Size) + t.lines[i].Gap }
	count := func(s signal) func(int) int64 {
		return func(i int) int64 { return int64(one(t.signals[i]&s != 0)) }
	}
	t.sum("bytes before", 1, size, magnitude)
	t.sum("bytes after", -1, size, magnitude)
	t.sum("in the last 300 bytes", -1, size, within(300))
	t.sum("in the last 1,500 bytes", -1, size, within(1500))
	t.sum("in the last 6,000 bytes", -1, size, within(6000))
	t.sum("noise after", -1, count(passing|progress|command), magnitude)
	t.sum("fresh failures before", 1, count(fresh), magnitude)
	t.sum("fresh failures after", -1, count(fresh), magnitude)
	t.sum("messages before", 1, count(labelled|exception), magnitude)
	t.sum("messages after", -1, count(labelled|exception), magnitude)
}

// sum scales the total amount of the lines before each line; with a step of -1, of those after it.
func (t *table) sum(name string, step int, amount func(i int) int64, scale func(int64) float32) {
	i, total := 0, int64(0)
	if step < 0 {
		i = len(t.lines) - 1
	}
	for ; i >= 0 && i < len(t.lines); i += step {
		t.values[i] = scale(total)
		total += amount(i)
	}
	t.emit(name)
}

func one(holds bool) float32 {
	if holds {
		return 1
	}
	return 0
}

// magnitude is 0 for none, and grows by 1 each time n grows 16 times.
func magnitude(n int64) float32 {
	// A float's bits are its logarithm, near enough, and the same on every processor.
	return float32(math.Float32bits(float32(n+1))-math.Float32bits(1)) / (4 << 23)
}

// within is 1 for none, a half at reach, and then falls quickly.
func within(reach float32) func(int64) float32 {
	return func(n int64) float32 {
		x := float32(n) / reach
		return 1 / (1 + x*x)
	}
}
