//go:build darwin || linux

package tree

import (
	"encoding/binary"
	"path"
	"slices"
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

// isEnding reports whether a process with this p_stat and p_flag is as good as dead.
// kqueue tells of an exit before the process is a zombie, and tells nothing after.
func isEnding(state int8, flags int32) bool {
	const zombie, exiting = 5, 0x2000 // SZOMB and P_WEXIT
	return state == zombie || flags&exiting != 0
}

// parseProcArgs reads kern.procargs2: the number of arguments, the program's path,
// padding, the arguments and the environment, which ends with some entries of the system's.
//
// A process that sets its title writes that over its arguments, and fills the rest
// with zeros. The number is then wrong, in either direction.
func parseProcArgs(data []byte) (args, env []string) {
	if len(data) < 4 {
		return nil, nil
	}
	program, rest, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.Trim(rest, "\x00"), "\x00")
	count := int(min(uint64(binary.NativeEndian.Uint32(data)), uint64(len(words))))
	// Only then: the argument of a `grep TEND_RUN=ID` must not put it in that tree.
	if retitled := path.Base(words[0]) != path.Base(program); retitled {
		for count > 1 && (words[count-1] == "" || isVariable(words[count-1])) {
			count--
		}
	}
	return words[:count:count], slices.DeleteFunc(words[count:], func(word string) bool { return word == "" })
}

func isVariable(word string) bool {
	return strings.IndexByte(word, '=') > 0 && word[0] != '-'
}
