package inbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
)

// rig is an inbox with a store in memory, and a note of what was sent.
type rig struct {
	*Inbox
	t       *testing.T
	items   map[string]json.RawMessage
	sent    []string
	offset  int64
	offline bool
}

func (g *rig) Put(scope, key string, value any) (err error) {
	g.items[scope+" "+key], err = json.Marshal(value)
	return err
}

func (g *rig) Delete(scope, key string) error {
	delete(g.items, scope+" "+key)
	return nil
}

func (g *rig) Each(scope string, visit func(string, json.RawMessage) error) (err error) {
	for _, key := range slices.Sorted(maps.Keys(g.items)) {
		if strings.HasPrefix(key, scope+" ") {
			err = errors.Join(err, visit(key, g.items[key]))
		}
	}
	return err
}

// open returns the inbox of a new daemon, to which only the run "live" is left.
func open(t *testing.T, items map[string]json.RawMessage, offline bool) *rig {
	g := &rig{t: t, items: map[string]json.RawMessage{}, offline: offline}
	maps.Copy(g.items, items)
	in, err := Open(Options{Store: g, Keep: 4, Announce: func(api.Notification) {}, Deliver: func(run string, params json.RawMessage) error {
		if g.offline {
			return errors.New("not attached")
		}
		g.sent = append(g.sent, run+" "+string(params))
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	g.Inbox = in
	in.Resume(func(run string) bool { return run == "live" })
	return g
}

func (g *rig) send(run, params string) {
	g.offset++
	mask := func(s string) string { return strings.ReplaceAll(s, "hunter2", "*******") }
	g.Receive(Source{Agent: "a", Run: run, Offset: g.offset, Mask: mask}, []byte(params))
}

func (g *rig) ask(run, more string) { g.send(run, `{"type":"permission_request",`+more+`}`) }

func (g *rig) wantSent(want ...string) {
	g.t.Helper()
	g.mu.Lock() // timers send under it
	defer g.mu.Unlock()
	if !slices.Equal(g.sent, want) {
		g.t.Errorf("sent %q, want %q", g.sent, want)
	}
	g.sent = nil
}

func (g *rig) respond(id string, answer api.Answer, remember bool, wantError string) {
	g.t.Helper()
	_, err := g.Respond(api.Caller{Owner: "me"}, api.RespondRequest{ID: id, Answer: answer, Remember: remember})
	if (err == nil) != (wantError == "") || !strings.Contains(fmt.Sprint(err), wantError) {
		g.t.Errorf("answering %s: got %v, want %q", id, err, wantError)
	}
}

func response(run, id, action string, remember bool) string {
	return fmt.Sprintf(`%s {"action":%q,"notification_id":%s,"remember":%v}`, run, action, id, remember)
}

func TestTheFirstAnswerWinsAndGoesToTheRunThatAsked(t *testing.T) {
	g := open(t, nil, false)
	g.ask("old", `"notification_id":7`)
	g.EndRun("old")
	g.ask("live", `"notification_id":7`)
	g.ask("live", `"tool":"t"`)
	g.send("live", `{"title":"hello"}`)

	g.respond("n1", api.Allow, false, "has ended")
	g.respond("7", "maybe", false, "allow or deny")
	g.respond("7", api.Deny, false, "")
	g.respond("n2", api.Allow, false, "already answered: deny (me)")
	g.respond("n3", api.Allow, false, "")
	g.respond("n4", api.Allow, false, "no permission request")
	g.respond("n9", api.Allow, false, "no notification")
	g.wantSent(response("live", "7", "deny", false), response("live", `"n3"`, "allow", false))
}

func TestATimeoutDeniesAcrossARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := open(t, nil, false)
		first.ask("live", `"timeout_seconds":60`)
		first.ask("live", `"timeout_seconds":0.5`)
		first.ask("gone", `"tool":"t"`)

		first.mu.Lock() // its timers go on, and write under this
		g := open(t, first.items, true)
		first.mu.Unlock()
		g.ask("live", `"timeout_seconds":60`) // the first line, read again
		time.Sleep(59 * time.Second)
		g.respond("n3", api.Allow, false, "has ended")
		g.offline = false
		g.ResumeRun("live")
		g.wantSent(response("live", `"n2"`, "deny", false))
		time.Sleep(time.Hour)
		g.wantSent(response("live", `"n1"`, "deny", false))
	})
}

func TestATimeoutMayBeAString(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := open(t, nil, false)
		g.ask("live", `"timeout_seconds":"0.5"`)
		time.Sleep(time.Second)
		g.wantSent(response("live", `"n1"`, "deny", false))
	})
}

func TestARememberedAnswerIsGivenUntilForgotten(t *testing.T) {
	g := open(t, nil, false)
	g.ask("live", `"tool":"rm"`)
	g.ask("live", `"tool":"rm"`)
	g.respond("n1", api.Deny, true, "")
	g.wantSent(response("live", `"n1"`, "deny", true), response("live", `"n2"`, "deny", true))

	g = open(t, g.items, false)
	g.ask("next", `"tool":"rm"`)
	g.ask("next", `"tool":"mv"`)
	g.wantSent(response("next", `"n3"`, "deny", true))
	if forgotten, err := g.Forget(api.ForgetRequest{Agent: "a", Tool: "rm"}); err != nil || len(forgotten) != 1 {
		t.Errorf("forgot %v, %v", forgotten, err)
	}
	g = open(t, g.items, false)
	g.ask("last", `"tool":"rm"`)
	g.wantSent()
}

func TestChatterPushesOutNoRequest(t *testing.T) {
	g := open(t, nil, false)
	g.ask("live", `"title":"use hunter2?","tool_args":{"password":"hunter2"}`)
	for range 10 {
		g.send("live", `{"message":"`+strings.Repeat("é", maxText)+`"}`)
	}
	if err := g.MarkRead([]string{"n11"}); err != nil {
		t.Error(err)
	}
	list := open(t, g.items, false).List().Notifications
	if len(list) != 4 || !list[0].Pending || list[0].Read || !list[3].Read || len(list[3].Message) > maxText+100 {
		t.Fatalf("got %.40v", list)
	}
	if list[0].Title != "use *******?" || string(list[0].ToolArgs) != `{"password":"*******"}` {
		t.Errorf("not masked: %s %s", list[0].Title, list[0].ToolArgs)
	}
	for range 4 {
		g.ask("live", `"tool":"t"`)
	}
	g.wantSent(response("live", `"n1"`, "deny", false))
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"type":"permission_request","tool_args":{"n":1},"timeout_seconds":1e99,"notification_id":[1]}`))
	f.Fuzz(func(t *testing.T, params []byte) {
		r := parse(Source{Mask: func(s string) string { return strings.ReplaceAll(s, "1", "*") }}, params)
		if _, err := json.Marshal(r); err != nil {
			t.Fatal(err)
		}
	})
}
