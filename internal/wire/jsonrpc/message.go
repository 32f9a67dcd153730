// Package jsonrpc reads and writes JSON-RPC 2.0, one message a line. It leaves
// params and results as they came, so that a message can be passed on unchanged.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
)

// Error codes.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
)

// Why a line is no message.
var (
	ErrNotJSON   = errors.New("the line is not JSON")
	ErrNotObject = errors.New("the line is not one JSON-RPC object")
)

// Message is a request, a notification or a reply. A member that is absent is nil.
type Message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  json.RawMessage `json:"error"`
}

// Parse reads one line. The message shares no memory with it.
func Parse(line []byte) (Message, error) {
	var m Message
	err := json.Unmarshal(line, &m)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return Message{}, ErrNotJSON
	}
	if err != nil || !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
		return Message{}, ErrNotObject
	}
	// Some libraries write every member, and null for those that don't apply.
	if isNull(m.Error) {
		m.Error = nil
	}
	if m.Error != nil {
		m.Result = nil
	}
	if isNull(m.ID) && m.Method != "" {
		m.ID = nil
	}
	return m, nil
}

func isNull(value json.RawMessage) bool { return string(value) == "null" }

// IsRequest reports whether m awaits a reply.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsReply reports whether m answers a request. A message with a method never
// does, whatever its id.
func (m Message) IsReply() bool { return m.Method == "" && m.ID != nil }

// Line encodes m, with its line feed. Its members must hold no line break: see [Compact].
func (m Message) Line() []byte {
	line := make([]byte, 0, 80+len(m.ID)+len(m.Method)+len(m.Params)+len(m.Result)+len(m.Error))
	line = append(line, `{"jsonrpc":"2.0"`...)
	add := func(key string, value []byte) {
		if value != nil {
			line = append(append(line, key...), value...)
		}
	}
	add(`,"id":`, m.ID)
	if m.Method != "" {
		add(`,"method":`, Encode(m.Method))
	}
	add(`,"params":`, m.Params)
	add(`,"result":`, m.Result)
	add(`,"error":`, m.Error)
	return append(line, "}\n"...)
}

// Reply returns the successful answer to the request with the given id.
func Reply(id json.RawMessage, result any) Message {
	return Message{ID: id, Result: Encode(result)}
}

// Failure returns an error answer. A nil id is written as null.
func Failure(id json.RawMessage, code int, text string) Message {
	if id == nil {
		id = json.RawMessage("null")
	}
	return Message{ID: id, Error: Encode(Object{"code": code, "message": text})}
}

// Notification returns a message that awaits no reply.
func Notification(method string, params any) Message {
	return Message{Method: method, Params: Encode(params)}
}

// Object is a JSON object under construction.
type Object = map[string]any

// Encode returns the JSON of a value that is known to have one.
func Encode(value any) json.RawMessage {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(value); err != nil {
		return json.RawMessage("null")
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// Compact returns value on one line.
func Compact(value json.RawMessage) (json.RawMessage, error) {
	var b bytes.Buffer
	err := json.Compact(&b, value)
	return b.Bytes(), err
}

// Get returns the member at a path of keys, or nil.
func Get(value json.RawMessage, path ...string) json.RawMessage {
	for _, key := range path {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil {
			return nil
		}
		value = members[key]
	}
	return value
}

// Text returns the string at a path of keys, or "".
func Text(value json.RawMessage, path ...string) string {
	var text string
	_ = json.Unmarshal(Get(value, path...), &text)
	return text
}

// Set returns object with the member at a path of keys replaced, or removed if
// member is nil. Whatever on the path is not an object becomes one.
func Set(object, member json.RawMessage, path ...string) json.RawMessage {
	if len(path) == 0 {
		return member
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	if members[path[0]] = Set(members[path[0]], member, path[1:]...); members[path[0]] == nil {
		delete(members, path[0])
	}
	return Encode(members)
}

// Key returns a form of id that is the same however its sender escaped it, and
// that differs between 1 and "1".
func Key(id json.RawMessage) string {
	if bytes.IndexByte(id, '\\') >= 0 {
		return string(Encode(Text(id)))
	}
	return string(id)
}

// NumberedID returns the id "rpc-N".
func NumberedID(n int64) json.RawMessage {
	return append(strconv.AppendInt([]byte(`"rpc-`), n, 10), '"')
}
