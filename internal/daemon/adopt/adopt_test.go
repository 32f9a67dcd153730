package adopt_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/sys/tree"
)

func TestLongLivedSubtreesAreRows(t *testing.T) {
	play(t, func(s *scene) {
		h := s.claude()
		h.server("node mcp-server.js")
		h.shell().spawn("/usr/bin/tend events --hook")
		web := h.shell("API_TOKEN=hunter2hunter2").spawn("node server.js --token hunter2hunter2")
		web.spawn("esbuild --service")
		h.leave("sleep 600")
		s.terminal.spawn("sleep 700")
		s.Equal("at once", s.commands(), []string{"sleep 600"})

		s.Pass(time.Second)
		h.shell().spawn("ls")
		row := s.row(web)
		s.Equal("rows", len(s.rows()), 2)
		s.Equal("the row", []any{row.Name, row.Kind, row.Owner, row.Workspace, row.Cwd, row.LogPath, row.StartedAt},
			[]any{fmt.Sprint("node-", web.PID), api.KindAdopted, "claude-code", h.Caller.Workspace, "/project", "", web.born.UTC()})
		s.Contains("its command", row.Command, "node server.js --token ")
		s.Equal("the secret is shown", row.Command == "node server.js --token hunter2hunter2", false)

		_, err := daemontest.Try(s.Person(), s.Restart, api.RestartRequest{Name: row.Name})
		s.Contains("a restart", fmt.Sprint(err), "no log, input or restart")
	})
}

func TestARowFollowsItsSubtree(t *testing.T) {
	play(t, func(s *scene) {
		shell := s.claude().shell()
		install := shell.spawn("npm install")
		s.Pass(time.Second)
		id := s.row(install).ID

		install.exit()
		starter := shell.spawn("npm start")
		server := starter.spawn("node server.js")
		starter.exit()
		shell.exit()
		s.Pass(time.Second)
		s.Equal("the row of what has detached", s.row(server).ID, id)
		s.Equal("rows", s.commands(), []string{"node server.js"})

		server.exit()
		s.Equal("without a list", s.State(api.Process{ID: id}), "deleted")
	})
}

func TestASandboxShowsItsCommandAndPorts(t *testing.T) {
	play(t, func(s *scene) {
		h := s.claude()
		h.spawn("socat UNIX-LISTEN:/tmp/claude-http-1.sock TCP:localhost:1")
		inside := h.shell().spawn("/usr/bin/bwrap --new-session").spawn("/bin/bash -c text")
		inside.spawn("socat TCP-LISTEN:3128 UNIX-CONNECT:/tmp/claude-http-1.sock").ports = []int{3128}
		server := inside.spawn("/proc/self/fd/3 /bin/bash").spawn("vite")
		server.ports = []int{5173}
		s.Pass(time.Second)
		s.Equal("rows", s.commands(), []string{"vite"})
		s.Equal("ports", s.row(server).Ports, []int{5173})
	})
}

func TestWhatAHostLeftIsStoppedAfterTheGraceTime(t *testing.T) {
	for _, listed := range []bool{true, false} {
		play(t, func(s *scene) {
			claude := s.terminal.spawn("claude")
			early, persons := claude.server("node early-server.js"), claude.spawn("started-before-exec")
			h, second := s.adopted(claude, "claude-code"), s.claude()
			left := []*process{early, h.server("node mcp-server.js"), h.shell().spawn("vite"), h.leave("sleep 600"), h.leave("stubborn")}
			left[4].ignoresTerm = true
			others := second.leave("sleep 600")
			s.Pass(time.Hour)
			h.quit()
			if listed {
				s.Equal("the end", *s.row(left[3]).EndsAt, time.Now().Add(grace).UTC())
			}
			s.Pass(grace - time.Millisecond)
			s.wantAlive(true, left...)
			s.Pass(time.Minute)
			s.wantAlive(false, left...)
			s.wantAlive(true, others, persons, s.terminal)
			s.Equal("rows", s.commands(), []string{"sleep 600"})
		})
	}
}

