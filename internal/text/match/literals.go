package match

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	maxWords = 64 // alternatives kept for one expression
	maxClass = 10 // characters of a class that are spelled out
)

// words is what is known about the text that an expression matches: every
// match holds one of list. A nil list says nothing.
type words struct {
	list  []string
	whole bool // every match is one of list, so neighbours can be joined on
}

// extractor walks one expression.
type extractor struct {
	folded, cased bool // it met letters that match in either case; in one case
	loose         bool // the words allow something that the expression doesn't
}

// requiredWords returns the words of which any match of re holds one, and
// whether holding one proves a match.
func requiredWords(re *syntax.Regexp) (set *Set, proof bool) {
	var x extractor
	w := x.walk(re)
	if w.worth() == 0 {
		return nil, false
	}
	return NewSet(w.list, x.folded), w.whole && !x.loose && (!x.folded || !x.cased)
}

func (x *extractor) walk(re *syntax.Regexp) words {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return words{[]string{""}, true}
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		x.loose = true
		return words{[]string{""}, true}
	case syntax.OpLiteral:
		parts := make([]words, len(re.Rune))
		for i, r := range re.Rune {
			parts[i] = x.letter(r, re.Flags&syntax.FoldCase != 0)
		}
		return concat(parts)
	case syntax.OpCharClass:
		return x.class(re.Rune)
	case syntax.OpCapture:
		return x.walk(re.Sub[0])
	case syntax.OpQuest:
		return either([]words{x.walk(re.Sub[0]), {[]string{""}, true}})
	case syntax.OpPlus, syntax.OpRepeat:
		if re.Op == syntax.OpPlus || re.Min > 0 {
			return words{list: x.walk(re.Sub[0]).list}
		}
	case syntax.OpConcat, syntax.OpAlternate:
		parts := make([]words, len(re.Sub))
		for i, sub := range re.Sub {
			parts[i] = x.walk(sub)
		}
		if re.Op == syntax.OpConcat {
			return concat(parts)
		}
		return either(parts)
	}
	return words{}
}

// letter spells out one character. A Set folds ASCII only, so other cases,
// such as the Kelvin sign for k, become words of their own.
func (x *extractor) letter(r rune, fold bool) words {
	if r == utf8.RuneError || !utf8.ValidRune(r) {
		return words{} // it also matches any invalid byte
	}
	if !fold {
		x.cased = x.cased || r < utf8.RuneSelf && unicode.IsLetter(r)
		return words{[]string{string(r)}, true}
	}
	x.folded = true
	var list []string
	for c := unicode.SimpleFold(r); ; c = unicode.SimpleFold(c) {
		if c < 'A' || c > 'Z' {
			list = append(list, string(c))
		}
		if c == r {
			return words{list, true}
		}
	}
}

func (x *extractor) class(ranges []rune) words {
	var parts []words
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			if len(parts) == maxClass {
				return words{}
			}
			parts = append(parts, x.letter(r, false))
		}
	}
	return either(parts)
}

func either(parts []words) words {
	all := words{whole: len(parts) > 0}
	for _, part := range parts {
		if part.list == nil || len(all.list)+len(part.list) > maxWords {
			return words{}
		}
		all.list = append(all.list, part.list...)
		all.whole = all.whole && part.whole
	}
	return all
}

// concat joins runs of wholly known parts, and returns the most telling run.
func concat(parts []words) words {
	var best words
	consider := func(w words) {
		if w.worth() > best.worth() {
			best = words{list: w.list}
		}
	}
	run := words{[]string{""}, true}
	unbroken := true
	for _, part := range parts {
		if part.whole && len(run.list)*len(part.list) <= maxWords {
			joined := make([]string, 0, len(run.list)*len(part.list))
			for _, a := range run.list {
				for _, b := range part.list {
					joined = append(joined, a+b)
				}
			}
			run.list = joined
			continue
		}
		unbroken = false
		consider(run)
		if run = part; !part.whole {
			consider(part)
			run = words{[]string{""}, true}
		}
	}
	if unbroken {
		return run
	}
	consider(run)
	return best
}

// worth ranks lists by how rarely they occur by chance: long words first,
// then few words. It is 0 for a list that any text satisfies.
func (w words) worth() int {
	if len(w.list) == 0 || slices.Contains(w.list, "") {
		return 0
	}
	shortest := 16
	for _, word := range w.list {
		shortest = min(shortest, len(word))
	}
	return (shortest+1)*(maxWords+1) - len(w.list)
}
