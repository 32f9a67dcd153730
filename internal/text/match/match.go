// Package match compiles the patterns that users give for filters, waits and
// monitors, and finds the literal text that lets a search skip most of a log.
package match

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// Pattern is an unanchored regular expression that is tried on one line at a
// time. It is safe for concurrent use.
type Pattern struct {
	re       *regexp.Regexp
	required *Set
	literal  bool // holding a required word is all that it takes to match
}

// Compile parses expr in Go's syntax. Its errors are written for the user.
func Compile(expr string) (*Pattern, error) {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, explain(expr, err)
	}
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, explain(expr, err)
	}
	p := &Pattern{re: re}
	p.required, p.literal = requiredWords(tree)
	return p, nil
}

// String returns the expression that p was compiled from.
func (p *Pattern) String() string { return p.re.String() }

// Required returns words of which every matching line holds at least one, or
// nil if there are none. Searching a large buffer for them is tens of times
// faster than running the expression.
func (p *Pattern) Required() *Set { return p.required }

// Match reports whether line, which has no line ending, holds a match.
func (p *Pattern) Match(line []byte) bool {
	if p.required != nil {
		if at, _ := p.required.Index(line); at < 0 {
			return false
		}
	}
	return p.literal || p.re.Match(line)
}

// MatchString is Match for a string.
func (p *Pattern) MatchString(line string) bool { return p.Match([]byte(line)) }

// Find returns the bounds of the first match in line, or -1 and -1.
func (p *Pattern) Find(line []byte) (start, end int) {
	if at := p.re.FindIndex(line); at != nil {
		return at[0], at[1]
	}
	return -1, -1
}

func explain(expr string, err error) error {
	var bad *syntax.Error
	if !errors.As(err, &bad) {
		return fmt.Errorf("invalid pattern %#q: %w", expr, err)
	}
	starts := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(bad.Expr, prefix) {
				return true
			}
		}
		return false
	}
	const lacks = "Go's regular expressions have no lookaround or backreferences"
	remedy := `put \ before a special character to match it literally`
	switch {
	case starts("(?=", "(?!", "(?<=", "(?<!"):
		remedy = lacks + "; match the text itself, or exclude the lines that you don't want"
	case starts("(?P") && strings.Contains(expr, "(?P="),
		bad.Code == syntax.ErrInvalidEscape && len(bad.Expr) == 2 && strings.Contains("123456789kg", bad.Expr[1:]):
		remedy = lacks + "; write out the repeated part"
	case bad.Code == syntax.ErrMissingRepeatArgument && starts("*"):
		remedy = `this is a regular expression, not a glob: write .* for any text, or \* for a star`
	case bad.Code == syntax.ErrInvalidRepeatSize:
		remedy = "a count is at most 1000, the smaller one first"
	}
	return fmt.Errorf("invalid pattern %#q: %s: %#q; %s", expr, bad.Code, bad.Expr, remedy)
}
