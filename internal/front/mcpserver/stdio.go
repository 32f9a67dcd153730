package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tend/tend/api"
	wire "github.com/tend/tend/internal/wire/jsonrpc"
)

// drainTime is how long the calls in flight have to answer after the end of
// input. A script that pipes requests in gets its replies; a host that closes
// the pipe to stop us would send TERM after two seconds.
const drainTime = 1500 * time.Millisecond

// ServeStdio serves one client until in ends or ctx does. parent describes the
// client's process, and is zero if that is unknown.
func ServeStdio(ctx context.Context, open Opener, parent api.AttachRequest, in io.Reader, out io.Writer) error {
	s := newServer(ctx, open, func(string, string) string { return "" })
	s.parent = parent
	defer s.shutDown()
	conn := newLineConn(&s.exchanges, out)
	defer conn.Close()
	if _, err := s.sdk.Connect(s.life, conn, nil); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- conn.readFrom(in) }()
	select {
	case err := <-ended:
		return err
	case <-conn.closed:
	case <-ctx.Done():
	}
	return nil
}

// lineConn carries one JSON-RPC message a line. It stands in for the SDK's stdio
// transport, which hangs up at the first line that it cannot read.
type lineConn struct {
	exchanges *exchanges
	incoming  chan jsonrpc.Message
	closed    chan struct{}
	close     func()

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	pending map[jsonrpc.ID]*exchange
	// unanswered counts the requests whose exchanges have not ended.
	unanswered sync.WaitGroup
}

func newLineConn(all *exchanges, out io.Writer) *lineConn {
	c := &lineConn{
		exchanges: all,
		incoming:  make(chan jsonrpc.Message),
		closed:    make(chan struct{}),
		out:       out,
		pending:   map[jsonrpc.ID]*exchange{},
	}
	c.close = sync.OnceFunc(func() { close(c.closed) })
	return c
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.close()
	return nil
}

func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	}
}

// readFrom passes each message of in to the SDK, and answers what is no message itself.
func (c *lineConn) readFrom(in io.Reader) error {
	if err := wire.Scan(in, maxMessageBytes, c.accept); err != nil {
		return fmt.Errorf("cannot read from the MCP client: %w", err)
	}
	c.drain()
	return nil
}

func (c *lineConn) accept(line wire.Line) {
	if line.TooLong {
		c.refuse(line.ID, jsonrpc.CodeInvalidRequest, "a message may be "+api.FormatSize(maxMessageBytes)+" at most; put large input in a file")
		return
	}
	// The SDK's decoder stops after one value, and would let a second go unanswered.
	if !json.Valid(line.Data) {
		c.refuse(nil, jsonrpc.CodeParseError, "this line is not JSON; send one JSON-RPC message a line")
		return
	}
	message, err := jsonrpc.DecodeMessage(line.Data)
	if err != nil {
		invalid, _ := wire.Parse(line.Data)
		c.refuse(invalid.ID, jsonrpc.CodeInvalidRequest, `this is not a JSON-RPC message; send one object a line, with "jsonrpc":"2.0" and a method`)
		return
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && !c.begin(request) {
		// Under its own id, the refusal would pass for the answer to the first request.
		c.refuse(nil, jsonrpc.CodeInvalidRequest, "a request with this id has not been answered yet; give each request its own id")
		return
	}
	select {
	case c.incoming <- message:
	case <-c.closed:
	}
}

// begin opens a request's exchange, unless its id is in use.
func (c *lineConn) begin(request *jsonrpc.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending[request.ID] != nil {
		return false
	}
	header := http.Header{}
	request.Extra = &mcp.RequestExtra{Header: header}
	c.pending[request.ID] = c.exchanges.begin(header)
	c.unanswered.Add(1)
	return true
}

func (c *lineConn) drain() {
	defer time.AfterFunc(drainTime, c.close).Stop()
	go func() {
		c.unanswered.Wait()
		c.close()
	}()
	<-c.closed
}

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	var e *exchange
	if response, ok := message.(*jsonrpc.Response); ok {
		c.mu.Lock()
		e = c.pending[response.ID]
		delete(c.pending, response.ID)
		c.mu.Unlock()
		// The SDK refuses a call that comes before the handshake with code 0, which is none.
		if _, coded := errors.AsType[*jsonrpc.Error](response.Error); response.Error != nil && !coded {
			response.Error = &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: response.Error.Error()}
		}
	}
	data, err := jsonrpc.EncodeMessage(message)
	// The protocol wants no answer to a cancelled request.
	if err == nil && (e == nil || !e.isCancelled()) {
		err = c.write(append(data, '\n'))
	}
	if e != nil {
		c.exchanges.end(e, err == nil)
		c.unanswered.Done()
	}
	return err
}

// refuse writes its own response, since the SDK's encoder leaves out a null id.
// If the write fails, so will the SDK's next, which closes the connection.
func (c *lineConn) refuse(id json.RawMessage, code int, message string) {
	if bytes.HasPrefix(id, []byte("{")) || bytes.HasPrefix(id, []byte("[")) {
		id = nil
	}
	_ = c.write(wire.Failure(id, code, message).Line())
}

func (c *lineConn) write(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(line)
	return err
}
