package home

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

func currentUser() (*windows.SID, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return user.User.Sid, nil
}

// checkOwner accepts the administrators too, who own what an elevated user makes.
func checkOwner(security *windows.SECURITY_DESCRIPTOR, user *windows.SID) error {
	owner, _, err := security.Owner()
	if err != nil || owner == nil || owner.Equals(user) || owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) {
		return err
	}
	return fmt.Errorf("it belongs to another user (%s)", owner)
}

func (d Dir) makePrivate() error {
	user, err := currentUser()
	if err != nil {
		return err
	}
	security, err := windows.GetNamedSecurityInfo(string(d), windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	if err := checkOwner(security, user); err != nil {
		return err
	}
	if control, _, err := security.Control(); err != nil || control&windows.SE_DACL_PROTECTED != 0 {
		return err
	}
	private, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;" + user.String() + ")")
	if err != nil {
		return err
	}
	access, _, err := private.DACL()
	if err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(string(d), windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, access, nil)
}

func (d Dir) pipeName(user *windows.SID) string {
	sum := sha256.Sum256([]byte(user.String() + strings.ToLower(string(d))))
	return fmt.Sprintf(`\\.\pipe\tend-%x`, sum[:16])
}

// Listen opens the API's named pipe, for this user alone. The caller must hold the daemon's lock.
func (d Dir) Listen() (net.Listener, error) {
	user, err := currentUser()
	if err != nil {
		return nil, err
	}
	return winio.ListenPipe(d.pipeName(user), &winio.PipeConfig{
		SecurityDescriptor: fmt.Sprintf("O:%sD:P(A;;GA;;;%[1]s)", user),
		InputBufferSize:    64 << 10,
		OutputBufferSize:   64 << 10,
	})
}

// Dial connects to the API's named pipe. Anyone may take a pipe's name first, and
// a client sends its whole environment, so it refuses another user's.
func (d Dir) Dial(ctx context.Context) (net.Conn, error) {
	user, err := currentUser()
	if err != nil {
		return nil, err
	}
	conn, err := winio.DialPipeContext(ctx, d.pipeName(user))
	if err != nil {
		return nil, err
	}
	security, err := windows.GetSecurityInfo(handleOf(conn), windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err == nil {
		err = checkOwner(security, user)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("cannot trust the pipe %s: %w", d.pipeName(user), err)
	}
	return conn, nil
}

func handleOf(conn net.Conn) windows.Handle {
	if pipe, ok := conn.(interface{ Fd() uintptr }); ok {
		return windows.Handle(pipe.Fd())
	}
	return windows.InvalidHandle
}

// PeerPID returns the pid of the client at the other end of an API connection.
func PeerPID(conn net.Conn) (int, error) {
	var pid uint32
	err := windows.GetNamedPipeClientProcessId(handleOf(conn), &pid)
	return int(pid), err
}

// SocketMissing is always false: a pipe can't be deleted.
func (Dir) SocketMissing() bool { return false }

// OnKnock does nothing here. A keeper that has given up tries again by the clock.
func (Dir) OnKnock(func()) error { return nil }

func (Dir) knock() {}

// OnDeleted does nothing here: a lock's file can't be deleted while it is open.
func (*Lock) OnDeleted(func()) error { return nil }

func lockFile(file *os.File, exclusive bool) error {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrLocked
	}
	return err
}

func unlockFile(file *os.File) {
	_ = windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, new(windows.Overlapped))
}

// startDetached gives the program a console of its own, which has no window,
// and takes it out of our job if that job allows. The program then sheds its
// parent by starting itself again.
func startDetached(binary string, args, env []string, output *os.File) (err error) {
	for _, breakaway := range []uint32{windows.CREATE_BREAKAWAY_FROM_JOB, 0} {
		cmd := exec.Command(binary, args...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = filepath.VolumeName(binary)+`\`, env, output, output
		cmd.SysProcAttr = &syscall.SysProcAttr{HideWindow: true, CreationFlags: windows.CREATE_NO_WINDOW | breakaway}
		if err = cmd.Start(); err == nil {
			return cmd.Process.Release()
		}
	}
	return err
}
