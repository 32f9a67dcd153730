package project_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/project"
	"github.com/tend/tend/internal/daemon/service"
)

func TestOnlyLiveAndRecentServersKeepTheirPorts(t *testing.T) {
	var projects *project.Manager
	daemontest.Simulate(t, func(w *daemontest.World) {
		person := w.Person()
		start := func(name string) api.Process {
			w.Pass(time.Second)
			spec := api.Spec{Name: name, Command: "serve " + name, Port: api.PortAuto}
			return daemontest.Do(person, projects.Start, api.StartRequest{Spec: spec}).Process
		}
		start("live")
		early := start("early")
		for i := range 60 {
			w.Exit(start(fmt.Sprint("s", i)), 0)
			if i == 30 {
				w.Exit(early, 0)
			}
		}
		w.Reboot()
		start("last")

		env := daemontest.Do(person, projects.Environment, api.ProjectRequest{}).Env
		var given []string
		for _, name := range []string{"LIVE", "EARLY", "S0", "S10", "S11", "S59", "LAST"} {
			if env["TEND_PORT_"+name] != "" {
				given = append(given, name)
			}
		}
		w.Equal("the ports", fmt.Sprint(len(env), ": ", strings.Join(given, " ")), "52: LIVE EARLY S11 S59 LAST")
	}, func(w *daemontest.World) {
		w.Assemble = append(w.Assemble, func(s *service.Service) {
			var err error
			projects, err = project.New(s)
			w.Must(err)
		})
	})
}
