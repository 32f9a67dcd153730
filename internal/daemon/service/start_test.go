package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func TestBadStartsStartNothing(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		w.Person().Start("web")
		for want, spec := range map[string]api.Spec{
			"there is no command":                  {Command: " "},
			"does not exist":                       {Command: "x", Cwd: "missing"},
			"lookaround":                           {Command: "x", Ready: api.Readiness{Pattern: "(?=a)"}},
			"limits.name":                          {Command: "x", Name: strings.Repeat("n", 129)},
			"limits.command":                       {Command: strings.Repeat("x", 100<<10+1)},
			"NUL":                                  {Command: "x\x00y"},
			"never, on-failure or always":          {Command: "x", Restart: "sometimes"},
			"1 to 65535":                           {Command: "x", Ready: api.Readiness{Port: new(70000)}},
			"not an HTTP address":                  {Command: "x", Ready: api.Readiness{URL: "localhost:3000"}},
			`variable "A=B"`:                       {Command: "x", Env: map[string]string{"A=B": ""}},
			"has not been started":                 {Command: "x", DependsOn: []string{"db"}},
			`"web" is already running (pid 107374`: {Command: "x", Name: "web"},
		} {
			_, err := w.Start(w.T.Context(), w.Person().Caller, api.StartRequest{Spec: spec})
			w.Contains("error", fmt.Sprint(err), want)
		}
		w.Equal("spawns", len(w.Spawned()), 1)
	})
}
