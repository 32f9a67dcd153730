package remote

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// sshLogin is a host of the form ssh://[USER@]HOST[:PORT][/DIR].
type sshLogin struct{ user, name, port string }

func (h *Host) parseSSH(u *url.URL) error {
	login := sshLogin{u.User.Username(), u.Hostname(), u.Port()}
	// ssh may pass them to the shell of a ProxyCommand.
	if err := checkWords("a user or host name", login.user, login.name); err != nil {
		return err
	}
	if port, err := strconv.ParseUint(login.port, 10, 16); login.port != "" && (err != nil || port == 0) {
		return errors.New("a port is a number from 1 to 65535")
	}
	if !h.readOptions(u, nil) {
		return errors.New("the only option is ?tend=PATH; others belong in ssh's config")
	}
	h.setDir(u.Path)
	h.way = login
	return nil
}

func (s sshLogin) argv(binary string, batch bool) []string {
	// A terminal or a RemoteCommand in the user's config would spoil the link.
	argv := []string{"ssh", "-T", "-o", "RemoteCommand=none"}
	if batch {
		argv = append(argv, "-o", "BatchMode=yes")
	}
	return slices.Concat(argv, option("-l", s.user), option("-p", s.port), []string{"--", s.name, shellPath(binary) + " " + Verb})
}

func (sshLogin) explain(status int, said string) error {
	const sshFailed = 255
	switch status {
	case sshFailed:
		return fmt.Errorf("ssh failed: %s", said)
	case statusNotFound:
		return errNoTend(said)
	default:
		return nil
	}
}

func unsafeInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-:%@+", r)
}

// shellPath quotes a path for the far side's login shell, which still expands a leading "~/".
func shellPath(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return "~/" + shellPath(rest)
	}
	if !strings.ContainsFunc(path, func(r rune) bool { return r != '/' && unsafeInName(r) }) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
