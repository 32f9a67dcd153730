//go:build unix

package home

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestFolderAndSocketArePrivate(t *testing.T) {
	dir := Dir(t.TempDir())
	must(t, os.Chmod(string(dir), 0o755))
	must(t, dir.Prepare())
	listener, err := dir.Listen()
	must(t, err)
	defer listener.Close()
	for _, path := range []string{string(dir), dir.Logs(), dir.Path(socketName)} {
		info, err := os.Stat(path)
		if must(t, err); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
	}
}

func TestSharedFolderIsRefused(t *testing.T) {
	dir := Dir(t.TempDir())
	must(t, os.Chmod(string(dir), 0o777|os.ModeSticky))
	if err := dir.Prepare(); err == nil || !strings.Contains(err.Error(), "shared between users") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherUsersFolderIsRefused(t *testing.T) {
	dir := prepared(t, "home")
	listener, err := dir.Listen()
	must(t, err)
	defer listener.Close()
	if err := os.Chown(string(dir), os.Geteuid()+1, -1); err != nil {
		t.Skipf("there is no second user here: %v", err)
	}
	_, dialing := dir.Dial(t.Context())
	for _, err := range []error{dir.Prepare(), dialing} {
		if err == nil || !strings.Contains(err.Error(), "belongs to another user") {
			t.Errorf("got %v", err)
		}
	}
}

// A lock on a network folder is seen from every machine, but a socket and a FIFO only from their own.
func TestAKeeperOnAnotherMachineIsNamed(t *testing.T) {
	t.Parallel()
	dir := prepared(t, "home")
	lock, err := dir.LockKeeper()
	must(t, err)
	defer lock.Unlock()
	must(t, unix.Mkfifo(dir.Path(knockName), 0o600))
	must(t, os.WriteFile(dir.keeperLock(), []byte("\x00login-2"), 0o600))
	if err := dir.Launch("unused"); err == nil || !strings.Contains(err.Error(), `another machine ("login-2")`) || !strings.Contains(err.Error(), Variable) {
		t.Errorf("got %v", err)
	}
}

func TestAPathThatIsNotUTF8IsRefused(t *testing.T) {
	if err := Dir(t.TempDir() + "/caf\xe9").Prepare(); err == nil || !strings.Contains(err.Error(), `caf\xe9": its path is not valid UTF-8`) {
		t.Errorf("got %v", err)
	}
}