func TestTheEndOfTheServerAloneStopsNothing(t *testing.T) {
	play(t, func(s *scene) {
		h := s.claude()
		server := h.leave("vite")
		h.mcp.exit()
		h.Leave()
		s.outlast()
		s.wantAlive(true, server)
		s.adopted(h.process, "claude-code").quit()
		s.outlast()
		s.wantAlive(false, server)
	})
}

func TestNothingIsPolled(t *testing.T) {
	play(t, func(s *scene) {
		s.rows()
		s.Equal("scans with no host", s.scanCount(), 0)
		h := s.claude()
		s.row(h.leave("vite"))
		before := s.scanCount()
		s.Pass(3 * time.Second)
		s.Equal("scans that measure a new row until it rests", s.scanCount()-before, 3)
		before = s.scanCount()
		s.Pass(24 * time.Hour)
		s.Equal("scans in an idle day", s.scanCount()-before, 0)

		h.quit()
		s.outlast()
		before = s.scanCount()
		s.rows()
		s.Equal("scans once the host is forgotten", s.scanCount()-before, 0)
	})
}

func TestStopAndKeep(t *testing.T) {
	play(t, func(s *scene) {
		h, second := s.claude(), s.claude()
		named, kept, swept, others := h.leave("named"), h.leave("kept"), h.leave("swept"), second.leave("others")
		named.ignoresTerm = true
		ssh := named.spawn("ssh remote")
		outcome := s.stop(s.Person(), api.StopRequest{Names: []string{s.row(named).Name}}).Stopped[0]
		s.Equal("the outcome", []any{outcome.Gone, outcome.Signal, outcome.State}, []any{true, "SIGKILL", api.Stopped})
		s.wantAlive(false, named, ssh)

		daemontest.Do(s.Person(), s.Keep, api.Target{Name: s.row(kept).Name})
		subagent := s.Agent("claude-code/subagent")
		s.Must(s.hooks.Attach(subagent.Caller, api.AttachRequest{Speaker: api.Speaker{Host: h.PID, Boot: "boot", Agent: "helper"}}))
		s.stop(subagent, api.StopRequest{All: true})
		s.wantAlive(true, swept)
		s.stop(h.Client, api.StopRequest{All: true})
		s.wantAlive(false, swept)

		daemon := kept.spawn("daemonized")
		kept.exit()
		h.quit()
		s.outlast()
		s.wantAlive(true, daemon, others)
		s.stop(s.Person(), api.StopRequest{All: true})
		s.wantAlive(false, daemon, others)
	})
}

func TestCrashesOfTheDaemon(t *testing.T) {
	steps := []func(s *scene, h host){
		func(s *scene, _ host) { s.rows() },
		func(_ *scene, h host) { h.quit() },
		func(s *scene, _ host) { s.Pass(grace / 2) },
		func(s *scene, _ host) { s.Pass(grace/2 + time.Second) }, // between TERM and KILL
	}
	for crash := range len(steps) + 1 {
		play(t, func(s *scene) {
			h := s.claude()
			kept := h.leave("kept")
			daemontest.Do(s.Person(), s.Keep, api.Target{Name: s.row(kept).Name})
			stubborn := h.leave("stubborn")
			stubborn.ignoresTerm = true
			for i := range len(steps) + 1 {
				if i == crash {
					s.Reboot()
				}
				if i < len(steps) {
					steps[i](s, h)
				}
			}
			s.Pass(5 * time.Second)
			s.wantAlive(false, stubborn)
			s.Equal(fmt.Sprint("rows after a crash before step ", crash), s.commands(), []string{"kept"})
		})
	}
}

