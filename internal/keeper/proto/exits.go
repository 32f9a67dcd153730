package proto

import (
	"bytes"
	"encoding/json"
	"os"

	"github.com/tend/tend/internal/sys/home"
)

// SavedExits returns the unreleased exits that a keeper left on disk. A daemon
// whose keeper has died reads them before it calls any run lost.
func SavedExits(dir home.Dir) []RunInfo {
	text, _ := os.ReadFile(dir.Exits())
	return parseExits(text)
}

// parseExits skips lines that are blank, or cut short by a full disk or a power cut.
func parseExits(text []byte) []RunInfo {
	var saved []RunInfo
	for line := range bytes.Lines(text) {
		if info := (RunInfo{}); json.Unmarshal(line, &info) == nil && info.Exit != nil {
			saved = append(saved, info)
		}
	}
	return saved
}

// ExitLine is what a keeper saves of an exit. It begins with its newline, which ends any line that was cut short.
func ExitLine(info RunInfo) []byte {
	text, _ := json.Marshal(info)
	return append([]byte{'\n'}, text...)
}
