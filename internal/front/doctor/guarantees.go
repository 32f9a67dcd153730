package doctor

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/version"
)

const (
	startWait  = api.Duration(30 * time.Second)
	promptWait = api.Duration(5 * time.Second)
)

// Workspace returns a new workspace for [Guarantees], which prunes it.
func Workspace() string { return "tend-doctor-" + rand.Text() }

// Guarantees runs binary as a [Probe] under c's daemon, and reports what tend could see and do.
func Guarantees(ctx context.Context, c *tend.Client, binary string) []Check {
	status, err := c.Status(ctx)
	if err != nil {
		return []Check{checkf("daemon", Fail, "%v", err)}
	}
	checks := append([]Check{checkDaemon(status)}, checkWorktrees(ctx, c)...)
	defer c.Prune(ctx, api.PruneRequest{}) //nolint:errcheck // what is left is pruned with age
	found, err := try(ctx, c, binary)
	if err != nil {
		_, _ = c.Stop(ctx, api.StopRequest{All: true, Force: true}) // the probe has a timeout too
		found = append(found, checkf("commands", Fail, "%v", err))
	}
	return append(checks, found...)
}

func checkDaemon(status api.Status) Check {
	if status.Version != version.String() {
		return checkf("daemon", Warn, "pid %d is version %s, and this tend is %s; upgrade the older one", status.DaemonPID, status.Version, version.String())
	}
	return checkf("daemon", OK, "pid %d, under a keeper of version %s (pid %d)", status.DaemonPID, status.KeeperVersion, status.KeeperPID)
}

func either(name string, holds bool, yes, no string) Check {
	if holds {
		return Check{name, OK, yes}
	}
	return Check{name, Warn, no}
}

func try(ctx context.Context, c *tend.Client, binary string) ([]Check, error) {
	request := api.StartRequest{Wait: startWait, Spec: api.Spec{
		Name: "probe", Args: []string{binary, "doctor", "--" + ProbeFlag, stageRoot},
		Terminal: true, Ready: api.Readiness{Pattern: "^hidden: "}, Timeout: api.Duration(probeLife),
	}}
	result, err := c.Start(ctx, request)
	terminal := checkf("terminals", OK, "a command can run on a terminal")
	if problem := startProblem(result, err); problem != nil {
		_, _ = c.Stop(ctx, api.StopRequest{All: true, Force: true}) // if it is still there, the start below says so
		terminal, request.Terminal = checkf("terminals", Warn, "%v", problem), false
		result, err = c.Start(ctx, request)
	}
	if err := startProblem(result, err); err != nil {
		return nil, err
	}
	var pid, port int
	for line := range strings.Lines(result.Output.Text + "\n") {
		_, _ = fmt.Sscanf(line, hiddenSay, &pid, &port) // one line matches
	}
	if _, err := c.Wait(ctx, api.WaitRequest{Names: []string{request.Name}, Until: api.WokeInput, Wait: promptWait}); err != nil {
		return nil, err
	}
	detail, err := c.Show(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	found := slices.ContainsFunc(detail.Tree, func(m api.Member) bool { return m.PID == pid })
	checks := []Check{
		terminal,
		either("prompts", detail.WaitingForInput == api.IsWaiting, "a program that waits for input is noticed",
			"the system does not say when a program waits for input; tend can only guess, and says \"maybe\""),
		either("memory", detail.Usage != nil && detail.Usage.MemoryBytes > 0, "a tree's memory can be read and limited",
			"a tree's memory cannot be read, so memory limits do not hold"),
	}
	if found {
		checks = append(checks, either("ports", slices.Contains(detail.Ports, port), "a tree's listening ports are found",
			"a listening port was not found; use a pattern or URL for readiness"))
	}
	stop, err := c.Stop(ctx, api.StopRequest{Names: []string{request.Name}})
	if err != nil {
		return checks, err
	}
	if len(stop.Stopped) != 1 || !stop.Stopped[0].Gone {
		return append(checks, checkf("stops", Fail, "the probe outlived a stop; it ends by itself within %v", probeLife)), nil
	}
	return append(checks, either("stops", found, "a descendant that left its parent, session and environment was found and ended",
		"a descendant that leaves its parent, session and environment all at once escapes a stop here")), nil
}

func startProblem(result api.Result, err error) error {
	if err != nil || result.Process.Ready && result.Output != nil {
		return err
	}
	problem := fmt.Sprintf("a trial process did not come up: it is %s", result.Process.State)
	if result.Process.Exit != nil {
		problem += fmt.Sprintf(" (%s)", result.Process.Exit)
	}
	if result.Output != nil {
		problem += ": " + strings.TrimSpace(result.Output.Text)
	}
	return fmt.Errorf("%s", problem)
}
