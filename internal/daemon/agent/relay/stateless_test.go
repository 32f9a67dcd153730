package relay

import (
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/internal/wire/jsonrpc"
)

// startStateless returns a run of a stateless server, and the hub's subscription to it.
func (g *rig) startStateless() (*run, jsonrpc.Message) {
	r := g.startMCP()
	r.answer(r.next(methodDiscover), discovery)
	return r, r.grant(`{"toolsListChanged":true}`)
}

func (r *run) grant(filter string, asked ...string) jsonrpc.Message {
	r.t.Helper()
	listen := r.next(append(asked, methodListen)...)
	r.say(`{"method":%q,"params":{"notifications":%s,"_meta":{%q:%s}}}`, methodAcknowledged, filter, metaSubscription, listen.ID)
	return listen
}

const asksForRoots = `{"resultType":"input_required","requestState":"s1","inputRequests":{"where":{"method":"roots/list"}}}`

func TestAnOlderClientIsAskedWhatAStatelessServerNeeds(t *testing.T) {
	rigged(t, false, func(t *testing.T, g *rig) {
		r, _ := g.startStateless()
		h, other := g.join(), g.join()
		h.ask(1, "tools/call", `{"name":"t","_meta":{"progressToken":"p"}}`)
		r.answer(r.next(`clientCapabilities":{"roots":{}}`), asksForRoots)
		question := h.next("roots/list")
		other.say(`{"id":%s,"result":"not theirs"}`, question.ID)
		r.quiet()
		h.say(`{"id":%s,"result":{"roots":[]}}`, question.ID)

		again := r.next(`"name":"t"`, `"inputResponses":{"where":{"roots":[]}}`, `"requestState":"s1"`)
		r.say(`{"method":%q,"params":{"progressToken":%s}}`, methodProgress, jsonrpc.Get(again.Params, "_meta", "progressToken"))
		h.next(`"progressToken":"p"`)
		r.answer(again, `{"resultType":"input_required","requestState":"s2"}`)
		last := r.next(`"requestState":"s2"`)
		if strings.Contains(string(last.Params), "inputResponses") {
			t.Errorf("answers were sent again: %s", last.Params)
		}
		r.answer(last, `{"resultType":"complete","content":[]}`)
		h.next(`"id":1`, `"content":[]`)
		other.quiet()
	})
}

func TestAStatelessClientSuppliesInputItself(t *testing.T) {
	rigged(t, false, func(_ *testing.T, g *rig) {
		r, _ := g.startStateless()
		h := g.connect()
		h.ask(1, "tools/call", `{"_meta":{"`+metaVersion+`":"2026-07-28"}}`)
		r.answer(r.next("tools/call"), asksForRoots)
		h.next(`"id":1`, asksForRoots)
	})
}

func TestInputThatCannotBeHadEndsTheCall(t *testing.T) {
	rigged(t, false, func(_ *testing.T, g *rig) {
		r, _ := g.startStateless()
		h := g.join()
		call := func(result string) {
			h.ask(1, "tools/call", `{}`)
			r.answer(r.next("tools/call"), result)
		}
		call(`{"resultType":"input_required","inputRequests":{"a":{"method":"roots/list"},"b":{"method":"elicitation/create"}}}`)
		h.next(`"id":1,"error"`, "elicitation/create", "does not offer")
		call(`{"resultType":"input_required","inputRequests":[1]}`)
		h.next(`"id":1,"error"`, "not an object")

		call(asksForRoots)
		h.say(`{"id":%s,"error":{"message":"no roots today"}}`, h.next("roots/list").ID)
		h.next(`"id":1,"error"`, "no roots today")

		const busy = `{"resultType":"input_required","requestState":"busy"}`
		call(busy)
		for range maxRounds - 1 {
			r.answer(r.next("busy"), busy)
		}
		h.next(`"id":1,"error"`, "after 16 tries")

		call(asksForRoots)
		question := h.next("roots/list")
		h.say(`{"method":%q,"params":{"requestId":1}}`, methodCancelled)
		h.next(methodCancelled, string(question.ID))
		h.say(`{"id":%s,"result":{}}`, question.ID)
		r.quiet()

		call(asksForRoots)
		question = h.next("roots/list")
		r.link.Close(errExited)
		h.say(`{"id":%s,"result":{}}`, question.ID)
		h.next(`"id":1,"error"`, "it exited")
	})
}

func TestASubscriptionThatTheServerEndsIsRenewed(t *testing.T) {
	const cancel = `{"method":"notifications/cancelled","params":{"requestId":%s}}`
	for how, messages := range map[string][]string{
		"by a result":       {`{"id":%s,"result":{}}`},
		"by an error":       {`{"id":%s,"error":{"code":-32603}}`},
		"by a cancellation": {cancel},
		"by both":           {cancel, `{"id":%s,"result":{}}`},
	} {
		t.Run(how, func(t *testing.T) {
			rigged(t, false, func(_ *testing.T, g *rig) {
				r, first := g.startStateless()
				h := g.join()
				h.ask(1, methodSubscribe, `{"uri":"r://x"}`)
				h.next(`"id":1`)
				const filter = `{"toolsListChanged":true,"resourceSubscriptions":["r://x"]}`
				listen := r.grant(filter, "r://x")
				r.answer(first, `{}`) // it has been replaced already
				time.Sleep(time.Hour)
				r.quiet()

				for _, m := range messages {
					r.say(m, listen.ID)
				}
				listen = r.grant(filter, "r://x")
				h.next("tools/list_changed") // for what the lapse may have hidden
				h.next(methodUpdated, "r://x")
				r.say(`{"method":%q,"params":{"uri":"r://x/1","_meta":{%q:%s}}}`, methodUpdated, metaSubscription, listen.ID)
				h.next("r://x/1")
				time.Sleep(time.Hour)
				r.quiet()
			})
		})
	}
}

func TestRenewalsSlowDownAndEnd(t *testing.T) {
	rigged(t, false, func(t *testing.T, g *rig) {
		r, listen := g.startStateless()
		renew := func(want time.Duration) {
			t.Helper()
			ended := time.Now()
			r.answer(listen, `{}`)
			if listen = r.grant(`{"toolsListChanged":true}`); time.Since(ended) != want {
				t.Errorf("it was renewed after %s, want %s", time.Since(ended), want)
			}
		}
		for i := range 12 {
			renew(min(firstRenewal<<i, longestRenewal))
		}
		time.Sleep(time.Hour)
		renew(firstRenewal)

		r.answer(listen, `{}`)
		r.answer(r.grant(`{}`), `{}`) // it has nothing to report
		time.Sleep(time.Hour)
		r.quiet()

		r = g.startMCP()
		r.answer(r.next(methodDiscover), discovery)
		r.say(`{"id":%s,"error":{"code":-32601}}`, r.next(methodListen).ID)
		time.Sleep(time.Hour)
		r.quiet()
	})
}

func TestASoleClientHearsThatItsSubscriptionHasEnded(t *testing.T) {
	rigged(t, true, func(_ *testing.T, g *rig) {
		r, h := g.startMCP(), g.connect()
		h.ask(7, methodListen, `{}`)
		listen := r.next(methodListen)
		r.say(`{"method":%q,"params":{"requestId":%s}}`, methodCancelled, listen.ID)
		h.next(methodCancelled, `"requestId":7`)
		r.say(`{"id":%s,"result":{"_meta":{%q:%[1]s}}}`, listen.ID, metaSubscription)
		h.next(`"id":7`, `subscriptionId":7`)
	})
}
