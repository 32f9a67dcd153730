package proxy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// A page shows this much of the end of a run's output.
const pageLines, pageBytes = 200, 4000

// writePage answers with text that no browser takes for markup, since much of it is a program's.
func writePage(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text) // whoever has left needs no page
}

// explain says why a request got no answer, and what to do.
func (u *upstream) explain(failure error) string {
	name := api.ShellWord(u.Name)
	p := registry.Get(u.r, u.process)
	if p == nil {
		return fmt.Sprintf("%q has not been started with the proxy.\nStart it with tend up, or with tend start --proxy.\n", u.Name)
	}
	s := output.Open(u.r, p, "")
	defer s.Close()
	var why string
	remedy := "See all of its output with: tend logs " + name
	switch {
	case s.State == api.Lost:
		why, remedy = "was lost when the machine or tend's keeper went down", "Bring it back with: tend resume"
	case s.State.Ended():
		why, remedy = fmt.Sprintf("is down: %s (%s)", s.State, s.Exit), "Bring it back with: tend restart "+name
	case s.State == api.Backoff:
		why = fmt.Sprintf("has crashed (%s), and will be restarted", s.Exit)
	case s.State == api.Watching:
		why = fmt.Sprintf("is down (%s), and runs again when one of its files changes", s.Exit)
	case s.State == api.Pending:
		why = "has yet to start: " + s.WaitingFor
	case s.State == api.Stopping:
		why = "is being stopped"
	case !errors.Is(failure, errDown):
		why = fmt.Sprintf("is running, but gave no answer (%.200v)", failure)
	case len(s.Ports) == 0:
		why = "is running, but listens on no port"
	default:
		why = fmt.Sprintf("is running, but is not ready, or does not serve on this machine's loopback address (its ports: %s)", strings.Trim(fmt.Sprint(s.Ports), "[]"))
	}
	page := s.Log.Secrets.Mask(api.OneLine(fmt.Sprintf("%q %s.", u.Name, why))) + "\n" + api.OneLine(remedy) + "\n"
	if from, err := s.Tail(pageLines); err == nil {
		if last, _ := s.Log.Summarize(max(from, s.RunStart), digest.Options{Budget: pageBytes}); last.Text != "" { // an unreadable log adds nothing
			page += "\nIts last output:\n\n" + last.Text
		}
	}
	return page
}
