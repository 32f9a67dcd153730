// Package doctor checks an installation, and finds out by trying which of
// tend's guarantees hold on a machine.
package doctor

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/tend/tend/internal/daemon/project"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/front/setup"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/version"
)

// Status is the outcome of a check.
type Status string

// The outcomes. A warning is something that tend can work without.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

func checkf(name string, status Status, format string, args ...any) Check {
	return Check{name, status, fmt.Sprintf(format, args...)}
}

// Installation checks this machine's files, as seen from a directory and its workspace.
func Installation(binary, dir, workspace string) []Check {
	checks := []Check{checkBinary(binary), checkHome()}
	checks = append(checks, checkHosts(binary, workspace)...)
	if path, err := project.Find(dir, workspace); err == nil {
		checks = append(checks, checkProject(path))
	}
	return checks
}

func checkBinary(binary string) Check {
	about := fmt.Sprintf("%s, version %s, %s/%s", binary, version.String(), runtime.GOOS, runtime.GOARCH)
	switch path, same, err := setup.Resolves("tend", binary); {
	case err != nil:
		return checkf("binary", Warn, "%s; it is not on PATH, where Go programs and --host look for it", about)
	case !same:
		return checkf("binary", Warn, "%s; PATH finds another, %s", about, path)
	default:
		return checkf("binary", OK, "%s", about)
	}
}

func checkHome() Check {
	dir, err := home.Find()
	if err == nil {
		err = dir.Prepare()
	}
	if err == nil {
		_, err = config.Load(dir.Config())
	}
	if err != nil {
		return checkf("state", Fail, "%v", err)
	}
	return checkf("state", OK, "%s", dir)
}

func checkHosts(binary, workspace string) []Check {
	var checks []Check
	for _, host := range setup.Hosts() {
		for _, scope := range []setup.Scope{setup.User, setup.Project} {
			file, command, err := host.Command(scope, workspace)
			if err != nil && file != "" {
				checks = append(checks, checkf(host.Name, Warn, "%v", err))
			}
			if len(command) == 0 {
				continue
			}
			remedy := fmt.Sprintf("run tend setup %s --scope %s", host.Name, scope)
			switch path, same, err := setup.Resolves(command[0], binary); {
			case err != nil:
				checks = append(checks, checkf(host.Name, Fail, "%s runs %s, which is not there; %s", file, command[0], remedy))
			case !same:
				checks = append(checks, checkf(host.Name, Warn, "%s runs another program, %s; %s", file, path, remedy))
			default:
				checks = append(checks, checkf(host.Name, OK, "%s runs this tend", file))
			}
			if host.CanAdopt(command) && !setup.Adopts(command) {
				const unseen = "%s has no --adopt, so what %s's own shell leaves running is neither listed nor stopped; %s --adopt"
				checks = append(checks, checkf("adoption", Warn, unseen, file, host.Title, remedy))
			}
		}
	}
	if len(checks) == 0 {
		return []Check{checkf("hosts", Warn, "no agent host is set up; run tend setup with one of %s", strings.Join(setup.Names(), ", "))}
	}
	return checks
}

func checkProject(path string) Check {
	p, err := project.Load(path)
	var plan *project.Plan
	if err == nil {
		plan, err = p.Plan(project.Options{Lookup: os.LookupEnv})
	}
	if err == nil {
		_, err = plan.Specs(plan.Port)
	}
	if err == nil && len(plan.Warnings) > 0 {
		err = errors.New(strings.Join(plan.Warnings, "; "))
	}
	if err != nil {
		return checkf("project", Warn, "%v", err)
	}
	return checkf("project", OK, "%s declares %s", path, strings.Join(p.Names(), ", "))
}
