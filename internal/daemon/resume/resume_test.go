package resume_test

import (
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/resume"
	"github.com/tend/tend/internal/daemon/service"
)

// simulate gives a test a way to shut tend down and start it again, which returns the new resumer.
func simulate(t *testing.T, test func(w *daemontest.World, powerCycle func() *resume.Resumer)) {
	var resumer *resume.Resumer
	daemontest.Simulate(t, func(w *daemontest.World) {
		test(w, func() *resume.Resumer {
			resumer.AtShutdown()
			w.Must(w.Registry.Shutdown(w.T.Context(), ""))
			w.Reboot()
			return resumer
		})
	}, func(w *daemontest.World) {
		w.Settings.Resume = true
		w.Assemble = append(w.Assemble, func(s *service.Service) { resumer = resume.New(s) })
	})
}

func server(req *api.StartRequest) { req.Ready.Pattern = "up" }

func TestResumeTakesServersAndWhatTheyDependOn(t *testing.T) {
	simulate(t, func(w *daemontest.World, powerCycle func() *resume.Resumer) {
		const terminated = 128 + 15
		person := w.Person()
		person.Start("cache")
		person.Start("web", server, func(req *api.StartRequest) { req.DependsOn = []string{"cache"} })
		person.Start("foreground", server, func(req *api.StartRequest) { req.Foreground = true })
		person.Start("task", func(req *api.StartRequest) { req.Ready.Exit = true })
		person.Start("never-ran", server, func(req *api.StartRequest) { req.DependsOn = []string{"task"} })
		w.Listen(person.Start("listener"), 3000)
		w.Exit(person.Start("killed-earlier", server), terminated)
		w.Pass(time.Minute)
		w.Exit(person.Start("reached-first", server), terminated)
		w.Exit(person.Start("crashed", server), 1)
		before := len(w.Spawned())

		res := daemontest.Do(person, powerCycle().Resume, api.ResumeRequest{})
		w.Pass(time.Second)
		var names []string
		for _, result := range res.Results {
			names = append(names, result.Process.Name)
		}
		w.Equal("the servers", names, []string{"cache", "web", "listener", "reached-first"})
		w.Equal("how many ran", len(w.Spawned())-before, 4)
		w.Equal("the notes", res.Notes, []string{`"task" is a job, and is not run again; it had not finished`, `"never-ran" is left, since it had yet to run; start it again`})
	})
}

func TestTheSettingLeavesWhatWasToEndWithAnAgent(t *testing.T) {
	simulate(t, func(w *daemontest.World, powerCycle func() *resume.Resumer) {
		kept, leased := w.Person().Start("kept", server), w.Agent("codex").Start("leased", server)
		powerCycle().AtStart()
		w.Equal("their states", []api.State{w.Now(kept).State, w.Now(leased).State}, []api.State{api.Running, api.Stopped})
	})
}

func TestAServerIsKnownByAPortThatItOpenedInSilence(t *testing.T) {
	simulate(t, func(w *daemontest.World, powerCycle func() *resume.Resumer) {
		person := w.Person()
		silent := person.Start("silent")
		w.Pass(time.Second)
		hangUp := w.Listen(silent, 3000)
		w.Pass(time.Minute)
		hangUp() // so that the shutdown learns nothing, as in a power cut
		res := daemontest.Do(person, powerCycle().Resume, api.ResumeRequest{DryRun: true})
		w.Equal("how many servers", len(res.Results), 1)
	})
}

func TestAServerThatEndsAtOnceHasNotComeBack(t *testing.T) {
	simulate(t, func(w *daemontest.World, powerCycle func() *resume.Resumer) {
		person := w.Person()
		web := person.Start("web", func(req *api.StartRequest) { req.Port = "3000" })
		resumer := powerCycle()
		result := daemontest.Meanwhile(func() api.ResumeResult {
			return daemontest.Do(person, resumer.Resume, api.ResumeRequest{Wait: api.Duration(time.Minute)})
		})
		w.Pass(50 * time.Millisecond)
		w.Exit(web, 1)
		w.Equal("its outcome", result().Results[0].Outcome, api.StartFailed)
	})
}
