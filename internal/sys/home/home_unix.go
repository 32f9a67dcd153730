//go:build unix

package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	socketName = "api.sock"
	// maxSocketPath is the shortest limit among the systems, macOS's.
	maxSocketPath = 103
)

// owned returns the folder's mode, if this user owns it.
func (d Dir) owned() (fs.FileMode, error) {
	info, err := os.Stat(string(d))
	if err != nil {
		return 0, err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return 0, fmt.Errorf("it belongs to another user (uid %d)", owner)
	}
	return info.Mode(), nil
}

func (d Dir) makePrivate() error {
	mode, err := d.owned()
	switch {
	case err != nil || mode.Perm() == 0o700:
		return err
	case mode&fs.ModeSticky != 0:
		// Closing a folder such as /tmp to others would break the machine.
		return errors.New("it is shared between users")
	}
	return os.Chmod(string(d), 0o700)
}

// Listen opens the API socket, replacing an earlier daemon's. The caller must hold the daemon's lock.
func (d Dir) Listen() (net.Listener, error) {
	// The socket is bound under another name and moved into place, so that it
	// is never missing or open to others.
	const draft = socketName + "~"
	_ = os.Remove(d.Path(draft))
	path, done, err := d.socketPath(draft)
	if err != nil {
		return nil, d.unusable(err)
	}
	defer done()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, d.unusable(err)
	}
	listener.SetUnlinkOnClose(false)
	if err := errors.Join(os.Chmod(d.Path(draft), 0o600), os.Rename(d.Path(draft), d.Path(socketName))); err != nil {
		_ = listener.Close()
		return nil, d.unusable(err)
	}
	return listener, nil
}

// Dial connects to the API socket. It refuses another user's folder, since a
// client sends its whole environment to whoever listens.
func (d Dir) Dial(ctx context.Context) (net.Conn, error) {
	if _, err := d.owned(); err != nil {
		return nil, d.unusable(err)
	}
	path, done, err := d.socketPath(socketName)
	if err != nil {
		return nil, err
	}
	defer done()
	var dialer net.Dialer
	return dialer.DialContext(ctx, "unix", path)
}

// socketPath returns a path to name that fits a socket address, valid until done is called.
func (d Dir) socketPath(name string) (path string, done func(), err error) {
	if path := d.Path(name); len(path) <= maxSocketPath {
		return path, func() {}, nil
	}
	alias, done, err := shortAlias(string(d))
	return alias + "/" + name, done, err
}

// SocketMissing reports whether the API socket has been deleted.
func (d Dir) SocketMissing() bool {
	_, err := os.Lstat(d.Path(socketName))
	return errors.Is(err, fs.ErrNotExist)
}

// PeerPID returns the pid of the process at the other end of an API
// connection. It fails if that process is outside our PID namespace.
func PeerPID(conn net.Conn) (int, error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return 0, errors.New("not a local connection")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var pid int
	if failed := raw.Control(func(fd uintptr) { pid, err = peerPID(int(fd)) }); failed != nil {
		return 0, failed
	}
	if err == nil && pid <= 0 {
		err = errors.New("the peer has no pid here")
	}
	return pid, err
}

func lockFile(file *os.File, exclusive bool) error {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// unlockFile doesn't leave it to Close: a child between fork and exec shares the lock.
func unlockFile(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) }

// startDetached goes through a shell that exits at once, so that the program is
// no child of ours: agent hosts kill their MCP server's group, or its whole tree.
func startDetached(binary string, args, env []string, output *os.File) error {
	cmd := exec.Command("/bin/sh", append([]string{"-c", `"$0" "$@" &`, binary}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", env, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Run()
}
