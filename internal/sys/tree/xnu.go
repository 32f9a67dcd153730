//go:build darwin || linux

package tree

import (
	"encoding/binary"
	"strings"
	"time"
)

// This file reads what macOS's kernel returns. It is built on Linux too, for the tests.

// rusageInfoSize is the size of struct rusage_info_v2.
const rusageInfoSize = 160

// rusageInfo is the part of that struct that we use.
type rusageInfo struct {
	cpu, childrenCPU time.Duration
	// footprint is what Activity Monitor shows. Unlike the resident size, it has compressed pages and no shared libraries.
	footprint int64
}

// parseRusageInfo takes the length of a tick in nanoseconds.
func parseRusageInfo(info [rusageInfoSize]byte, tick float64) rusageInfo {
	const user, system, footprint, childrenUser, childrenSystem = 16, 24, 72, 96, 104
	at := func(offset int) int64 { return int64(binary.NativeEndian.Uint64(info[offset:])) }
	return rusageInfo{
		cpu:         time.Duration(float64(at(user)+at(system)) * tick),
		childrenCPU: time.Duration(float64(at(childrenUser)+at(childrenSystem)) * tick),
		footprint:   at(footprint),
	}
}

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
