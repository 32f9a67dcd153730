package relay

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

func TestCallsAreNumberedAndTimeOut(t *testing.T) {
	rigged(t, false, func(t *testing.T, g *rig) {
		r := g.start(api.ProtocolJSONRPC, State{})
		call := g.call("a")
		r.next(`{"jsonrpc":"2.0","id":"rpc-1","method":"a","params":{}}`)
		r.say(`{"id":"rpc-1","method":"question"}`)
		r.next(`"id":"rpc-1"`, "-32601")
		call.quiet()
		r.say(`{"id":"rpc-1","result":7}`)
		call.next(`"result":7`)

		began := time.Now()
		g.call("b").next("timed out")
		if time.Since(began) != 30*time.Second || r.say(`{"id":%s,"result":1}`, r.next("rpc-2").ID) {
			t.Errorf("it took %s, or the late reply was taken", time.Since(began))
		}

		call = g.call("c")
		r.next("rpc-3")
		r.link.Close(errExited)
		call.next("it exited")
	})
}

func TestAResumedRunKeepsItsHandshakeAndDropsLateReplies(t *testing.T) {
	rigged(t, false, func(_ *testing.T, g *rig) {
		r := g.startMCP().greetOld()
		g.call("slow")
		old := r.next("slow")
		r.link.Close(errExited)

		r = g.start(api.ProtocolMCP, r.saved)
		var calls []inbox
		for range 4 {
			calls = append(calls, g.call("new"))
			r.next(`"new"`)
		}
		r.answer(old, `"late"`)
		for _, call := range calls {
			call.quiet()
		}
	})
}

func TestHandshakeFallsBack(t *testing.T) {
	for name, greet := range map[string]func(*rig) *run{
		"on silence": func(g *rig) *run {
			r := g.startMCP()
			r.next(methodDiscover)
			return r
		},
		"to a revision that the server names": func(g *rig) *run {
			r := g.startMCP()
			r.say(`{"id":%s,"error":{"code":-32022,"data":{"supported":["2025-03-26"]}}}`, r.next(methodDiscover).ID)
			return r
		},
		"when the probe ends the server": func(g *rig) *run {
			r := g.startMCP()
			r.next(methodDiscover)
			r.link.Close(errExited)
			return g.startMCP()
		},
	} {
		t.Run(name, func(t *testing.T) {
			rigged(t, false, func(_ *testing.T, g *rig) {
				g.call("tools/list")
				r := greet(g)
				r.answer(r.next(methodInitialize, `"protocolVersion":"2025-`), `{}`)
				r.next(methodInitialized)
				r.next(`"method":"tools/list","params":{}`)
			})
		})
	}
}

func TestASlowStatelessServerIsStillStateless(t *testing.T) {
	rigged(t, false, func(t *testing.T, g *rig) {
		r := g.startMCP()
		probe, initialize := r.next(methodDiscover), r.next(methodInitialize)
		r.answer(probe, discovery)
		r.say(`{"id":%s,"error":{"message":"duplicate"}}`, initialize.ID)
		r.next(methodListen)
		g.call("tools/list")
		r.next("tools/list", metaVersion)
		go func() { _, _ = r.link.Ping(t.Context()) }()
		r.next(methodDiscover)
	})
}

func TestAFailedHandshakeFailsTheCall(t *testing.T) {
	rigged(t, false, func(_ *testing.T, g *rig) {
		r := g.startMCP()
		r.say(`{"id":%s,"error":{"code":-32022,"data":{"supported":["2099-01-01"]}}}`, r.next(methodDiscover).ID)
		g.call("a").next("failed the MCP handshake", "2099-01-01")
	})
}

