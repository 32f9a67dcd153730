package observe

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// longestSecret bounds the unfinished line that is kept of a hidden prompt.
const longestSecret = 4096

// typeHidden adds keys to the unfinished line of a hidden prompt. It returns
// the lines that they finish, and what is then unfinished, or nil.
func typeHidden(line, keys []byte) (finished []string, rest []byte) {
	for _, key := range keys {
		if strings.IndexByte("\r\n\x03\x04", key) >= 0 {
			// A terminal applies corrections, and a program that reads raw keys may not.
			finished, line = append(finished, string(line), string(corrected(line))), nil
		} else if line = append(line, key); len(line) > longestSecret {
			line = nil
		}
	}
	return finished, line
}

// corrected returns a line as a terminal passes it on, after Backspace, Ctrl-W and Ctrl-U.
func corrected(typed []byte) (line []byte) {
	for _, key := range typed {
		switch key {
		case '\b', 0x7f:
			_, size := utf8.DecodeLastRune(line)
			line = line[:len(line)-size]
		case 'W' & 0x1f:
			line = line[:bytes.LastIndexByte(bytes.TrimRight(line, " "), ' ')+1]
		case 'U' & 0x1f:
			line = nil
		default:
			line = append(line, key)
		}
	}
	return line
}
