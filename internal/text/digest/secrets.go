package digest

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tend/tend/internal/text/match"
)

const (
	maskByte     = '*'
	maxSecret    = 256           // a longer value is masked as several of this length
	secretMargin = 4 * maxSecret // leaves room for colour codes inside a secret
	minFragment  = 4             // less of a secret than this gives nothing away
	pieceLen     = 8             // what MaskPieces takes for part of a secret
)

// Secrets is a set of values to mask. It never changes, and nil is the empty set.
type Secrets struct {
	values []string
	set    func() *match.Set // built on first use: most processes are never read
}

// NewSecrets picks the secret-looking values out of env, a list of NAME=value.
// It returns nil if there are none.
func NewSecrets(env []string) *Secrets {
	var values []string
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		values = append(values, secretsIn(judgeName(name), value)...)
	}
	return (*Secrets)(nil).withFound(values)
}

// WithCommand returns a set that also masks the secret-looking values that a
// command line spells out, as in "GITHUB_TOKEN=ghp_… npm test" or "--password …".
func (s *Secrets) WithCommand(command string) *Secrets { return s.withFound(secretsInCommand(command)) }

// JoinSecrets returns a set that masks what any of sets does. That is the first
// of them if the others add nothing, so its search need not be prepared again.
func JoinSecrets(sets ...*Secrets) *Secrets {
	var first *Secrets
	var values []string
	for _, s := range sets {
		if first = cmp.Or(first, s); s == nil || s == first {
			continue
		}
		for _, value := range s.values {
			if _, known := slices.BinarySearch(first.values, value); !known {
				values = append(values, value)
			}
		}
	}
	return first.with(values)
}

// Len returns how many values are masked.
func (s *Secrets) Len() int {
	if s == nil {
		return 0
	}
	return len(s.values)
}

// withFound adds values that only look like secrets, unless masking them would wreck ordinary text.
func (s *Secrets) withFound(found []string) *Secrets {
	var values []string
	for _, secret := range found {
		if len(secret) >= minSecret && !commonWord(secret) {
			// Structured logs escape quotes and backslashes, and some all that is not ASCII.
			quoted, ascii := strconv.Quote(secret), strconv.QuoteToASCII(secret)
			values = append(values, secret, quoted[1:len(quoted)-1], ascii[1:len(ascii)-1])
		}
	}
	return s.with(values)
}

// With returns a set that also masks value, whatever it looks like, unless it
// is shorter than four bytes.
func (s *Secrets) With(value string) *Secrets { return s.with([]string{value}) }

func (s *Secrets) with(values []string) *Secrets {
	var all []string
	for _, value := range values {
		// Line by line, since a terminal changes line endings and a logger adds prefixes.
		for _, line := range strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' }) {
			line = strings.TrimSpace(line)
			for ; len(line) > maxSecret; line = line[min(maxSecret, len(line)-maxSecret):] {
				all = append(all, line[:maxSecret])
			}
			if len(line) >= minFragment {
				all = append(all, line)
			}
		}
	}
	if len(all) == 0 {
		return s
	}
	if s != nil {
		all = append(all, s.values...)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	return &Secrets{all, sync.OnceValue(func() *match.Set { return match.NewSet(all, false) })}
}

// Mask returns text with each byte of each secret replaced by an asterisk.
func (s *Secrets) Mask(text string) string {
	if s == nil {
		return text
	}
	b := []byte(text)
	s.mask(b)
	return string(b)
}

// MaskPieces is Mask for a screen, where a secret may be half printed or half
// scrolled away: it also masks any eight bytes in a row of one.
func (s *Secrets) MaskPieces(text string) string {
	if s == nil {
		return text
	}
	pieces := make(map[string]bool)
	for _, value := range s.values {
		for i := 0; i+pieceLen <= len(value); i++ {
			pieces[value[i:i+pieceLen]] = true
		}
	}
	b := []byte(s.Mask(text))
	for i := 0; i+pieceLen <= len(text); i++ {
		if pieces[text[i:i+pieceLen]] {
			stars(b[runeFloor(text, i):runeCeil(text, i+pieceLen)])
		}
	}
	return string(b)
}

func runeCeil(s string, i int) int {
	for i < len(s) && s[i]&0xc0 == 0x80 {
		i++
	}
	return i
}

func stars(b []byte) {
	for i := range b {
		b[i] = maskByte
	}
}

// mask masks b in place. Escape sequences inside a secret, such as the colours
// of grep, are looked through and left as they are.
func (s *Secrets) mask(b []byte) {
	if s == nil {
		return
	}
	if bytes.IndexByte(b, esc) < 0 {
		s.maskPlain(b)
		return
	}
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	// Neither a secret nor an escape sequence runs over the end of a line.
	candidates(b, s.set(), func(lo, hi int) bool {
		line, text := b[lo:hi], buf[:0]
		betweenEscapes(line, func(run []byte) { text = append(text, run...) })
		if s.maskPlain(text) {
			betweenEscapes(line, func(run []byte) { text = text[copy(run, text):] })
		}
		s.maskPlain(line) // inside a sequence: a link's address, a window title
		return true
	})
}

// maskPlain masks b in place, and reports whether it held a secret.
func (s *Secrets) maskPlain(b []byte) bool {
	// Masking trails the search, which must still see where secrets overlap.
	lo, hi := 0, 0
	for i, set := 0, s.set(); ; i++ {
		at, n := set.Index(b[i:])
		if at < 0 {
			stars(b[lo:hi])
			return hi > 0
		}
		if i += at; i > hi {
			stars(b[lo:hi])
			lo = i
		}
		hi = max(hi, i+n)
	}
}

// betweenEscapes calls fn with each run of b that is outside escape sequences.
func betweenEscapes(b []byte, fn func(run []byte)) {
	for {
		i := bytes.IndexByte(b, esc)
		if i < 0 {
			fn(b)
			return
		}
		n, _ := escapeLen(b[i:])
		fn(b[:i])
		b = b[i+n:]
	}
}

// maskRange is mask for a range of a log, with what is left of a secret masked
// too at an end where rotation cut the range.
func (s *Secrets) maskRange(b []byte, cutBefore, cutAfter bool) {
	if s == nil {
		return
	}
	head, tail := 0, 0
	if cutAfter {
		tail = s.begun(b)
	}
	for _, value := range s.values {
		for n := min(len(value)-1, len(b)); cutBefore && n > head; n-- {
			if string(b[:n]) == value[len(value)-n:] {
				head = n
			}
		}
	}
	s.mask(b)
	if head >= minFragment {
		stars(b[:head])
	}
	if tail >= minFragment {
		stars(b[len(b)-tail:])
	}
}

// begun returns how many bytes at the end of b may be the start of a secret.
func (s *Secrets) begun(b []byte) int {
	if s == nil {
		return 0
	}
	b = b[max(len(b)-secretMargin, 0):]
	b = b[bytes.LastIndexByte(b, '\n')+1:]
	var text []byte
	var toEnd []int // for each byte of text, its distance from the end of b
	betweenEscapes(b, func(run []byte) {
		text = append(text, run...)
		for i := range run {
			toEnd = append(toEnd, len(b)-(cap(b)-cap(run))-i)
		}
	})
	longest := 0
	for _, value := range s.values {
		for n := min(len(value)-1, len(text)); n > longest; n-- {
			if string(text[len(text)-n:]) == value[:n] {
				longest = n
			}
		}
	}
	if longest == 0 {
		return 0
	}
	return toEnd[len(text)-longest]
}
