package home

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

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

// SocketMissing is always false: a pipe can't be deleted.
func (Dir) SocketMissing() bool { return false }

// Watch does nothing here. A keeper that has given up tries again by the clock,
// and a lock's file can't be deleted while it is open.
func (Dir) Watch(*Lock, func(), func()) error { return nil }

// Claim does nothing, for that last reason.
func (Dir) Claim() (release func()) { return func() {} }

func (Dir) claimed() bool { return false }

// knock only reports whether the keeper is on this machine.
func (d Dir) knock() bool {
	ours, _ := os.Hostname()
	theirs := d.keeperHost()
	return theirs == "" || theirs == ours
}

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
