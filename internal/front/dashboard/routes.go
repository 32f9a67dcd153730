package dashboard

import (
	"encoding/json"

	"github.com/tend/tend/api"
)

// A route is a part of the API that the dashboard may use.
type route struct {
	stream bool
	// admit decodes a request, and returns what to send on. The daemon gets
	// only that, so it cannot read the request differently than admit did.
	admit func(json.RawMessage) (any, error)
	// drops, if set, picks the frames of a stream that the page is not sent. It gets the page's own request.
	drops func(request, frame json.RawMessage) bool
}

// routes leaves out whatever starts a new command, reads a file, or gives output unmasked.
func routes() map[string]route {
	table := map[string]route{}
	allowCall(table, api.DaemonStatus)
	allowCall(table, api.List)
	allowCall(table, api.Show)
	allowCall(table, api.Stop)
	allowCall(table, api.Restart)
	allowCall(table, api.Keep)
	allowCall(table, api.Background)
	allowCall(table, api.Input)
	allowCall(table, api.Resize)
	allowCall(table, api.UsageHistory)
	allowCall(table, api.BudgetStatus)
	allowCall(table, api.MoveToFront)
	allowStream(table, api.MergedLogs)
	allowStream(table, api.Watch)
	allowStream(table, api.Screens)
	allowStream(table, api.Lines)
	allowStream(table, api.Search)
	table[string(api.Events)] = route{stream: true, admit: admitting[api.EventsRequest](nil), drops: unwantedEvent}

	allowCall(table, api.AgentList)
	allowCall(table, api.AgentShow)
	allowCall(table, api.AgentReload)
	allowCall(table, api.AgentCrashes)
	allowCall(table, api.AgentStop)
	allowCall(table, api.AgentStart, func(req *api.AgentStartRequest) error { return noOrigin(req.Origin) })
	allowCall(table, api.AgentRestart, func(req *api.AgentStartRequest) error { return noOrigin(req.Origin) })
	allowCall(table, api.AgentConfigure, func(req *api.AgentConfigureRequest) error { return noOrigin(req.Origin) })
	allowCall(table, api.InstallBegin)
	allowCall(table, api.InstallCancel)
	allowCall(table, api.InstallList)
	allowCall(table, api.NotificationList)
	allowCall(table, api.NotificationRead)
	allowCall(table, api.NotificationRespond)
	allowCall(table, api.NotificationForget)
	allowCall(table, api.NotificationClear)
	return table
}

func allowCall[Req, Res any](table map[string]route, path api.Call[Req, Res], checks ...func(*Req) error) {
	table[string(path)] = route{admit: admitting(checks)}
}

func allowStream[Req, Item any](table map[string]route, path api.Stream[Req, Item], checks ...func(*Req) error) {
	table[string(path)] = route{stream: true, admit: admitting(checks)}
}

func admitting[Req any](checks []func(*Req) error) func(json.RawMessage) (any, error) {
	return func(text json.RawMessage) (any, error) {
		var req Req
		if err := json.Unmarshal(text, &req); err != nil {
			return nil, api.Errorf(api.Invalid, "cannot read the request: %v; reload the page", err)
		}
		for _, check := range checks {
			if err := check(&req); err != nil {
				return nil, err
			}
		}
		return req, nil
	}
}

func noOrigin(origin *api.Origin) error {
	if origin != nil {
		return api.Errorf(api.Forbidden, "the dashboard cannot set an agent's environment; use tend agent start")
	}
	return nil
}

// unwantedEvent keeps the events of one process if the page names one, less its monitors' matches.
// Otherwise it keeps those that change the list of agents or notifications, since processes have a stream of their own.
func unwantedEvent(request, text json.RawMessage) bool {
	var frame api.Frame[api.Event]
	if json.Unmarshal(text, &frame) != nil || frame.Item == nil || frame.Item.Type == api.EventPosition {
		return false
	}
	var only struct {
		Process string `json:"process"`
	}
	event := frame.Item
	if json.Unmarshal(request, &only) == nil && only.Process != "" {
		return event.Process != only.Process || event.Seq == 0 || event.Type == api.EventMatch
	}
	aboutAgent := event.Agent != "" && event.Type != api.EventStderrLine && event.Type != api.EventStdoutMessage
	return !aboutAgent && event.Type != api.EventNotificationsChanged
}