func TestAHostThatWentWhileNoDaemonRan(t *testing.T) {
	play(t, func(s *scene) {
		h := s.claude()
		left, over := h.leave("left"), h.leave("over")
		s.rows()
		s.Kill()
		h.quit()
		over.exit()
		s.lastPID = h.PID - 1
		stranger := s.terminal.spawn("has-the-hosts-pid")
		strangersChild := stranger.spawn("child")
		s.Boot()
		s.Equal("rows", s.commands(), []string{"left"})
		s.outlast()
		s.wantAlive(false, left)
		s.wantAlive(true, stranger, strangersChild)
	})
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		command, client, variable string
		mark                      tree.Mark
		want                      string
	}{
		{command: "code", client: "Visual Studio Code", want: "not a known host"},
		{command: "cursor", client: "cursor-vscode", want: "not a known host"},
		{command: "/usr/share/code/code --type=utility", client: "claude-code", want: "the person's"},
		{command: "-zsh", client: "claude-code", want: "the person's"},
		{command: "sshd: ada@notty", client: "codex-mcp-client", want: "the person's"},
		{command: "claude", client: "claude-code", mark: tree.NewMark(), want: "already looks after"},
		{command: "claude", client: "claude-code", variable: "TEND_RUN=proc-1.1", want: "already looks after"},
	} {
		play(t, func(s *scene) {
			p := s.terminal.spawn(c.command, c.variable)
			p.Mark = c.mark
			h, err := s.attach(p, c.client)
			s.Contains(c.command, fmt.Sprint(err), c.want)
			s.Equal("its mark", p.Mark, c.mark)
			child := h.leave("sleep 600")
			h.quit()
			s.outlast()
			s.wantAlive(true, child)
		})
	}
}

func TestWhatIsSpared(t *testing.T) {
	for _, c := range []struct {
		command, variable string
		spared            bool
	}{
		{"/usr/lib/firefox/firefox http://localhost:5173", "", true},
		{"/bin/sh /usr/bin/xdg-open http://localhost:5173", "", true},
		{"/usr/share/code/code .", "", true},
		{"tmux: server", "", true},
		{"ssh -N -L 5432:db:5432 gateway", "", true},
		{"java org.gradle.launcher.daemon.bootstrap.GradleDaemon", "", true},
		{"claude daemon", "", true},
		{"/home/ada/.local/share/claude/versions/2.1.358 daemon run", "", true},
		{"node /usr/bin/codex app-server", "", true},
		{"tend serve", "", true},
		{"make", "TMUX_PANE=%7", true},
		{"make", "", false},
		{"chromium --headless=new", "", false},
		{"node /usr/bin/chrome-devtools-mcp", "", false},
		{"node claude-helper.js", "", false},
	} {
		play(t, func(s *scene) {
			h := s.adopted(s.terminal.spawn("claude", "TMUX_PANE=%1"), "claude-code")
			p := h.leave(c.command, c.variable)
			child := p.spawn("child")
			h.quit()
			s.outlast()
			s.wantAlive(c.spared, p, child)
			if c.spared {
				row := s.row(p)
				s.Contains("its description", row.Description, "stopped only by name")
				s.Equal("its end", row.EndsAt, (*time.Time)(nil))
				s.Contains("a note", fmt.Sprint(s.stop(s.Person(), api.StopRequest{All: true}).Notes), "goes on")
				s.wantAlive(true, p, child)
				s.stop(s.Person(), api.StopRequest{Names: []string{row.Name}})
				s.wantAlive(false, p, child)
			}
		})
	}
}

func TestABrowserOutlivesTheServerThatOpenedIt(t *testing.T) {
	for _, byName := range []bool{true, false} {
		play(t, func(s *scene) {
			h := s.claude()
			server := h.leave("vite --open")
			browser := server.spawn("google-chrome http://localhost:5173")
			name := s.row(server).Name
			if byName {
				s.Equal("survivors", s.stop(s.Person(), api.StopRequest{Names: []string{name}}).Stopped[0].Survivors, []int{browser.PID})
			}
			h.quit()
			s.outlast()
			s.Reboot()
			s.wantAlive(false, server)
			s.wantAlive(true, browser)
			s.Equal("leftovers", s.row(browser).Leftovers, []int{browser.PID})
			s.stop(s.Person(), api.StopRequest{Names: []string{name}})
			s.wantAlive(false, browser)
		})
	}
}

