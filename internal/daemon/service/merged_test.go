package service_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/sys/logfile"
)

// readMerged returns a merged read as a front would lay it out.
func readMerged(w *daemontest.World, c *daemontest.Client, req api.ReadMergedRequest) (text string) {
	res := daemontest.Do(c, service.Merged{Service: w.Service}.Read, req)
	for _, line := range res.Lines {
		text += line.Name + " | " + line.Text + "\n"
	}
	for _, report := range res.Reports {
		if report.Output != nil {
			text += "--- output of " + report.Process.Name + " ---\n" + report.Output.Text
		}
	}
	return text
}

// printTimed is [daemontest.World.Print] with the times that a keeper keeps.
func printTimed(w *daemontest.World, p api.Process, text string) {
	log, err := logfile.Append(p.LogPath, 1<<20)
	w.Must(err)
	log.Write(logfile.Stdout, []byte(text))
	log.Close()
	w.Print(p, "")
}

func TestAMergedReadGoesByTimeAndConsumes(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("agent")
		a, b := agent.Start("a"), agent.Start("b")
		for i, p := range []api.Process{b, a, b, a} {
			w.Pass(time.Minute)
			printTimed(w, p, fmt.Sprintln(i))
		}
		w.Equal("the last 90 s", readMerged(w, agent, api.ReadMergedRequest{Since: api.Seconds(90)}), "b | 2\na | 3\n")
		w.Equal("what is unread", readMerged(w, agent, api.ReadMergedRequest{}), "b | 0\na | 1\nb | 2\na | 3\n")
		w.Equal("a search", readMerged(w, agent, api.ReadMergedRequest{FromStart: true, Filter: "[01]"}), "b | 0\na | 1\n")

		waiting := daemontest.Meanwhile(func() string { return readMerged(w, agent, api.ReadMergedRequest{Wait: api.Seconds(45)}) })
		printTimed(w, b, "name? ")
		w.Equal("what a wait finds", waiting(), "b | name? \n")
		w.Equal("after that", readMerged(w, agent, api.ReadMergedRequest{}), "")

		w.Pass(time.Minute)
		printTimed(w, b, "ada\n")
		w.Equal("a line that began earlier", readMerged(w, agent, api.ReadMergedRequest{Since: api.Seconds(1)}), "b | name? ada\n")
	})
}

func TestANoisyProcessTakesWhatTheOthersLeaveOfTheBudget(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("agent")
		var noise strings.Builder
		for i := range 5000 {
			if fmt.Fprintf(&noise, "GET /items/%d took %d ms\n", i, i%97); i == 2500 {
				noise.WriteString("error: the disk is full\n")
			}
		}
		w.Print(agent.Start("noisy"), noise.String())
		w.Print(agent.Start("quiet"), "one line\n")
		for _, budget := range []int{1, 50, 300, 2000} {
			if got := readMerged(w, agent, api.ReadMergedRequest{FromStart: true, MaxBytes: budget}); len(got) > budget {
				t.Errorf("%d bytes under a budget of %d", len(got), budget)
			}
		}
		got := readMerged(w, agent, api.ReadMergedRequest{MaxBytes: 2000})
		w.Contains("the quiet one", got, "quiet | one line\n--- output of noisy ---\n")
		w.Contains("the noisy one", got, "error: the disk is full")
		w.Equal("after that", readMerged(w, agent, api.ReadMergedRequest{}), "")
	})
}

func TestWhatDoesNotFitStaysUnread(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("agent")
		for i := range 30 {
			w.Print(agent.Start(fmt.Sprint("p", i)), strings.Repeat("word ", 30)+"\n")
		}
		var all string
		for range 10 {
			all += readMerged(w, agent, api.ReadMergedRequest{MaxBytes: 1000})
		}
		w.Equal("lines in all", strings.Count(all, " | word"), 30)
	})
}

func TestAMergedStreamLosesAndRepeatsNothingHoweverItIsCut(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		person, random := w.Person(), rand.New(rand.NewPCG(1, 2))
		processes := []api.Process{person.Start("a"), person.Start("b"), person.Start("c")}
		var want []string
		for range 40 {
			p, text := processes[random.IntN(len(processes))], ""
			for range random.IntN(400) {
				line := fmt.Sprint(len(want), strings.Repeat(".", random.IntN(50)))
				text, want = text+line+"\n", append(want, p.Name+" "+line)
			}
			w.Pass(time.Second)
			printTimed(w, p, text)
		}

		var got []string
		cut, cuts := errors.New("cut"), 0
		req := api.MergedLogsRequest{Since: api.Duration(time.Hour), Cursors: map[string]int64{}}
		for err := cut; errors.Is(err, cut); cuts++ {
			err = service.Merged{Service: w.Service}.Logs(t.Context(), person.Caller, req, func(chunk api.MergedChunk) error {
				maps.Copy(req.Cursors, chunk.Cursors)
				for _, line := range chunk.Lines {
					got = append(got, line.Name+" "+line.Text)
				}
				if len(chunk.Lines) > 0 {
					return cut
				}
				return nil
			})
		}
		if cuts < 3 || !slices.Equal(got, want) {
			t.Errorf("after %d cuts there are %d lines of %d, or their order is wrong", cuts, len(got), len(want))
		}
	})
}
