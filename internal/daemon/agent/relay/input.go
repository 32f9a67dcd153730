package relay

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// A stateless server makes no requests. It answers a call with "input_required", and expects the
// call again with the answers. For a client that made the older handshake, the hub plays that part.
const (
	// maxRounds bounds how often one call is made, and maxQuestions what one result may ask.
	maxRounds    = 16
	maxQuestions = 64
	// busyPause is how long a server is given that has asked for nothing but another try.
	busyPause = 250 * time.Millisecond
)

// capabilityFor names what a client must have declared to be sent each request.
var capabilityFor = map[string]string{"roots/list": "roots", "sampling/createMessage": "sampling", "elicitation/create": "elicitation"}

// inputCapabilities returns those of a client's capabilities that a call of its own can draw on.
func inputCapabilities(initialize json.RawMessage) json.RawMessage {
	offered := empty()
	for _, name := range slices.Sorted(maps.Values(capabilityFor)) {
		offered = jsonrpc.Set(offered, jsonrpc.Get(initialize, "capabilities", name), name)
	}
	return offered
}

func needsInput(reply jsonrpc.Message) bool {
	return jsonrpc.Text(reply.Result, "resultType") == "input_required"
}

// supplyInput puts a result's questions to the client, and then makes its call again.
func (c *client) supplyInput(l *Link, call jsonrpc.Message, result json.RawMessage, round int) {
	key := jsonrpc.Key(call.ID)
	ctx, cancel := context.WithCancel(c.connected)
	c.hub.mu.Lock()
	c.supplying[key] = cancel
	c.hub.mu.Unlock()
	go func() {
		defer cancel()
		answers, err := c.gather(ctx, result, round)
		c.hub.mu.Lock()
		delete(c.supplying, key)
		c.hub.mu.Unlock()
		switch {
		case ctx.Err() != nil:
		case err != nil:
			c.fail(call.ID, fmt.Errorf("agent %q cannot finish this call: %w", c.hub.Name, err))
		default:
			call.Params = jsonrpc.Set(jsonrpc.Set(call.Params, answers, "inputResponses"), jsonrpc.Get(result, "requestState"), "requestState")
			c.forward(l, call, round+1)
		}
	}()
}

// gather returns the client's answers by the server's names for them, or nil if it has asked nothing.
func (c *client) gather(ctx context.Context, result json.RawMessage, round int) (answers json.RawMessage, err error) {
	var questions map[string]json.RawMessage
	if asked := jsonrpc.Get(result, "inputRequests"); asked != nil && json.Unmarshal(asked, &questions) != nil {
		return nil, fmt.Errorf("its inputRequests are not an object; see tend agent logs %s", c.hub.Name)
	}
	switch {
	case round >= maxRounds:
		return nil, fmt.Errorf("it still asks for more after %d tries; try again later", maxRounds)
	case len(questions) > maxQuestions:
		return nil, fmt.Errorf("it asks %d questions at once, and the limit is %d", len(questions), maxQuestions)
	case len(questions) == 0:
		select {
		case <-time.After(busyPause):
		case <-ctx.Done():
		}
		return nil, nil
	}
	c.hub.mu.Lock()
	offered := inputCapabilities(c.session.Initialize)
	c.hub.mu.Unlock()
	// The person is asked nothing for a call that is sure to fail.
	for _, question := range questions {
		if method := jsonrpc.Text(question, "method"); jsonrpc.Get(offered, capabilityFor[method]) == nil {
			return nil, fmt.Errorf("it needs %.60q, which this client does not offer; use a client that does", method)
		}
	}
	all := map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(questions)) {
		if all[name], err = c.ask(ctx, jsonrpc.Text(questions[name], "method"), jsonrpc.Get(questions[name], "params")); err != nil {
			return nil, err
		}
	}
	return jsonrpc.Encode(all), nil
}

// ask makes a request of the client. Its id is random, so that a late answer fits no question of another daemon's.
func (c *client) ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	id, answer := jsonrpc.Encode("tend-"+rand.Text()), make(chan jsonrpc.Message, 1)
	c.hub.mu.Lock()
	c.questions[jsonrpc.Key(id)] = answer
	c.hub.mu.Unlock()
	c.send(jsonrpc.Message{ID: id, Method: method, Params: params})
	select {
	case reply := <-answer:
		if reply.Error != nil {
			return nil, fmt.Errorf("the client refused its %s: %.200s", method, api.OneLine(jsonrpc.Text(reply.Error, "message")))
		}
		return reply.Result, nil
	case <-ctx.Done():
		if c.takeQuestion(id) != nil {
			c.send(jsonrpc.Notification(methodCancelled, jsonrpc.Object{"requestId": id}))
		}
		return nil, ctx.Err()
	}
}

// takeQuestion returns where the answer to one of the hub's own requests goes, or nil.
func (c *client) takeQuestion(id json.RawMessage) chan<- jsonrpc.Message {
	key := jsonrpc.Key(id)
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	answer := c.questions[key]
	delete(c.questions, key)
	return answer
}
