package lifecycle

import (
	"cmp"
	"time"

	"github.com/tend/tend/api"
)

// Step returns the state after event, and the actions that it calls for.
// An event that means nothing in this state changes nothing.
func Step(policy Policy, state State, event Event, now time.Time) (State, []Action) {
	m := machine{State: state, policy: policy, now: now}
	if run, ok := runOf(event); ok && run != state.Run {
		return state, nil
	}
	switch state.Phase {
	case "":
		m.absent(event)
	case api.Pending:
		m.pending(event)
	case api.Running:
		m.running(event)
	case api.Stopping:
		m.stopping(event)
	case api.Backoff:
		m.backoff(event)
	case api.Watching:
		m.watching(event)
	case api.Exited, api.Stopped, api.Failed, api.Lost:
		m.ended(event)
	}
	return m.State, m.actions
}

func runOf(event Event) (int, bool) {
	switch e := event.(type) {
	case SpawnFailed:
		return e.Run, true
	case Exited:
		return e.Run, true
	case TreeEnded:
		return e.Run, true
	case Emptied:
		return e.Run, true
	case TimerElapsed:
		return e.Run, true
	case MemoryExceeded:
		return e.Run, true
	case HealthFailed:
		return e.Run, true
	case Vanished:
		return e.Run, true
	}
	return 0, false
}

type machine struct {
	State
	policy  Policy
	now     time.Time
	actions []Action
}

func (m *machine) absent(event Event) {
	if _, ok := event.(Created); ok {
		m.pend()
	}
}

func (m *machine) pending(event Event) {
	switch e := event.(type) {
	case Admitted:
		m.launch()
	case Refused:
		if exit := (api.Exit{Reason: e.Reason, Error: e.Error}); e.Reason == api.ReasonBuild {
			m.finish(api.Failed, exit, api.EventStartFailed)
		} else {
			m.end(api.Failed, exit, api.EventStartFailed)
		}
	case StopRequested:
		if !e.Again {
			m.stop(Stop(e))
		}
	case Emptied:
		m.Tree = false
	case Vanished:
		m.lose(e.Exit)
	}
}

func (m *machine) running(event Event) {
	switch e := event.(type) {
	case SpawnFailed:
		m.Tree = false
		if exit := (api.Exit{Reason: api.ReasonSpawn, Error: e.Error}); m.Run > 1 {
			m.finish(api.Failed, exit, api.EventStartFailed) // a checkout may have taken its folder for a moment
		} else {
			m.end(api.Failed, exit, api.EventStartFailed)
		}
	case Exited:
		m.Tree = e.Leftovers
		switch due := m.Due; {
		case !m.policy.Restarts(e.Exit):
			if m.finish(api.Exited, e.Exit, api.EventExited); m.Tree && m.Phase == api.Exited {
				m.Due = due // the timeout binds what it leaves
			}
		case e.Exit.Clean():
			m.pace(e.Exit)
		default:
			m.crash(e.Exit, e.Error)
		}
	case StopRequested:
		m.stop(Stop(e))
	case TimerElapsed:
		if !m.Due.IsZero() {
			m.stop(Stop{Reason: api.ReasonTimeout})
		}
	case TimeoutLifted:
		m.Due = time.Time{}
	case MemoryExceeded:
		// A tree that is eating memory gets no time to eat more.
		m.stop(Stop{Reason: cmp.Or(e.Reason, api.ReasonMemoryLimit), Force: true, Figures: e.Figures})
	case HealthFailed:
		m.do(Announce{api.EventUnhealthy})
		if m.policy.Restarts(api.Exit{}) {
			m.stop(Stop{Reason: api.ReasonUnhealthy})
		}
	case Vanished:
		m.lose(e.Exit)
	case Recovered:
		m.do(Spawn{})
		m.rearm(m.policy.Timeout)
	}
}

func (m *machine) stopping(event Event) {
	switch e := event.(type) {
	case Exited:
		m.Exit = &e.Exit
	case TreeEnded:
		m.Tree = e.Survivors
		m.stopped(e.Error)
	case StopRequested:
		m.amend(Stop(e))
	case Vanished:
		m.lose(e.Exit)
	case Recovered:
		m.endTree(*m.Stop)
	}
}

func (m *machine) backoff(event Event) {
	switch e := event.(type) {
	case TimerElapsed:
		m.stop(Stop{Again: true})
	case StopRequested:
		m.stop(Stop(e))
	case Emptied:
		m.Tree = false
	case MemoryExceeded:
		m.stop(Stop{Reason: api.ReasonMemoryLimit, Force: true})
	case Vanished:
		m.lose(e.Exit)
	case Recovered:
		m.rearm(m.policy.MaxDelay)
	}
}

func (m *machine) watching(event Event) {
	switch e := event.(type) {
	case StopRequested:
		m.stop(Stop(e))
	case Emptied:
		m.Tree = false
	case Vanished:
		m.lose(e.Exit)
	}
}

func (m *machine) ended(event Event) {
	switch e := event.(type) {
	case StopRequested:
		if e.Again {
			m.stop(Stop(e))
		} else {
			m.stopLeftovers(Stop(e))
		}
	case TimerElapsed:
		if !m.Due.IsZero() {
			m.stopLeftovers(Stop{})
		}
	case MemoryExceeded:
		if m.Stop == nil {
			m.stopLeftovers(Stop{Force: true})
		}
	case TreeEnded:
		m.Tree, m.Stop = e.Survivors, nil
	case Emptied, Vanished:
		m.Tree, m.Stop, m.Due = false, nil, time.Time{}
	case Recovered:
		if m.Stop != nil {
			m.endTree(*m.Stop)
		}
		m.rearm(m.policy.Timeout)
	}
}

