package home

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func prepared(t *testing.T, name string) Dir {
	dir := Dir(filepath.Join(t.TempDir(), name))
	must(t, dir.Prepare())
	return dir
}

func TestFind(t *testing.T) {
	user := t.TempDir()
	t.Chdir(user)
	for _, name := range []string{"HOME", "USERPROFILE"} {
		t.Setenv(name, user)
	}
	t.Setenv("XDG_STATE_HOME", "elsewhere")
	for value, want := range map[string]string{"": ".local/state/tend", "relative/": "relative"} {
		t.Setenv(Variable, value)
		if dir, err := Find(); err != nil || string(dir) != filepath.Join(user, want) {
			t.Errorf("%q: got %s, %v", value, dir, err)
		}
	}
}

func TestListenAndDial(t *testing.T) {
	for _, name := range []string{"short", strings.Repeat("long", 35)} {
		dir := prepared(t, name)
		if _, err := dir.Dial(t.Context()); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("with no daemon: %v", err)
		}
		for range 2 { // the second replaces what the first left
			listener, err := dir.Listen()
			must(t, err)
			peer := make(chan int)
			go func() {
				defer close(peer)
				if conn, err := listener.Accept(); err == nil {
					defer conn.Close()
					_, _ = conn.Read(make([]byte, 1))
					pid, _ := PeerPID(conn)
					peer <- pid
				}
			}()
			conn, err := dir.Dial(t.Context())
			must(t, err)
			_, err = conn.Write([]byte{0})
			if pid := <-peer; pid != os.Getpid() {
				t.Errorf("the peer is %d", pid)
			}
			<-peer
			must(t, errors.Join(err, conn.Close(), listener.Close()))
		}
	}
}

func TestKeeperLock(t *testing.T) {
	dir := prepared(t, "home")
	if dir.KeeperRunning() {
		t.Error("a keeper runs in a new folder")
	}
	lock, err := dir.LockKeeper()
	must(t, err)
	if _, err := dir.lock("keeper", 0); !errors.Is(err, ErrLocked) || !dir.KeeperRunning() {
		t.Errorf("a second lock: %v", err)
	}
	if lock.Unlock(); dir.KeeperRunning() {
		t.Error("the lock is still held")
	}
}

// The keeper that a caller saw may have gone since, and that caller may not be allowed to start one.
func TestRouseStartsNoKeeper(t *testing.T) {
	must(t, prepared(t, "home").Rouse("no-such-tend"))
}

func TestLaunchNamesAMissingProgram(t *testing.T) {
	if err := prepared(t, "home").Launch("no-such-tend"); err == nil || !strings.Contains(err.Error(), "no-such-tend") {
		t.Errorf("got %v", err)
	}
}
