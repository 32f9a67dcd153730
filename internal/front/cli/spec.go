package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/dotenv"
)

// specFlags are the flags that start and run share.
type specFlags struct {
	app      *app
	request  api.StartRequest
	env      []string
	envFiles []string
	health   api.HealthCheck
}

func (a *app) specFlags(cmd *cobra.Command) *specFlags {
	s := &specFlags{app: a}
	r, flags := &s.request, cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&r.Name, "name", "n", "", "call it `NAME`, unique among the workspace's live processes (default: its id)")
	flags.StringVar(&r.Cwd, "cwd", "", "run in `DIR`")
	flags.StringArrayVarP(&s.env, "env", "e", nil, "add `KEY=VALUE` to the environment; may be repeated")
	flags.StringArrayVar(&s.envFiles, "env-file", nil, "add the variables of a .env `FILE`; -e wins")
	flags.BoolVar(&r.ProjectEnv, "project-env", false, "add the project's whole environment, as tend env prints it")
	flags.Var(parsed(&r.Port, portOrAuto), "port", "set `PORT`; auto picks a free one, which stays the same for this name and worktree")
	flags.BoolVar(&r.Proxy, "proxy", false, "give it a URL that never changes, such as http://web.shop.localhost:12345")
	flags.BoolVarP(&r.Terminal, "terminal", "t", false, "run on a pseudo-terminal, which tend attach can join")
	flags.BoolVar(&r.Reuse, "reuse", false, "take a live process with the same command and directory, if there is one")
	flags.StringVar(&a.owner, "owner", "", "record `OWNER` as who started it, for tend stop --owner")
	flags.StringVar(&r.Capability, "capability", "", "record which `CAPABILITY` of the owner it serves")
	flags.StringVar(&r.Description, "description", "", "say what it is for, in `TEXT`")
	flags.StringVar(&r.Ready.Pattern, "ready-pattern", "", "ready once a line of output matches `RE`")
	flags.Var(optional(&r.Ready.Port, wholeNumber(math.MaxUint16)), "ready-port", "ready once it listens on `PORT`; 0 means any")
	flags.StringVar(&r.Ready.URL, "ready-url", "", "ready once `URL` answers with a status below 500")
	flags.StringArrayVar(&r.Watch, "watch", nil, "restart it, or run it again, when a file that matches `GLOB` changes; may be repeated")
	flags.StringVar(&r.Build, "build", "", "run `COMMAND` first; on a change, the old run goes on until that has passed")
	flags.StringVar(&r.CycleStart, "cycle-start", "", "a watcher begins a rebuild with a line that matches `RE`")
	flags.StringVar(&r.CyclePass, "cycle-pass", "", "and ends one that passed with a line that matches `RE`")
	flags.StringVar(&r.CycleFail, "cycle-fail", "", "or one that failed with a line that matches `RE`")
	flags.StringVar(&r.Ready.Command, "ready-command", "", "ready once `COMMAND` exits with 0")
	flags.StringVar(&s.health.Command, "health-command", "", "healthy while `COMMAND` exits with 0")
	flags.StringVar(&s.health.URL, "health-url", "", "healthy while `URL` answers with a status below 500")
	flags.Var(parsed(&s.health.Port, wholeNumber(math.MaxUint16)), "health-port", "healthy while `PORT` takes connections")
	flags.Var(durationFlag(&s.health.Interval), "health-interval", "check its health every `DURATION` (default 10s)")
	flags.Var(durationFlag(&s.health.Timeout), "health-timeout", "give each health check `DURATION` (default 5s)")
	flags.Var(parsed(&s.health.Failures, wholeNumber(math.MaxInt32)), "health-failures", "unhealthy after `N` failed checks in a row (default 3)")
	flags.StringSliceVar(&r.DependsOn, "depends-on", nil, "wait until the process `NAME` is ready; may be repeated")
	choiceFlag(cmd, &r.Restart, "restart", "restart by `POLICY`: never, on-failure or always",
		string(api.RestartNever), string(api.RestartOnFailure), string(api.RestartAlways))
	flags.Var(durationFlag(&r.Timeout), "timeout", "stop it after `DURATION`")
	flags.Var(parsed(&r.MemoryLimit, api.ParseSize), "memory-limit", "stop it if its tree's memory passes `SIZE`")
	flags.Var(parsed(&r.LogLimit, api.ParseSize), "log-limit", "keep `SIZE` of its output: the start and the newest")
	flags.StringVar(&r.Queue, "queue", "", "take turns with the other jobs of `QUEUE`, in every workspace")
	flags.Var(parsed(&r.Reserve, api.ParseSize), "reserve", "declare that it needs `SIZE` of the memory budget")
	flags.StringVar(&r.StopSignal, "stop-signal", "", "ask it to stop with `SIGNAL` in place of TERM")
	flags.Var(optional(&r.StopGrace, api.ParseDuration), "stop-grace", "give it `DURATION` to stop before KILL")
	flags.StringVar(&r.StopCommand, "stop-command", "", "run `COMMAND` to stop it, before any signal")
	choiceFlag(cmd, &r.StopMode, "stop-mode", "send the stop signal by `MODE`: to the whole tree, or first to the main process alone",
		string(api.StopTree), string(api.StopMain))
	_ = cmd.MarkFlagDirname("cwd")
	cmd.Args = s.takeCommand
	return s
}

// takeCommand reads "[NAME] [-- COMMAND]".
func (s *specFlags) takeCommand(cmd *cobra.Command, args []string) error {
	r := &s.request
	before, command := args, []string(nil)
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		before, command = args[:dash], args[dash:]
		if strings.TrimSpace(strings.Join(command, "")) == "" {
			return errors.New("there is no command after --")
		}
	}
	switch {
	case len(before) > 1, len(before) == 1 && (r.Name != "" || command == nil && strings.Contains(before[0], " ")):
		return fmt.Errorf("put -- before the command, as in: %s -- %s", cmd.CommandPath(), strings.Join(before, " "))
	case len(before) == 1:
		r.Name = before[0]
	}
	switch {
	case command == nil && r.Name == "":
		return errors.New("give a command after --, or the name of a process that a project file declares")
	case len(command) == 1:
		r.Command = command[0]
	default:
		r.Args = command
	}
	// JSON would put U+FFFD for such bytes, and another command would run than was asked for.
	for _, word := range append(append([]string{r.Cwd}, command...), s.env...) {
		if !utf8.ValidString(word) {
			return fmt.Errorf("%q is not UTF-8; write such bytes with the shell's printf", word)
		}
	}
	return nil
}

// build returns the request, with its environment read.
func (s *specFlags) build() (api.StartRequest, error) {
	env := map[string]string{}
	lookup := func(key string) (string, bool) {
		if value, ok := env[key]; ok {
			return value, true
		}
		return os.LookupEnv(key)
	}
	for _, path := range s.envFiles {
		file, err := dotenv.Read(path, lookup)
		if err != nil {
			return api.StartRequest{}, fmt.Errorf("cannot use --env-file: %w", err)
		}
		s.app.notes(file.Warnings)
		maps.Copy(env, file.Map())
	}
	for _, entry := range s.env {
		key, value, ok := strings.Cut(entry, "=")
		if !ok || key == "" {
			return api.StartRequest{}, misusef("-e %q is not of the form KEY=VALUE", entry)
		}
		env[key] = value
	}
	request := s.request
	request.Env = env
	if s.health != (api.HealthCheck{}) {
		request.Health = &s.health
	}
	return request, nil
}
