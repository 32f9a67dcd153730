// Package labelled reads logs whose causes are labelled, and scores digests
// against them. Tests and tools/fitrank use it; it is not in the binary.
package labelled

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tend/tend/internal/text/digest"
)

// Case is the output of a command that failed.
type Case struct {
	Name  string
	Group string // its folder: the cases of one repository or tool, which are much alike
	Log   digest.Log
	Cause []string // the labelled lines, as [Letters] gives them

	text       string // the cleaned output
	causeBytes int
}

// Load reads each NAME.log under a folder, with the lines of NAME.cause as its cause.
func Load(folder string) (cases []Case, err error) {
	err = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		name, isLabel := strings.CutSuffix(path, ".cause")
		if err != nil || !isLabel {
			return err
		}
		cause, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		raw, err := os.ReadFile(name + ".log")
		if err != nil {
			return err
		}
		c := Case{Name: name, Group: filepath.Dir(name), Log: Ended(raw), causeBytes: len(cause)}
		for line := range strings.Lines(string(cause)) {
			if line = Letters(line); line != "" {
				c.Cause = append(c.Cause, line)
			}
		}
		var text strings.Builder
		for line := range strings.Lines(string(raw)) {
			text.WriteString(digest.Clean(line) + "\n")
		}
		c.text = text.String()
		cases = append(cases, c)
		return nil
	})
	if err == nil && len(cases) == 0 {
		err = fmt.Errorf("%s holds no pair of NAME.log and NAME.cause", folder)
	}
	return cases, err
}

type source []byte

func (s source) Read(p []byte, off int64) (int, int64, error) {
	return copy(p, s[min(off, int64(len(s))):]), off, nil
}

// Ended returns the log of a command that printed raw and ended.
func Ended(raw []byte) digest.Log {
	return digest.Log{Source: source(raw), End: int64(len(raw)), Final: true}
}

// Labels were copied with less care than logs: some have lost an ESC, or their punctuation.
var escapeCode = regexp.MustCompile(`\x1b?\[[0-9;?]*[A-Za-z]`)

// Letters returns the letters and digits of text, by which lines are compared.
func Letters(text string) string {
	if strings.Contains(text, "[") {
		text = escapeCode.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' {
			return r
		}
		return -1
	}, text)
}

// Tests reports whether c is a test of a budget: its log is longer, and its cause fills at most half.
func (c Case) Tests(budget int) bool { return len(c.text) > budget && c.causeBytes <= budget/2 }

// Tail returns the last bytes of the cleaned log.
func (c Case) Tail(budget int) string { return c.text[max(len(c.text)-budget, 0):] }

var addedPlace = regexp.MustCompile(` \(\S+:\d+\)$`)

// Includes reports whether a line that [digest.Log.Cause] gave is one of the labelled lines.
func (c Case) Includes(line string) bool {
	line = Letters(addedPlace.ReplaceAllString(line, ""))
	if line != "" && strings.Contains(strings.Join(c.Cause, ""), line) {
		return true
	}
	// A label may start in the middle of a line.
	return slices.ContainsFunc(c.Cause, func(labelled string) bool {
		return 2*len(labelled) >= len(line) && strings.Contains(line, labelled)
	})
}

// Score counts replies by how much of their cause they hold.
type Score struct{ Logs, Whole, None, Bytes int }

// Add counts the reply to one case, and reports whether it holds the whole cause.
func (s *Score) Add(c Case, reply string) bool {
	kept, held := Letters(reply), 0
	for _, line := range c.Cause {
		if strings.Contains(kept, line) {
			held++
		}
	}
	s.Logs++
	s.Bytes += len(reply)
	switch held {
	case len(c.Cause):
		s.Whole++
	case 0:
		s.None++
	}
	return held == len(c.Cause)
}

func (s Score) String() string {
	n := float64(max(s.Logs, 1))
	return fmt.Sprintf("%d logs: whole cause %.1f%%, none of it %.1f%%, %.0f bytes a reply",
		s.Logs, 100*float64(s.Whole)/n, 100*float64(s.None)/n, float64(s.Bytes)/n)
}
