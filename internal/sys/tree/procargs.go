//go:build darwin || linux

package tree

import (
	"encoding/binary"
	"strings"
)

// parseProcArgs reads macOS's kern.procargs2: the number of arguments, the
// program's path, padding, the arguments, and the environment up to an empty string.
func parseProcArgs(data []byte) (args, env []string) {
	if len(data) < 4 {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.Trim(rest, "\x00"), "\x00")
	count := min(uint64(binary.NativeEndian.Uint32(data)), uint64(len(words)))
	args, env = words[:count], words[count:]
	for i, variable := range env {
		if variable == "" {
			return args, env[:i]
		}
	}
	return args, env
}
