//go:build unix

package keeper

import (
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// takeOverProcess sheds what the keeper inherited and its commands must not.
func takeOverProcess(shutdown chan<- os.Signal, detached bool) {
	// An ignored signal stays ignored across exec, and a handled one doesn't.
	// So every signal that our parent may have ignored gets a handler.
	unwanted := make(chan os.Signal, 1)
	signal.Notify(unwanted, unix.SIGPIPE, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGCONT)
	signal.Notify(shutdown, unix.SIGTERM, unix.SIGINT)
	if detached || signal.Ignored(unix.SIGHUP) {
		signal.Notify(unwanted, unix.SIGHUP)
	} else {
		signal.Notify(shutdown, unix.SIGHUP)
	}

	closeInherited()
	_ = os.Chdir("/")
	unix.Umask(0o077)
	if detached {
		_, _ = unix.Setsid()
		tree.Exempt()
		shedLimits()
	}
}

// closeInherited closes the descriptors that aren't close-on-exec, as all of Go's own are.
func closeInherited() {
	folder, err := os.Open(descriptorFolder)
	if err != nil {
		return
	}
	defer folder.Close()
	// Names only: on macOS, ReadDir asks about each entry, and gives up at Go's kqueue.
	names, _ := folder.Readdirnames(-1)
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

func surroundingsWarning() string { return "" }

// shedLimits lifts, as far as it may, the limits that whoever happened to start the
// keeper had set for one command. They would end it, or cut its logs short.
func shedLimits() {
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_CPU, unix.RLIMIT_DATA, unix.RLIMIT_FSIZE} {
		limit := unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
		if unix.Setrlimit(resource, &limit) != nil && unix.Getrlimit(resource, &limit) == nil {
			_ = unix.Setrlimit(resource, &unix.Rlimit{Cur: limit.Max, Max: limit.Max})
		}
	}
}

func closeOutput() {
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		_, _ = unix.Dup2(int(null.Fd()), 1), unix.Dup2(int(null.Fd()), 2)
		_ = null.Close()
	}
}

// forkDaemon starts a daemon, and returns our end of its link and of its stderr.
func forkDaemon(tracker *tree.Tracker, observer tree.Observer, program string, env []string) (*tree.Tree, io.ReadWriteCloser, io.ReadCloser, error) {
	var ours, theirs descriptors
	defer ours.close()
	defer theirs.close()
	null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, nil, err
	}
	theirs = append(theirs, null)
	for _, open := range []func() ([2]int, error){pipe, socketPair} {
		ends, err := open()
		if err != nil {
			return nil, nil, nil, err
		}
		_ = unix.SetNonblock(ends[0], true)
		ours, theirs = append(ours, ends[0]), append(theirs, ends[1])
	}

	// In a session of its own, the daemon doesn't get the Ctrl-C that is meant for the keeper.
	process, err := tracker.Start("", 0, observer, func() (int, error) {
		return syscall.ForkExec(shell, []string{shell, "-c", `exec "$0" daemon run`, program}, &syscall.ProcAttr{
			Dir: "/", Env: env, Sys: &syscall.SysProcAttr{Setsid: true},
			Files: []uintptr{0: uintptr(null), 1: uintptr(theirs[1]), 2: uintptr(theirs[1]), proto.LinkFD: uintptr(theirs[2])},
		})
	})
	if err != nil {
		return nil, nil, nil, explain(err)
	}
	stderr, link := os.NewFile(uintptr(ours[0]), "daemon's stderr"), os.NewFile(uintptr(ours[1]), "daemon")
	ours = nil
	return process, link, stderr, nil
}
