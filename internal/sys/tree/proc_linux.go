package tree

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxSignal = 64
	// clockTick is the unit of times in /proc, the same on every architecture that Go has.
	clockTick = 10 * time.Millisecond
	// execPatience is how long a process in the middle of an exec is waited for.
	execPatience = 100 * time.Millisecond
)

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readProc reads a file of /proc into buf, or a larger buffer if need be. A
// scan reads thousands, and os.ReadFile would double the system calls.
func readProc(path string, buf []byte) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	for buf = buf[:0]; ; {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, max(len(buf), 512))
		}
		n, err := unix.Read(fd, buf[len(buf):cap(buf)])
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil || n == 0:
			return buf, err
		default:
			buf = buf[:len(buf)+n]
		}
	}
}

// numberedEntries lists the entries of a folder whose names are numbers.
func numberedEntries(dir string) []int {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var names []string
	for buf := make([]byte, 2048); ; {
		n, err := unix.ReadDirent(fd, buf)
		if err != nil || n == 0 {
			return numbers(names)
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}

func numbers(words []string) []int {
	all := make([]int, 0, len(words))
	for _, word := range words {
		if number, err := strconv.Atoi(word); err == nil {
			all = append(all, number)
		}
	}
	return all
}

func allPIDs() []int { return numberedEntries("/proc") }

// stat is the part of /proc/PID/stat that we use.
type stat struct {
	entry
	state    byte
	terminal uint64
	ownCPU   time.Duration
	// hasMemory is false for a kernel thread, and for a process that is ending.
	hasMemory bool
}

func readStat(path string) (stat, bool) {
	var buf [512]byte
	text, err := readProc(path, buf[:])
	if err != nil {
		return stat{}, false
	}
	return parseStat(text)
}

func parseStat(text []byte) (stat, bool) {
	// The name may hold spaces and parentheses of its own.
	left, right := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	if left < 1 || right < left {
		return stat{}, false
	}
	var s stat
	var field [35]int64 // numbered as in proc(5)
	i := 3
	for word := range bytes.FieldsSeq(text[right+1:]) {
		if i == 3 {
			s.state = word[0]
		} else {
			field[i], _ = strconv.ParseInt(string(word), 10, 64)
		}
		if i++; i == len(field) {
			break
		}
	}
	pid, err := strconv.Atoi(string(text[:left-1]))
	s.entry = entry{
		pid: pid, parent: int(field[4]), group: int(field[5]), session: int(field[6]),
		start: field[22], threads: int(field[20]), name: string(text[left+1 : right]),
		background: field[7] != 0 && field[5] != field[8],
		ignored:    signalSet(field[33]), caught: signalSet(field[34]),
		cpu: time.Duration(field[14]+field[15]+field[16]+field[17]) * clockTick, memory: field[24] * int64(os.Getpagesize()),
	}
	// A process whose first thread has exited shows as a zombie while the others run.
	s.dead = (s.state == 'Z' || s.state == 'X') && s.threads <= 1
	s.terminal, s.ownCPU, s.hasMemory = uint64(field[7]), time.Duration(field[14]+field[15])*clockTick, field[23] != 0
	return s, err == nil && i == len(field)
}

func lookup(pid int) (entry, bool) {
	s, ok := readStat(procPath(pid, "stat"))
	return s.entry, ok
}

func table() []entry {
	var all []entry
	for _, pid := range allPIDs() {
		if e, ok := lookup(pid); ok {
			all = append(all, e)
		}
	}
	return all
}

func describe(pid int) (Process, bool) {
	s, ok := readStat(procPath(pid, "stat"))
	return Process{PID: pid, Parent: s.parent, Name: s.name, RSS: s.memory, CPU: s.ownCPU}, ok && !s.dead
}

func arguments(pid int) []string {
	text, _ := readProc(procPath(pid, "cmdline"), nil)
	if text = bytes.TrimRight(text, "\x00"); len(text) == 0 {
		return nil
	}
	return strings.Split(string(text), "\x00")
}

func readRun(pid int) string {
	environ, err := readProc(procPath(pid, "environ"), nil)
	if err == nil && len(environ) == 0 {
		awaitExec(pid)
		environ, _ = readProc(procPath(pid, "environ"), nil)
	}
	for variable := range bytes.SplitSeq(environ, []byte{0}) {
		if run, ok := bytes.CutPrefix(variable, []byte(RunVariable+"=")); ok {
			return string(run)
		}
	}
	return ""
}

// awaitExec waits while a process has memory but no arguments. In that part of an exec
// its environment reads as empty, and two looks in a row can both fall there.
func awaitExec(pid int) {
	for deadline := time.Now().Add(execPatience); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
		words, err := readProc(procPath(pid, "cmdline"), nil)
		if err != nil || len(words) > 0 {
			return
		}
		if s, ok := readStat(procPath(pid, "stat")); !ok || !s.hasMemory {
			return
		}
	}
}

func readMark(pid int) Mark {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit); err != nil && !errors.Is(err, unix.ESRCH) {
		// Refused for a program that changed its ids, as ssh-agent does. Anyone may read the file.
		text, _ := readProc(procPath(pid, "limits"), nil)
		_, rest, _ := strings.Cut(string(text), "Max file locks")
		soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		limit.Cur, _ = strconv.ParseUint(soft, 10, 64)
	}
	if mark := Mark(limit.Cur); mark >= exemptMark { // "unlimited" turns negative
		return mark
	}
	return 0
}

// setMark fails where the hard limit has been lowered; the other signs remain.
func setMark(pid int, mark Mark) {
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(mark), Max: unix.RLIM_INFINITY}, nil)
}

// readSlack and setSlack reach another process's timer slack, in nanoseconds. Both need CAP_SYS_NICE.
func readSlack(pid int) int {
	text, _ := readProc(procPath(pid, "timerslack_ns"), nil)
	slack, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return slack
}

func setSlack(pid, slack int) bool { return writeProc(procPath(pid, "timerslack_ns"), slack) == nil }

func writeProc(path string, value int) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Write(fd, []byte(strconv.Itoa(value)))
	return err
}

func bootID() string {
	id, _ := readProc("/proc/sys/kernel/random/boot_id", nil)
	// A restarted container has the same boot, and pids that begin again.
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return strings.TrimSpace(string(id)) + " " + namespace
}