func TestSharedClientsDoNotCross(t *testing.T) {
	rigged(t, false, func(t *testing.T, g *rig) {
		r := g.startMCP().greetOld()
		a, b := g.join(), g.join()
		r.quiet()
		a.ask(1, "work", `{"_meta":{"progressToken":1},"who":"a"}`)
		fromA := r.next(`"who":"a"`)
		b.ask(1, "work", `{"_meta":{"progressToken":1},"who":"b"}`)
		fromB := r.next(`"who":"b"`)

		r.say(`{"method":%q,"params":{"progressToken":%s}}`, methodProgress, jsonrpc.Get(fromB.Params, "_meta", "progressToken"))
		b.next(`"progressToken":1}`)
		a.say(`{"method":%q,"params":{"requestId":1,"reason":"why"}}`, methodCancelled)
		r.next(methodCancelled, string(fromA.ID), "why")
		r.answer(fromB, `"for b"`)
		b.next(`"id":1,"result":"for b"`)
		a.quiet()

		r.say(`{"method":"notifications/tools/list_changed"}`)
		a.next("list_changed")
		b.next("list_changed")
		r.say(`{"id":5,"method":"roots/list"}`)
		r.next(`"id":5`, "-32601")

		b.ask(2, "work", `{}`)
		left := r.next("work")
		_ = b.stdin.Close()
		r.next(methodCancelled, string(left.ID))
		if err := <-b.done; err != nil {
			t.Error(err)
		}
	})
}

func TestSharedSubscriptionsAreEachClientsOwn(t *testing.T) {
	rigged(t, false, func(_ *testing.T, g *rig) {
		r := g.startMCP().greetOld()
		a, b := g.join(), g.join()
		for _, h := range []*host{a, b} {
			h.ask(1, methodSubscribe, `{"uri":"r://x"}`)
			r.answer(r.next(methodSubscribe), `{}`)
			h.next(`"id":1`)
		}
		a.ask(2, methodSetLevel, `{"level":"debug"}`)
		r.answer(r.next("debug"), `{}`)
		a.next(`"id":2`)
		b.ask(2, methodSetLevel, `{"level":"error"}`)
		b.next(`"id":2,"result"`)
		b.ask(3, methodUnsubscribe, `{"uri":"r://x"}`)
		b.next(`"id":3,"result"`)
		r.quiet()

		r.link.Close(errExited)
		r = g.startMCP().greetOld()
		r.next(methodSubscribe, "r://x")
		r.next(methodSetLevel, "debug")
		r.say(`{"method":%q,"params":{"uri":"r://x"}}`, methodUpdated)
		r.say(`{"method":%q,"params":{"level":"info"}}`, methodLog)
		a.next(methodUpdated)
		a.next(methodLog)
		b.quiet()
		_ = a.stdin.Close()
		r.next(methodUnsubscribe, "r://x")
	})
}

func TestAStatelessServerServesClientsOfBothEras(t *testing.T) {
	rigged(t, false, func(t *testing.T, g *rig) {
		r := g.startMCP()
		r.answer(r.next(methodDiscover), discovery)
		listen := r.next(methodListen).ID
		r.say(`{"method":%q,"params":{"_meta":{%q:%s}}}`, methodAcknowledged, metaSubscription, listen)

		old, modern := g.join(), g.connect()
		old.ask(1, methodPing, `{}`)
		old.next(`"result":{}`)
		old.ask(2, "tools/list", `{}`)
		r.next("tools/list", firstStateless)
		modern.ask(9, methodListen, `{"notifications":{"toolsListChanged":true,"promptsListChanged":true}}`)
		modern.next(methodAcknowledged, `"notifications":{"toolsListChanged":true}`)

		r.say(`{"method":"notifications/tools/list_changed","params":{"_meta":{%q:%s}}}`, metaSubscription, listen)
		modern.next("list_changed", `subscriptionId":9`)
		if m := old.next("list_changed"); strings.Contains(string(m.Params), "subscriptionId") {
			t.Errorf("got %s", m.Params)
		}
	})
}

