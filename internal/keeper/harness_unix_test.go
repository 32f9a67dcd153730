//go:build unix

package keeper

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/tend/tend/internal/testenv"
)

// tempFolder is short enough for a socket, and open to a second user.
const tempFolder = "/tmp"

// The shell can play every command here.
var commandRoles map[string]func() error

// dial goes around Dir.Dial, which refuses the second user's folder.
func (r *rig) dial() (net.Conn, error) { return net.Dial("unix", r.home.Path("api.sock")) }

func (*rig) dismiss(keeper *os.Process) {
	_ = keeper.Signal(syscall.SIGTERM)
	_ = keeper.Signal(syscall.SIGINT) // a second request doesn't wait for the daemon
}

func portable(r *rig) { r.env = append(r.env, ForcePortable+"=1") }

// unprivileged runs the keeper as nobody, if the tests run as root.
func unprivileged(r *rig) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return
	}
	if err := os.Chown(string(r.home), nobody, nobody); err != nil {
		r.t.Skipf("there is no second user here: %v", err)
	}
	r.attr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	r.program = r.copyProgram(r.program, "keeper.test")
}

func (r *rig) copyProgram(from, name string) string {
	path := r.home.Path(name)
	// Not by this process: a child forked meanwhile would hold the copy open for writing.
	must(r.t, exec.Command("cp", from, path).Run())
	must(r.t, os.Chmod(path, 0o755))
	return path
}

func need(t testing.TB, program string) string { return testenv.Need(t, program) }

// openWitness returns a FIFO for a tree to inherit, and a function that
// reports whether any process still holds it, whatever its pid is by now.
func openWitness(r *rig) (path string, held func() bool) {
	path = r.home.Path(fmt.Sprint("witness", r.runs.Add(1)))
	must(r.t, syscall.Mkfifo(path, 0o600))
	must(r.t, os.Chmod(path, 0o666))
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(r.t, err)
	r.t.Cleanup(func() { _ = syscall.Close(fd) })
	return path, func() bool {
		_, err := syscall.Read(fd, make([]byte, 1))
		return err != nil
	}
}
