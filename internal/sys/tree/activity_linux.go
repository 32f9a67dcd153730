package tree

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxPolled bounds how much of a poll or select set is read.
const maxPolled = 1024

// Observe reports what the threads of pids are blocked on. stdin is a
// descriptor of ours for their input, either a pipe or a terminal's slave side,
// or -1. Where Yama is on, only an ancestor of pids gets an answer.
func Observe(pids []int, stdin int) Activity {
	var o observation
	o.hasInput = stdin >= 0 && unix.Fstat(stdin, &o.input) == nil
	for _, pid := range pids {
		if s, ok := readStat(procPath(pid, "stat")); ok {
			o.process(s)
		}
	}
	return o.Activity
}

type observation struct {
	Activity
	input    unix.Stat_t
	hasInput bool
}

// process counts a side thread's read as a mere watch on the input if the first thread
// has work of its own: that is how a server learns that its stdin has closed.
func (o *observation) process(s stat) {
	var reads, occupied bool
	for _, thread := range threadsOf(s.entry) {
		call, reading := o.thread(s, thread)
		if reads = reads || reading; thread == s.pid {
			// A runtime that moves work between threads parks the idle ones in these calls.
			occupied = call >= 0 && !reading && call != unix.SYS_FUTEX && !slices.Contains(epollCalls, call)
		}
	}
	o.Reading, o.Polling = o.Reading || reads && !occupied, o.Polling || reads && occupied
}

// thread returns the system call that a thread is blocked in, or -1, and whether that reads the input.
func (o *observation) thread(process stat, thread int) (call int, reading bool) {
	dir := procPath(process.pid, "task/"+strconv.Itoa(thread)+"/")
	s, ok := readStat(dir + "stat")
	if ok && (s.state == 'R' || s.state == 'D') {
		o.Busy = true
	}
	if !ok || s.state != 'S' || !o.hasInput {
		return -1, false
	}
	text, err := readProc(dir+"syscall", nil)
	if err != nil {
		_, alive := readStat(dir + "stat")
		o.Unknown = o.Unknown || alive
		return -1, false
	}
	number, args, blocked := parseSyscall(string(text))
	var fds []int
	switch {
	case !blocked:
		o.Busy = true
		return -1, false
	case slices.Contains(readCalls, number):
		return number, o.isInput(process, int(int32(args[0])))
	case slices.Contains(selectCalls, number):
		fds, err = selected(process.pid, args[1], min(args[0], maxPolled))
	case slices.Contains(pollCalls, number):
		fds, err = polled(process.pid, args[0], min(args[1], maxPolled))
	case slices.Contains(epollCalls, number):
		text, err = readProc(procPath(process.pid, "fdinfo/"+strconv.FormatUint(args[0], 10)), nil)
		fds = parseEpoll(string(text))
	}
	o.Unknown = o.Unknown || errors.Is(err, os.ErrPermission)
	o.Polling = o.Polling || slices.ContainsFunc(fds, func(fd int) bool { return o.isInput(process, fd) })
	return number, false
}

var readCalls = []int{unix.SYS_READ, unix.SYS_READV, unix.SYS_SPLICE}

// parseSyscall reads "NUMBER 0xARG 0xARG ...", or "running".
func parseSyscall(text string) (number int, args [2]uint64, blocked bool) {
	fields := strings.Fields(text)
	if len(fields) < 3 {
		return 0, args, false
	}
	number, err := strconv.Atoi(fields[0])
	for i := range args {
		args[i], _ = strconv.ParseUint(fields[1+i], 0, 64)
	}
	return number, args, err == nil
}

// isInput reports whether one of a process's descriptors is the run's input.
func (o *observation) isInput(process stat, fd int) bool {
	path := procPath(process.pid, "fd/"+strconv.Itoa(fd))
	// The name first: a stat of a file on a hung network folder would never return.
	name, _ := os.Readlink(path)
	if o.input.Mode&unix.S_IFMT == unix.S_IFIFO {
		return name == "pipe:["+strconv.FormatUint(o.input.Ino, 10)+"]"
	}
	if name == "/dev/tty" {
		return process.terminal == uint64(o.input.Rdev) //nolint:unconvert // narrower on some architectures
	}
	var file unix.Stat_t
	return strings.HasPrefix(name, "/dev/pts/") && unix.Stat(path, &file) == nil && file.Dev == o.input.Dev && file.Ino == o.input.Ino
}

func readMemory(pid int, address, size uint64) ([]byte, error) {
	if address == 0 || size == 0 {
		return nil, nil
	}
	memory, err := os.Open(procPath(pid, "mem"))
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	data := make([]byte, size)
	n, err := memory.ReadAt(data, int64(address))
	return data[:n], err
}

// selected returns the descriptors in the read set of a select call.
func selected(pid int, address, count uint64) ([]int, error) {
	set, err := readMemory(pid, address, (count+7)/8)
	var fds []int
	for i, b := range set {
		for ; b != 0; b &= b - 1 {
			fds = append(fds, 8*i+bits.TrailingZeros8(b))
		}
	}
	return fds, err
}

// polled returns the descriptors that a poll call waits to read.
func polled(pid int, address, count uint64) ([]int, error) {
	const size = 8 // struct pollfd
	list, err := readMemory(pid, address, count*size)
	var fds []int
	for ; len(list) >= size; list = list[size:] {
		if binary.NativeEndian.Uint16(list[4:])&unix.POLLIN != 0 {
			fds = append(fds, int(int32(binary.NativeEndian.Uint32(list))))
		}
	}
	return fds, err
}

// parseEpoll returns the descriptors that an epoll instance waits to read,
// from the lines "tfd: FD events: HEX ..." of its fdinfo.
func parseEpoll(info string) []int {
	var fds []int
	for line := range strings.Lines(info) {
		if fields := strings.Fields(line); len(fields) >= 4 && fields[0] == "tfd:" && len(fds) < maxPolled {
			fd, err := strconv.Atoi(fields[1])
			if events, _ := strconv.ParseUint(fields[3], 16, 32); err == nil && events&unix.EPOLLIN != 0 {
				fds = append(fds, fd)
			}
		}
	}
	return fds
}
