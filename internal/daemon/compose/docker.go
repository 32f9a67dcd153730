package compose

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// Docker is one Compose project, as a run would reach it.
type Docker interface {
	// Services returns the project's name, and the services that the command starts.
	Services(ctx context.Context) (project string, services []string, err error)
	// Containers returns all of the project's, whether or not they run.
	Containers(ctx context.Context) ([]Container, error)
	// Memory returns the bytes of each running container, by name.
	Memory(ctx context.Context) (map[string]int64, error)
	// Answers reports whether something inside a container takes the connections to a published port.
	Answers(ctx context.Context, address string) bool
	// Stop stops the containers of some services, or with none of all.
	Stop(ctx context.Context, force bool, services []string) error
	// Remove stops and removes them, and with no services the project's networks too. Volumes stay.
	Remove(ctx context.Context, force bool, services []string) error
}

// Container is what Docker says of one.
type Container struct {
	ID, Name, Service string
	Running           bool
	// Unready says that it has a health check, which has not passed.
	Unready bool
	// Addresses are where its TCP ports are published, by port.
	Addresses map[int]string
}

// Dial returns the project of a command.
type Dial func(*registry.Run, Command) Docker

// CommandLine is the [Dial] that runs the command's own Compose, in the run's directory and environment.
func CommandLine(run *registry.Run, c Command) Docker { return commandLine{c, run.SideOutput} }

type commandLine struct {
	Command
	run func(ctx context.Context, command string) ([]byte, error)
}

func (c commandLine) compose(ctx context.Context, verb string, words ...string) ([]byte, error) {
	return c.run(ctx, strings.Join(append([]string{c.Prefix, verb}, words...), " "))
}

func (c commandLine) Services(ctx context.Context) (string, []string, error) {
	out, err := c.compose(ctx, "config --format json", c.Command.Services...)
	configs := decode[struct {
		Name     string
		Services map[string]struct{}
	}](out)
	if err != nil || len(configs) == 0 || len(configs[0].Services) == 0 {
		return "", nil, errors.Join(errors.New("it gave no list of services"), err)
	}
	services := slices.Sorted(maps.Keys(configs[0].Services))
	if c.NoDeps && slices.ContainsFunc(services, c.names) {
		services = slices.DeleteFunc(services, func(service string) bool { return !c.names(service) })
	}
	return configs[0].Name, services, nil
}

func (c commandLine) Containers(ctx context.Context) ([]Container, error) {
	out, err := c.compose(ctx, "ps --all --format json")
	if err != nil {
		return nil, err
	}
	var containers []Container
	for _, listed := range decode[struct {
		ID, Name, Service, State, Health, Labels string
		Publishers                               []struct {
			URL, Protocol string
			PublishedPort int
		}
	}](out) {
		if strings.Contains(listed.Labels, "com.docker.compose.oneoff=True") {
			continue // it is a "compose run", which ends with its own command
		}
		container := Container{ID: listed.ID, Name: listed.Name, Service: listed.Service, Addresses: map[int]string{},
			Running: slices.Contains([]string{"running", "restarting", "paused"}, listed.State), Unready: listed.Health != "" && listed.Health != "healthy"}
		for _, p := range listed.Publishers {
			if ip := net.ParseIP(p.URL); ip == nil || ip.IsUnspecified() {
				p.URL = "localhost"
			}
			if p.Protocol == "tcp" && p.PublishedPort != 0 {
				container.Addresses[p.PublishedPort] = net.JoinHostPort(p.URL, strconv.Itoa(p.PublishedPort))
			}
		}
		containers = append(containers, container)
	}
	return containers, nil
}

func (c commandLine) Memory(ctx context.Context) (map[string]int64, error) {
	out, err := c.compose(ctx, "stats --no-stream --format json")
	memory := map[string]int64{}
	for _, stats := range decode[struct{ Name, MemUsage string }](out) {
		used, _, _ := strings.Cut(stats.MemUsage, " /")
		memory[stats.Name], _ = api.ParseSize(used) // it is "--" for one that has just ended
	}
	return memory, err
}

// hangUpTime is how long Docker's proxy is given to find that nothing listens inside.
const hangUpTime = 200 * time.Millisecond

// Answers looks past Docker's proxy, which accepts every connection, and closes those that it can't pass on.
func (commandLine) Answers(ctx context.Context, address string) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(hangUpTime)) // if that fails, so does the read
	n, err := conn.Read(make([]byte, 1))
	return n > 0 || errors.Is(err, os.ErrDeadlineExceeded)
}

func (c commandLine) Stop(ctx context.Context, force bool, services []string) error {
	_, err := c.compose(ctx, withTimeout("stop", force), quoted(services)...)
	return err
}

func (c commandLine) Remove(ctx context.Context, force bool, services []string) (err error) {
	if len(services) == 0 {
		_, err = c.compose(ctx, withTimeout("down", force))
	} else if err = c.Stop(ctx, force, services); err == nil {
		_, err = c.compose(ctx, "rm --force", quoted(services)...)
	}
	return err
}

func withTimeout(verb string, force bool) string {
	if force {
		return verb + " --timeout 0"
	}
	return verb
}

func quoted(words []string) (shellWords []string) {
	for _, word := range words {
		shellWords = append(shellWords, api.ShellWord(word))
	}
	return shellWords
}

// decode returns the objects in Compose's output: one, a list, or one a line, as its
// version has it. Warnings may stand between them, since stderr is in the same log.
func decode[T any](out []byte) (all []T) {
	for len(out) > 0 {
		if out[0] == '{' || out[0] == '[' {
			var list []T
			var one T
			decoder := json.NewDecoder(bytes.NewReader(out))
			if out[0] == '[' && decoder.Decode(&list) == nil {
				all = append(all, list...)
			} else if out[0] == '{' && decoder.Decode(&one) == nil {
				all = append(all, one)
			}
			out = out[decoder.InputOffset():]
		}
		_, out, _ = bytes.Cut(out, []byte("\n"))
	}
	return all
}
