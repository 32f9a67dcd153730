package remote

import (
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/tend/tend/api"
)

// Verb is the hidden verb of tend that calls [Serve].
const Verb = "bridge"

// maxHostLength bounds the text of a host, in bytes.
const maxHostLength = 8 << 10

// Host says how to reach another machine, or each pod that a selector picks.
type Host struct {
	text   string
	dir    string
	binary string
	way    way
}

// A way is one kind of host.
type way interface {
	// argv returns the command whose stdio reaches the [Verb] of binary on the far side.
	// With batch set, it asks nothing of the person.
	argv(binary string, batch bool) []string
	// explain says why that command ended as it did, or returns nil if it cannot tell.
	explain(status int, said string) error
}

// ParseHost reads a host in one of the forms of docs/remote.md.
func ParseHost(text string) (Host, error) {
	h := Host{text: strings.TrimSpace(text), binary: "tend"}
	if len(h.text) > maxHostLength {
		return Host{}, api.Errorf(api.Invalid, "cannot use host %.40q...: it is over the limit of 8 KiB", h.text)
	}
	if err := h.parse(); err != nil {
		return Host{}, api.Errorf(api.Invalid, "cannot use host %q: %v", h.text, err)
	}
	return h, nil
}

var errNoSuchForm = errors.New("write ssh://[USER@]HOST[:PORT][/DIR], docker://NAME, k8s://NAMESPACE/POD or exec:COMMAND")

func (h *Host) parse() error {
	if command, ok := strings.CutPrefix(h.text, "exec:"); ok {
		if command = strings.TrimSpace(command); command == "" {
			return errors.New("it has no command; write one such as 'exec:sudo -H -u builder'")
		}
		h.way = shellCommand(command)
		return nil
	}
	u, err := url.Parse(h.text)
	if err != nil || u.Hostname() == "" || u.Fragment != "" {
		return errNoSuchForm
	}
	if _, ok := u.User.Password(); ok {
		h.text = u.Redacted()
		return errors.New("it holds a password; leave that out, and ssh will ask for it")
	}
	switch u.Scheme {
	case "ssh":
		return h.parseSSH(u)
	case "docker":
		return h.parseDocker(u)
	case "k8s":
		return h.parsePod(u)
	default:
		return errNoSuchForm
	}
}

// readOptions stores each option of a URL's query in its target, and ?tend= in h.
// It reports whether each one was known, given once and not empty.
func (h *Host) readOptions(u *url.URL, targets map[string]*string) bool {
	query, err := url.ParseQuery(u.RawQuery)
	for name, values := range query {
		target := targets[name]
		if name == "tend" {
			target = &h.binary
		}
		if target == nil || len(values) > 1 || strings.TrimSpace(values[0]) == "" {
			return false
		}
		*target = values[0]
	}
	return err == nil
}

// setDir takes the directory from a URL's path. As in git's URLs, /~/dir is under the one where a login begins.
func (h *Host) setDir(path string) {
	if rest, ok := strings.CutPrefix(path+"/", "/~/"); ok {
		h.dir = strings.TrimSuffix(rest, "/")
	} else if path != "/" {
		h.dir = path
	}
}

func (h Host) String() string { return h.text }

func (h Host) argv(batch bool) []string { return h.way.argv(h.binary, batch) }

// checkWords refuses what a program would read as an option, or pass to a shell.
func checkWords(what string, words ...string) error {
	if slices.ContainsFunc(words, func(word string) bool {
		return strings.HasPrefix(word, "-") || strings.ContainsFunc(word, unsafeInName)
	}) {
		return fmt.Errorf(`%s may not begin with "-", or hold spaces or shell syntax`, what)
	}
	return nil
}

// option returns a program's option with its value, or nothing if that is empty.
func option(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}

// statusNotFound is a shell's exit status for a command that it cannot find.
const statusNotFound = 127

func errNoTend(said string) error {
	return fmt.Errorf("tend is not on its PATH (%s); install it there, or add ?tend=/path/to/tend to the host", said)
}

// shellCommand is a host of the form exec:COMMAND.
type shellCommand string

func (c shellCommand) argv(binary string, _ bool) []string {
	if runtime.GOOS == "windows" {
		return slices.Concat([]string{"cmd", "/c"}, strings.Fields(string(c)), []string{binary, Verb})
	}
	return []string{"/bin/sh", "-c", string(c) + " " + binary + " " + Verb}
}

func (shellCommand) explain(status int, said string) error {
	if status == statusNotFound {
		return fmt.Errorf("a command was not found (%s); tend must be on the far side's PATH", said)
	}
	return nil
}