func TestASoleClientOutlivesTheServer(t *testing.T) {
	rigged(t, true, func(_ *testing.T, g *rig) {
		r, h := g.startMCP(), g.connect()
		const hello = `{"capabilities":{"roots":{}}}`
		h.ask(0, methodInitialize, hello)
		r.answer(r.next(hello), `{}`)
		h.next(`"id":0`)
		r.say(`{"id":0,"method":"roots/list"}`)
		stale := h.next("roots/list")
		h.ask(1, "work", `{}`)
		r.next("work")

		r.link.Close(errExited)
		h.next(`"id":1`, "it exited")
		h.ask(2, "again", `{}`)
		r = g.startMCP()
		r.answer(r.next(hello), `{}`)
		r.next(methodInitialized)
		r.answer(r.next("again"), `2`)
		h.next(`"id":2,"result":2`)

		r.say(`{"id":0,"method":"roots/list"}`)
		fresh := h.next("roots/list")
		h.say(`{"id":%s,"result":"stale"}`, stale.ID)
		h.say(`{"id":%s,"result":"fresh"}`, fresh.ID)
		r.next(`"id":0,"result":"fresh"`)
	})
}

func TestABridgeOutlivesItsConnection(t *testing.T) {
	rigged(t, true, func(t *testing.T, g *rig) {
		r, h := g.startMCP(), g.connect()
		h.ask(0, methodInitialize, `{"mine":true}`)
		r.answer(r.next("mine"), `{}`)
		h.next(`"id":0`)
		h.ask(1, "work", `{}`)
		r.next("work")

		_ = (<-h.conns).Close()
		h.next(`"id":1`, "was cut")
		r.link.Close(errExited)
		r = g.startMCP()
		h.ask(2, "again", `{}`)
		r.answer(r.next("mine"), `{}`)
		r.next(methodInitialized)

		last := r.next("again")
		_ = h.stdin.Close()
		synctest.Wait()
		r.answer(last, `2`)
		h.next(`"id":2,"result":2`)
		if err := <-h.done; err != nil {
			t.Error(err)
		}
	})
}

func TestABridgeStartsNoDaemonUntilItsHostAsks(t *testing.T) {
	rigged(t, false, func(t *testing.T, g *rig) {
		r, h := g.start(api.ProtocolJSONRPC, State{}), g.connect()
		conn := <-h.conns
		h.stopped.Store(true)
		_ = conn.Close()
		if time.Sleep(time.Hour); len(h.conns) > 0 {
			t.Fatal("it started tend with nothing to ask")
		}
		h.ask(1, "work", `{}`)
		r.next("work")
	})
}

func TestBadInputIsAnsweredAndTheSessionGoesOn(t *testing.T) {
	rigged(t, false, func(_ *testing.T, g *rig) {
		r, h := g.start(api.ProtocolJSONRPC, State{}), g.connect()
		h.say(`hello`)
		h.next(`"id":null`, "-32700")
		h.say(`[]`)
		h.next("-32600")
		h.ask(1, "big", `"`+strings.Repeat("x", 2<<10)+`"`)
		h.next(`"id":1`, "over the limit of 1 KiB")
		h.ask(2, MethodPermission, `{}`)
		h.next(`"id":2`, "only a person")
		h.ask(3, "fine", `{}`)
		r.next("fine")
	})
}

func TestAClientThatDoesNotReadHoldsUpNoOther(t *testing.T) {
	rigged(t, false, func(t *testing.T, g *rig) {
		r, h := g.start(api.ProtocolJSONRPC, State{}), g.connect()
		deaf, far := net.Pipe()
		go g.Serve(context.Background(), far, api.MCPSession{})
		synctest.Wait()
		for range 20 {
			r.say(`{"method":"news","params":[%q]}`, strings.Repeat("x", 500))
			h.next("news")
		}
		if got, _ := io.ReadAll(deaf); len(got) > 1<<10 {
			t.Errorf("it was not dropped: %d bytes waited for it", len(got))
		}
	})
}
