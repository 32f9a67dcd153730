package caller

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/sys/caller/early"
)

// Resources lists the limits that are passed on. RLIMIT_LOCKS is not among
// them: it carries a tree's mark.
var Resources = []Resource{
	{"as", unix.RLIMIT_AS},
	{"core", unix.RLIMIT_CORE},
	{"cpu", unix.RLIMIT_CPU},
	{"data", unix.RLIMIT_DATA},
	{"fsize", unix.RLIMIT_FSIZE},
	{"memlock", unix.RLIMIT_MEMLOCK},
	{"nofile", unix.RLIMIT_NOFILE},
	{"nproc", unix.RLIMIT_NPROC},
	{"stack", unix.RLIMIT_STACK},
}

// inheritedFileLimit returns the limit on open files that Go gives back to this program's
// children, or 0 if they get the current one. Go raises its own to one below the hard limit.
func inheritedFileLimit() uint64 {
	var now unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &now) != nil || now.Cur != now.Max-1 {
		return 0
	}
	return early.FileLimit
}

func umask() int {
	status, _ := os.ReadFile("/proc/self/status")
	if _, rest, found := bytes.Cut(status, []byte("\nUmask:\t")); found && len(rest) >= 4 {
		if mask, err := strconv.ParseInt(string(rest[:4]), 8, 32); err == nil {
			return int(mask)
		}
	}
	return swapUmask()
}

func sandbox() string {
	var parts []string
	for _, kind := range []string{"ipc", "mnt", "net", "pid", "user", "uts"} {
		if id, err := os.Readlink("/proc/self/ns/" + kind); err == nil {
			parts = append(parts, id)
		}
	}
	if flag, err := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); err == nil {
		parts = append(parts, "no_new_privs:"+strconv.Itoa(flag))
	}
	return strings.Join(parts, " ")
}

func nice() int {
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	if err != nil {
		return 0
	}
	return 20 - priority // the system call counts from 40 down to 1
}
