package remote

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// container is a host of the form docker://[USER@]NAME[/DIR].
type container struct{ user, name, context string }

func (h *Host) parseDocker(u *url.URL) error {
	c := container{user: u.User.Username(), name: u.Host}
	if u.Host != u.Hostname() {
		return errors.New("a container has a name and no port; choose an engine with ?context=NAME or DOCKER_HOST")
	}
	if !h.readOptions(u, map[string]*string{"context": &c.context}) {
		return errors.New("the options are ?context=NAME and ?tend=PATH, each once and with a value")
	}
	if err := checkWords("a user, container or context name", c.user, c.name, c.context); err != nil {
		return err
	}
	h.setDir(u.Path)
	h.way = c
	return nil
}

func (c container) argv(binary string, _ bool) []string {
	return slices.Concat([]string{"docker"}, option("--context", c.context), []string{"exec", "-i"}, option("-u", c.user), []string{c.name, binary, Verb})
}

func (container) explain(status int, said string) error { return explainExec("docker", status, said) }

// explainExec explains the end of "docker exec" or "kubectl exec". Their own failures
// have no status of their own, and a missing program has several, so the words decide.
func explainExec(program string, status int, said string) error {
	switch {
	case status == statusNotFound, strings.Contains(said, "executable file not found"):
		return errNoTend(said)
	case status > 0:
		return fmt.Errorf("%s failed: %s", program, said)
	default:
		return nil
	}
}