// stopLeftovers leaves the record of how the process ended as it is.
func (m *machine) stopLeftovers(stop Stop) {
	if m.Due = (time.Time{}); m.Tree {
		m.Stop = &stop
		m.endTree(stop)
	}
}

func (m *machine) do(action Action) { m.actions = append(m.actions, action) }

// pend leaves the next run to the gates.
func (m *machine) pend() {
	m.Phase, m.Stop, m.Exit = api.Pending, nil, nil
	m.Started, m.Ended, m.Due = m.now, time.Time{}, time.Time{}
}

func (m *machine) launch() {
	if m.Run > 0 {
		m.Restarts++
	}
	m.Run++
	m.Phase, m.Tree, m.Started = api.Running, true, m.now
	m.do(Spawn{})
	if m.policy.Timeout > 0 {
		m.arm(m.policy.Timeout)
	}
}

func (m *machine) arm(after time.Duration) {
	m.Due = m.now.Add(after)
	m.do(ArmTimer{after})
}

// rearm bounds the wait by longest, since the clock may have been set back while no daemon ran.
func (m *machine) rearm(longest time.Duration) {
	if !m.Due.IsZero() {
		m.arm(max(0, min(m.Due.Sub(m.now), longest)))
	}
}

func (m *machine) stop(stop Stop) {
	m.Phase, m.Stop, m.Due, m.Ended = api.Stopping, &stop, time.Time{}, time.Time{}
	if m.Tree {
		m.endTree(stop)
	} else {
		m.stopped("")
	}
}

// amend joins a request to the stop under way. The latest word on whether to
// run again wins; otherwise the first reason stands.
func (m *machine) amend(request Stop) {
	stop := *m.Stop
	if stop.Reason == api.ReasonShutdown && request.Again {
		return
	}
	harder := request.Force && !stop.Force || unasked(stop) && !unasked(request)
	force := stop.Force || request.Force
	goesOn := stop.Again || stop.Reason == api.ReasonUnhealthy || m.policy.Watch && stop.Reason.IsFailure()
	if request.Again || goesOn || unasked(stop) && !unasked(request) {
		stop = request
	}
	stop.Force = force
	m.Stop = &stop
	if harder {
		m.endTree(stop)
	}
}

func (m *machine) endTree(stop Stop) { m.do(EndTree{Force: stop.Force, Spare: unasked(stop)}) }

// unasked reports whether a stop is tend's own tidying, which spares shared servers.
func unasked(stop Stop) bool { return stop.Reason == api.ReasonLeaseEnded || stop.Reason == "" }

func (m *machine) stopped(failure string) {
	stop := *m.Stop
	exit := api.Exit{Reason: stop.Reason, By: stop.By, Error: cmp.Or(failure, stop.Figures)}
	if m.Exit != nil {
		exit.Code, exit.Signal = m.Exit.Code, m.Exit.Signal
	}
	switch {
	case stop.Again:
		if stop.Reason == api.ReasonRequested {
			m.Crashes, m.Brief = Crashes{}, 0
		}
		m.pend()
	case stop.Reason == api.ReasonUnhealthy:
		m.crash(exit, "failed its health check")
	case stop.Reason.IsFailure():
		m.finish(api.Stopped, exit, api.EventStopped)
	default:
		m.end(api.Stopped, exit, api.EventStopped)
	}
}

func (m *machine) crash(exit api.Exit, firstError string) {
	m.Crashes = m.Crashes.add(m.policy, m.now, m.now.Sub(m.Started), firstError)
	if m.Crashes.exceed(m.policy) {
		exit.Reason, exit.Error = api.ReasonCrashLoop, m.Crashes.FirstError
		m.finish(api.Failed, exit, api.EventCrashLimit)
		return
	}
	m.Phase, m.Stop, m.Exit = api.Backoff, nil, &exit
	m.arm(m.policy.delay(m.Crashes.Streak))
	m.do(Announce{api.EventCrashed})
}

// pace delays the run that follows a clean exit, and more so the more runs in a row have done nothing but exit.
func (m *machine) pace(exit api.Exit) {
	m.Crashes.Streak, m.Crashes.FirstError = 0, ""
	if m.Brief++; m.now.Sub(m.Started) >= briefRun {
		m.Brief = 0
	}
	m.Phase, m.Exit = api.Backoff, &exit
	m.arm(m.policy.delay(m.Brief))
	m.do(Announce{api.EventRestarting})
}

// lose ends a process with no keeper to run it again, and invents no exit.
func (m *machine) lose(saved *api.Exit) {
	m.Tree = false
	switch exit := cmp.Or(m.Exit, saved); {
	case exit == nil:
		m.end(api.Lost, api.Exit{}, api.EventLost)
	case m.Stop != nil && m.Stop.Reason != "":
		m.end(api.Stopped, api.Exit{Code: exit.Code, Signal: exit.Signal, Reason: m.Stop.Reason, By: m.Stop.By}, api.EventStopped)
	default:
		m.end(api.Exited, *exit, api.EventExited)
	}
}

// finish is end for a run that nobody asked to stop. A process that watches files outlasts it.
func (m *machine) finish(phase api.State, exit api.Exit, announce api.EventType) {
	if !m.policy.Watch {
		m.end(phase, exit, announce)
		return
	}
	m.Phase, m.Exit, m.Stop, m.Due = api.Watching, &exit, nil, time.Time{}
}

func (m *machine) end(phase api.State, exit api.Exit, announce api.EventType) {
	m.Phase, m.Exit, m.Stop = phase, &exit, nil
	m.Ended, m.Due = m.now, time.Time{}
	m.do(Announce{announce})
}
