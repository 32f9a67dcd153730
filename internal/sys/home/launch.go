package home

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// launchPatience bounds the wait for a new keeper's first daemon.
const launchPatience = 30 * time.Second

// knockPatience is how long a keeper may hold its lock and hear no knock, as it does while it starts.
const knockPatience = 3 * time.Second

// Launched is the byte that a detached keeper prints once its daemon listens.
// Anything else that it prints is the reason for a failure.
const Launched = 0

// Launch makes sure that a keeper runs; call it when Dial fails. Of many
// callers at once, one starts `binary serve --detached`, and all return once its
// daemon listens, or with the reason why it doesn't. If a keeper already runs, it is [Dir.Rouse].
func (d Dir) Launch(binary string) error {
	return d.inTurn(func() error {
		if d.KeeperRunning() {
			if err := d.rouse(binary); err != nil || d.KeeperRunning() {
				return err
			}
		}
		_ = d.SetFailure(nil)
		if err := d.launch(binary); err != nil {
			return fmt.Errorf("cannot start tend: %w", err)
		}
		return nil
	})
}

// Rouse asks a keeper to check on its daemon, and starts none if it has gone.
// That keeper may be restarting the daemon or on its way out, so a caller
// repeats Dial, Failure and Rouse, with short pauses, until its own deadline.
func (d Dir) Rouse(binary string) error {
	return d.inTurn(func() error {
		if !d.KeeperRunning() {
			return nil
		}
		return d.rouse(binary)
	})
}

// inTurn calls f while no other client launches or rouses a keeper.
func (d Dir) inTurn(f func() error) error {
	if err := d.Prepare(); err != nil {
		return err
	}
	turn, err := d.lock("launch", 2*launchPatience)
	if err != nil {
		return err
	}
	defer turn.Unlock()
	return f()
}

func (d Dir) rouse(binary string) error {
	if d.Failure() == nil {
		return d.reachKeeper()
	}
	return d.retry(binary)
}

// reachKeeper knocks until a keeper hears it, or lets go of the lock. One that does neither is on another machine.
func (d Dir) reachKeeper() error {
	for deadline := time.Now().Add(knockPatience); !d.knock() && d.KeeperRunning(); time.Sleep(10 * time.Millisecond) {
		if time.Now().Before(deadline) {
			continue
		}
		where := "another machine"
		if host := d.keeperHost(); host != "" {
			where += fmt.Sprintf(" (%q)", host)
		}
		return fmt.Errorf("the state folder %s is locked, but no tend on this machine answers; it seems to be in use on %s, "+
			"and can't be shared; set %s to a folder on this machine's own disk", d, where, Variable)
	}
	return nil
}

// retry gives another try to a keeper that couldn't start its daemon, and has
// stayed for the sake of its commands. The cause may have been put right.
func (d Dir) retry(binary string) error {
	if binary, err := locate(binary); err == nil {
		_ = d.SetBinary(binary)
	}
	_ = d.SetFailure(nil)
	if err := d.reachKeeper(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), launchPatience)
	defer cancel()
	for ; ctx.Err() == nil && d.KeeperRunning() && d.Failure() == nil; time.Sleep(10 * time.Millisecond) {
		if conn, err := d.Dial(ctx); err == nil {
			return conn.Close()
		}
	}
	return d.Failure()
}

func locate(binary string) (string, error) {
	binary, err := exec.LookPath(binary)
	if err != nil {
		return "", err
	}
	return filepath.Abs(binary)
}

func (d Dir) launch(binary string) error {
	binary, err := locate(binary)
	if err != nil {
		return err
	}
	said, output, err := os.Pipe()
	if err != nil {
		return err
	}
	// An outer tend would take a keeper that bears its marker for part of a tree.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TEND_RUN=") })
	err = startDetached(binary, []string{"serve", "--detached"}, append(env, Variable+"="+string(d)), output)
	_ = output.Close()
	if err != nil {
		_ = said.Close()
		return err
	}

	words := make(chan string, 1)
	go func() {
		defer said.Close()
		text, _ := bufio.NewReader(io.LimitReader(said, 8<<10)).ReadString(Launched)
		words <- strings.TrimPrefix(strings.Trim(text, "\x00\r\n"), "tend: ")
	}()
	select {
	case text := <-words:
		switch failure := d.Failure(); {
		case failure != nil:
			return failure
		case d.KeeperRunning():
			return nil
		case text != "":
			return errors.New(text)
		}
		return fmt.Errorf("%s ended without a word; see %s", binary, d.DaemonLog())
	case <-time.After(launchPatience):
		return fmt.Errorf("the daemon is not up after %s; see %s", launchPatience, d.DaemonLog())
	}
}
