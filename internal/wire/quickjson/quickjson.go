// Package quickjson encodes and decodes the daemon's answers. With the standard
// library, a list of 200 processes takes about 30% longer, from the command line or over MCP.
//
// It is not for requests or files: it ignores omitzero, and its errors name no field.
package quickjson

import (
	"reflect"
	"sync"

	"github.com/segmentio/encoding/json"
)

// Marshal returns the JSON of value.
func Marshal(value any) ([]byte, error) { return json.Marshal(value) }

// Unmarshal takes over text, which the strings that it decodes may be part of.
func Unmarshal(text []byte, into any) error {
	_, err := json.Parse(text, into, json.DontCopyString)
	return err
}

var prepared sync.Map

// Prepare begins to study the type that into points to, unless that has been done.
// It takes about as long as the daemon does to answer, so a command line does both at once.
func Prepare(into any) {
	kind := reflect.TypeOf(into).Elem()
	if _, done := prepared.LoadOrStore(kind, true); !done {
		go func() { _ = Unmarshal([]byte("null"), reflect.New(kind).Interface()) }()
	}
}
