// Package failures lists the failures that a run printed, and says how they
// differ from those of the run before.
package failures

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/rank"
)

const (
	maxFailures = 256
	maxNamed    = 32
	maxText     = 100
	// maxLines bounds the work on a flood of errors that differ only in their times.
	maxLines = 8 * maxFailures
	// reach is the most output that is searched.
	reach = 4 << 20
)

// List holds the failures of one run, in at most 256 short lines.
type List struct {
	Failures []Failure `json:"failures,omitempty"`
	Partial  bool      `json:"partial,omitempty"` // the run may have printed others
}

// Failure is a test that failed, or an error's message.
type Failure struct {
	Key  uint32 `json:"key"`            // the same from run to run, wherever in its file the failure moves
	Text string `json:"text,omitempty"` // masked
}

// Brief returns the list as it is stored, with the text of its first 32 failures only.
func (l List) Brief() List {
	l.Failures = slices.Clone(l.Failures)
	for i := maxNamed; i < len(l.Failures); i++ {
		l.Failures[i].Text = ""
	}
	return l
}

// Find lists the failures in a run's output, which starts at the cursor. They are
// the tests that it names as failed or, if it names none, its errors' messages.
// A line that the last passing run printed too is no failure.
func Find(log digest.Log, from int64, passed rank.Fingerprint) (List, error) {
	if log.End-from > reach {
		return List{Partial: true}, nil
	}
	var list List
	var seen []string
	form, lines := 0, 0
	_, lost, err := log.Scan(from, digest.Query{}, func(line digest.Line) bool {
		text := []byte(line.Text)
		f := rank.Form(text)
		if f == 0 || form != 0 && f > form || passed.Has(new(rank.Read(text, 0))) {
			return true
		}
		if f != form {
			form, list, seen, lines = f, List{}, nil, 0
		}
		if lines++; lines > maxLines || list.Partial {
			list.Partial = true
			return true
		}
		// Runners print a failure again in their summary.
		name := string(bytes.Join(bytes.Fields(text[:min(len(text), 10*maxText)]), []byte(" ")))
		if name = strings.ToValidUTF8(timing().ReplaceAllString(name, ""), ""); slices.Contains(seen, name) {
			return true
		}
		if len(seen) == maxFailures {
			list.Partial = true
			return true
		}
		seen = append(seen, name)
		list.Failures = append(list.Failures, Failure{key(name), shorten(name)})
		return true
	})
	list.Partial = list.Partial || lost > 0
	return list, err
}

var (
	// timing matches how long a test took, and the time of day.
	timing = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(` (Time elapsed: )?\(?[\d.]+ ?(ms|s|sec)\b\)?|\[?(\d+[-/]\d+[-/]\d+[T ])?\d\d:\d\d:\d\d[.,\d]*Z?\]? `)
	})
	folders = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/?([\w.@-]+/){3,}`) })
	// moving matches what else changes while a failure stays: its line and column,
	// its number in a list, an address, and the message after the name of a test of pytest's.
	moving = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\d*:\d+|[(\[]\d+,\d+[)\]]|^(not ok )?\d+|0x[0-9a-f]+|(::\S+) - .*`)
	})
)

// shorten gives up a path's folders before it gives up the message.
func shorten(name string) string {
	if len(name) > maxText {
		name = folders().ReplaceAllString(name, "…/")
	}
	return digest.Clip(name, maxText)
}

func key(name string) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(moving().ReplaceAllString(name, "$2")))
	return hash.Sum32()
}

// Compare says in one line which failures of a run are new, which remain from
// the run before, and which are gone. It is "" if either list is empty or
// partial, since the answer might then be untrue.
func Compare(before, now List) string {
	if before.Partial || now.Partial || len(before.Failures) == 0 || len(now.Failures) == 0 {
		return ""
	}
	gone := slices.Clone(before.Failures)
	var fresh, remain []Failure
	for _, f := range now.Failures {
		if i := slices.IndexFunc(gone, func(old Failure) bool { return old.Key == f.Key }); i >= 0 {
			gone, remain = slices.Delete(gone, i, i+1), append(remain, f)
		} else {
			fresh = append(fresh, f)
		}
	}
	return names("new", fresh, 3) + "; " + names("remaining", remain, 2) + "; " + names("gone", gone, 2)
}

// names counts failures, and quotes the first few.
func names(label string, failures []Failure, few int) string {
	text, separator := fmt.Sprintf("%d %s", len(failures), label), ": "
	named := 0
	for ; named < min(few, len(failures)) && failures[named].Text != ""; named++ {
		text, separator = text+separator+`"`+failures[named].Text+`"`, ", "
	}
	if rest := len(failures) - named; rest > 0 && named > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	return text
}
