package remote

import (
	"errors"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"unicode"

	"github.com/tend/tend/api"
)

// Verb is the hidden verb of tend that calls [Serve].
const Verb = "bridge"

// Host says how to reach another machine.
type Host struct {
	text string

	// command is set for exec:, and the rest for ssh://.
	command string

	user, name, port string
	dir              string
	binary           string
}

// ParseHost reads "ssh://[USER@]HOST[:PORT][/DIR][?tend=PATH]" or "exec:COMMAND".
func ParseHost(text string) (Host, error) {
	h := Host{text: strings.TrimSpace(text), binary: "tend"}
	var err error
	if command, ok := strings.CutPrefix(h.text, "exec:"); ok {
		if h.command = strings.TrimSpace(command); h.command == "" {
			err = errors.New("it has no command; write one such as 'exec:docker exec -i box'")
		}
	} else {
		err = h.parseSSH()
	}
	if err != nil {
		return Host{}, api.Errorf(api.Invalid, "cannot use host %q: %v", h.String(), err)
	}
	return h, nil
}

func (h *Host) parseSSH() error {
	u, err := url.Parse(h.text)
	if err != nil || u.Scheme != "ssh" || u.Hostname() == "" || u.Fragment != "" {
		return errors.New("write ssh://[USER@]HOST[:PORT][/DIR] or exec:COMMAND")
	}
	if _, ok := u.User.Password(); ok {
		h.text = u.Redacted()
		return errors.New("it holds a password; leave that out, and ssh will ask for it")
	}
	h.user, h.name, h.port = u.User.Username(), u.Hostname(), u.Port()
	// ssh would read such a word as an option, or pass it to the shell of a ProxyCommand.
	for _, word := range []string{h.user, h.name} {
		if strings.HasPrefix(word, "-") || strings.ContainsFunc(word, unsafeInName) {
			return errors.New(`a user or host name may not begin with "-", or hold spaces or shell syntax`)
		}
	}
	if port, err := strconv.ParseUint(h.port, 10, 16); h.port != "" && (err != nil || port == 0) {
		return errors.New("a port is a number from 1 to 65535")
	}
	// As in git's URLs, /~/dir is under the home directory, where a login begins.
	if rest, ok := strings.CutPrefix(u.Path+"/", "/~/"); ok {
		h.dir = strings.TrimSuffix(rest, "/")
	} else if u.Path != "/" {
		h.dir = u.Path
	}
	query, err := url.ParseQuery(u.RawQuery)
	if binary := query.Get("tend"); binary != "" {
		h.binary = binary
		query.Del("tend")
	}
	if err != nil || len(query) > 0 {
		return errors.New("the only option is ?tend=PATH; others belong in ssh's config")
	}
	return nil
}

func unsafeInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-:%@+", r)
}

func (h Host) String() string { return h.text }

// argv returns the command whose stdio reaches the far side's [Verb].
// With batch set, ssh asks nothing of the person.
func (h Host) argv(batch bool) []string {
	if h.command != "" {
		if runtime.GOOS == "windows" {
			return append(append([]string{"cmd", "/c"}, strings.Fields(h.command)...), h.binary, Verb)
		}
		return []string{"/bin/sh", "-c", h.command + " " + h.binary + " " + Verb}
	}
	// A terminal or a RemoteCommand in the user's config would spoil the link.
	argv := []string{"ssh", "-T", "-o", "RemoteCommand=none"}
	if batch {
		argv = append(argv, "-o", "BatchMode=yes")
	}
	if h.user != "" {
		argv = append(argv, "-l", h.user)
	}
	if h.port != "" {
		argv = append(argv, "-p", h.port)
	}
	return append(argv, "--", h.name, shellPath(h.binary)+" "+Verb)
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
