//go:build unix

package cli_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tend/tend/internal/testenv"
)

// sshCommands give a script another machine: a real sshd on loopback, whose logins
// have $WORK/far as their home, $FAR_HOME as their TEND_HOME, and WHERE=far.
//
//	sshd [CONFIG...]   start it, and set $BOX to its ssh:// address
//	network down|up    cut every connection and refuse new ones, or allow them again
//	logins N|reset     so many connections must have been made since the last of these
func sshCommands() map[string]scriptCommand {
	var servers sync.Map // by script
	of := func(ts *testscript.TestScript) *sshServer {
		server, _ := servers.Load(ts)
		return server.(*sshServer)
	}
	return map[string]scriptCommand{
		"sshd": func(ts *testscript.TestScript, _ bool, args []string) { servers.Store(ts, startSSH(ts, args)) },
		"network": func(ts *testscript.TestScript, _ bool, args []string) {
			of(ts).setDown(args[0] == "down")
		},
		"logins": func(ts *testscript.TestScript, _ bool, args []string) {
			if got := fmt.Sprint(of(ts).takeLogins()); got != args[0] && args[0] != "reset" {
				ts.Fatalf("%s logins, want %s", got, args[0])
			}
		},
	}
}

// sshServer passes each connection to an sshd in inetd mode, and so can cut it.
type sshServer struct {
	sshd, config string

	mu     sync.Mutex
	down   bool
	conns  []net.Conn
	logins int
}

func startSSH(ts *testscript.TestScript, extraConfig []string) *sshServer {
	t := ts.Value(testKey{}).(testing.TB)
	sshd, ssh := testenv.Need(t, "sshd"), testenv.Need(t, "ssh")
	if uids, _ := os.ReadFile("/proc/self/uid_map"); strings.HasSuffix(string(uids), " 1\n") && os.Getuid() == 0 {
		testenv.Skip(t, "sshd cannot drop privileges in a user namespace that has only root; run the tests as root")
	}
	if os.Getuid() == 0 {
		ts.Check(os.MkdirAll("/run/sshd", 0o755)) // its service would have made this
	}
	me, err := user.Current()
	ts.Check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)

	dir, far, farHome := ts.MkAbs(".ssh"), ts.MkAbs("far"), testenv.Home(t)
	ts.Check(os.MkdirAll(dir, 0o700))
	ts.Check(os.MkdirAll(far, 0o700))
	write := func(name string, mode os.FileMode, lines ...string) string {
		path := filepath.Join(dir, name)
		ts.Check(os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), mode))
		return path
	}
	for _, key := range []string{"host", "user"} {
		ts.Check(ts.Exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)))
	}
	s := &sshServer{sshd: sshd, config: write("sshd_config", 0o600, append(extraConfig,
		"HostKey "+dir+"/host", "AuthorizedKeysFile "+dir+"/user.pub", "StrictModes no", "PermitUserRC no",
		"UsePAM no", "PasswordAuthentication no", "KbdInteractiveAuthentication no",
		fmt.Sprintf("SetEnv WHERE=far HOME=%s TEND_HOME=%s PATH=%s", far, farHome, ts.Getenv("PATH")))...)}
	config := write("config", 0o600,
		"Host box", "HostName 127.0.0.1", "HostKeyAlias box", "IdentityFile "+dir+"/user", "IdentitiesOnly yes",
		"KexAlgorithms curve25519-sha256", "RequestTTY force",
		"UserKnownHostsFile "+write("known_hosts", 0o600, "box "+ts.ReadFile(dir+"/host.pub")))
	// ssh finds its config by the password file, not by $HOME.
	write("ssh", 0o700, "#!/bin/sh", fmt.Sprintf(`exec %s -F %s "$@"`, ssh, config))
	ts.Setenv("PATH", dir+":"+ts.Getenv("PATH"))
	ts.Setenv("FAR_HOME", farHome)
	ts.Setenv("BOX", fmt.Sprintf("ssh://%s@box:%d", me.Username, listener.Addr().(*net.TCPAddr).Port))

	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	ts.Defer(func() {
		listener.Close()
		s.setDown(true)
	})
	return s
}

func (s *sshServer) serve(conn net.Conn) {
	defer conn.Close()
	s.mu.Lock()
	down := s.down
	s.conns = append(s.conns, conn)
	s.logins++
	s.mu.Unlock()
	if down {
		return
	}
	cmd := exec.Command(s.sshd, "-i", "-e", "-f", s.config)
	// Wrapped, so that sshd gets pipes and not the socket, which we could then not cut.
	cmd.Stdout = struct{ io.Writer }{conn}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(stdin, conn)
		stdin.Close()
	}()
	_ = cmd.Run() // a failure shows as ssh's
}

func (s *sshServer) setDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down = down; down {
		for _, conn := range s.conns {
			conn.Close()
		}
	}
}

func (s *sshServer) takeLogins() (logins int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	logins, s.logins = s.logins, 0
	return logins
}