func TestASessionThatGoesOnInTheBackground(t *testing.T) {
	play(t, func(s *scene) {
		h := s.claude()
		server, daemon := h.leave("vite"), h.leave("claude daemon")
		s.rows()
		h.quit()
		heir := s.adopted(daemon.spawn("claude --resume"), "claude-code")
		later := heir.leave("sleep 600")
		s.outlast()
		s.wantAlive(true, server, later, heir.process, heir.mcp)

		heir.quit()
		s.outlast()
		s.wantAlive(false, server, later)
		s.wantAlive(true, daemon)
	})
}

func TestAResumedSessionKeepsItsWork(t *testing.T) {
	play(t, func(s *scene) {
		h := s.claude("CLAUDE_CODE_SESSION_ID=b")
		before, resumed := h.leave("before-clear", "CLAUDE_CODE_SESSION_ID=a"), h.leave("vite", "CLAUDE_CODE_SESSION_ID=b")
		h.quit()
		s.Pass(grace / 2)
		again := s.claude("CLAUDE_CODE_SESSION_ID=b")
		s.outlast()
		s.wantAlive(false, before)
		s.wantAlive(true, resumed)
		again.quit()
		s.outlast()
		s.wantAlive(false, resumed)
	})
}

func TestSessionsOfASharedDaemonEndOneByOne(t *testing.T) {
	play(t, func(s *scene) {
		h := s.adopted(s.terminal.spawn("codex app-server"), "codex-mcp-client")
		work := map[string]*process{}
		for _, id := range []string{"ends", "stays", "returns"} {
			s.hook(h, id, api.MomentStart)
			work[id] = h.leave("vite", "CODEX_SESSION_ID="+id)
		}
		nameless := h.leave("vite")
		s.hook(h, "ends", api.MomentEnd)
		s.hook(h, "returns", api.MomentEnd)
		s.Reboot()
		s.Pass(grace / 2)
		s.hook(h, "returns", api.MomentStart)
		s.outlast()
		s.wantAlive(false, work["ends"])
		s.wantAlive(true, work["stays"], work["returns"], nameless, h.process)
	})
}

func TestOrphansOfADaemonsOtherSessionAreLeft(t *testing.T) {
	play(t, func(s *scene) {
		h := s.adopted(s.terminal.spawn("codex"), "codex-mcp-client")
		s.hook(h, "own", api.MomentStart)
		daemon := h.leave("codex app-server")
		own, other := h.leave("vite", "CODEX_SESSION_ID=own"), daemon.leave("vite", "CODEX_SESSION_ID=other")
		h.quit()
		s.outlast()
		s.wantAlive(false, own)
		s.wantAlive(true, daemon, other)
	})
}

func TestWithoutMarks(t *testing.T) {
	playOn(t, &machine{}, func(s *scene) {
		const session = "CLAUDE_CODE_SESSION_ID=a"
		h := s.claude(session)
		shell := h.shell()
		seen := shell.spawn("seen-with-its-parent")
		s.Pass(time.Second)
		s.row(seen)
		s.Reboot()
		shell.exit()
		named, lost := h.leave("names-the-session", session), h.leave("cleared-its-variables")
		keeper := h.leave("tend serve --detached", session)
		keepers, others := keeper.spawn("vite", "TEND_RUN=proc-1.1"), s.terminal.leave("vite", "CLAUDE_CODE_SESSION_ID=b")
		h.quit()
		s.outlast()
		s.wantAlive(false, seen, named)
		s.wantAlive(true, lost, keeper, keepers, others, s.terminal)
	})
}
