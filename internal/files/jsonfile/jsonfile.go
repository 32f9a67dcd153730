// Package jsonfile parses JSON as people write it, with comments and trailing
// commas, into a tree that can be written back with those in place.
package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/tend/tend/internal/files/textfile"
)

// maxDepth bounds nesting, since the parser recurses and a stack overflow can't be recovered from.
const maxDepth = 1000

// Parse reads text. Its error is a [textfile.Error] for path, and quotes nothing that may be a secret.
func Parse(path string, text []byte) (hujson.Value, error) {
	if at := tooDeep(text); at >= 0 {
		return hujson.Value{}, textfile.Errorf(path, textfile.LineAt(text, at), "values are nested more than %d deep", maxDepth)
	}
	// A last line that is a comment must end in a line feed.
	tree, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err == nil {
		tree.AfterExtra = tree.AfterExtra[:len(tree.AfterExtra)-1]
		return tree, nil
	}
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
	cause := errors.Unwrap(err).Error()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		line = textfile.LineAt(text, len(bytes.TrimRight(text, " \t\n")))
		cause = "the file ends before every bracket and quote is closed"
	} else if strings.HasPrefix(cause, "invalid literal") {
		cause = fmt.Sprintf("what begins in column %d is no string, number, true, false or null; "+
			"strings take double quotes, and a backslash in them is doubled", column)
	}
	return hujson.Value{}, textfile.Errorf(path, max(line, 1), "not valid JSON: %s", cause)
}

// tooDeep returns the offset of a bracket that is nested beyond maxDepth, or -1.
// It counts brackets inside strings too, which errs only on absurd files.
func tooDeep(text []byte) int {
	depth := 0
	for i, c := range text {
		switch c {
		case '[', '{':
			if depth++; depth > maxDepth {
				return i
			}
		case ']', '}':
			depth = max(0, depth-1)
		}
	}
	return -1
}
