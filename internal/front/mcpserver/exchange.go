package mcpserver

import (
	"net/http"
	"strconv"
	"sync"
)

// exchangeHeader carries an exchange's id from a transport to the tool's handler.
// Headers are all that the SDK passes from one to the other.
const exchangeHeader = "Tend-Exchange"

// An exchange is a request on its way through the SDK, which tells a handler
// nothing of what became of its reply. Output and events count as read only once
// the reply is written, so the transport reports that here.
type exchange struct {
	id string

	mu        sync.Mutex
	settle    []func(written bool)
	cancelled bool
	ended     bool
}

// exchanges holds those that have not ended. Its zero value is ready for use.
type exchanges struct {
	mu   sync.Mutex
	last uint64
	open map[string]*exchange
}

// begin opens an exchange, and names it in the headers that the handler will get.
func (all *exchanges) begin(header http.Header) *exchange {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open == nil {
		all.open = map[string]*exchange{}
	}
	all.last++
	e := &exchange{id: strconv.FormatUint(all.last, 10)}
	all.open[e.id] = e
	header.Set(exchangeHeader, e.id)
	return e
}

// find returns the exchange that headers name. One that is no longer open has ended unanswered.
func (all *exchanges) find(header http.Header) *exchange {
	all.mu.Lock()
	defer all.mu.Unlock()
	if e := all.open[header.Get(exchangeHeader)]; e != nil {
		return e
	}
	return &exchange{ended: true}
}

// end says whether the reply was written.
func (all *exchanges) end(e *exchange, written bool) {
	all.mu.Lock()
	delete(all.open, e.id)
	all.mu.Unlock()

	e.mu.Lock()
	settle, read := e.settle, written && !e.cancelled
	e.settle, e.ended = nil, true
	e.mu.Unlock()
	for _, f := range settle {
		f(read)
	}
}

// answer has settle called, once, when the reply's fate is known.
func (e *exchange) answer(settle func(written bool)) {
	e.mu.Lock()
	ended := e.ended
	if !ended {
		e.settle = append(e.settle, settle)
	}
	e.mu.Unlock()
	if ended {
		settle(false)
	}
}

// answered reports whether a tool has made its reply.
func (e *exchange) answered() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.settle) > 0
}

// cancel records that the host will not read the reply.
func (e *exchange) cancel() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cancelled = true
}

func (e *exchange) isCancelled() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.cancelled
}
