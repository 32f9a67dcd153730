package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// Whatever comes first, every line that the server writes is JSON, and a last request is answered.
func FuzzStdio(f *testing.F) {
	f.Add("hello\n[]\n{\"id\":[1],\"method\":2}\n\xff\x00")
	f.Add(`{"jsonrpc":"2.0","id":1,"result":{}}` + "\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":{}}}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"clientInfo":{"name":"x"}}}` + "\n" +
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"process_list","_meta":{"progressToken":[]}}}` + "\n" +
		`{"jsonrpc":"2.0","id":2,"method":"tools/list","params":null}`)
	noDaemon := func(context.Context, string) (*tend.Lease, error) { return nil, errors.New("no daemon") }
	f.Fuzz(func(t *testing.T, input string) {
		const last = `{"jsonrpc":"2.0","id":"the last request","method":"ping"}` + "\n"
		in, toServer := io.Pipe()
		fromServer, out := io.Pipe()
		go func() { out.CloseWithError(ServeStdio(t.Context(), noDaemon, api.AttachRequest{}, in, out)) }()
		go func() { _, _ = io.WriteString(toServer, input+"\n"+last) }()
		defer toServer.Close()
		defer fromServer.Close()

		for lines := bufio.NewReader(fromServer); ; {
			line, err := lines.ReadString('\n')
			if err != nil || !json.Valid([]byte(line)) {
				t.Fatalf("got %q, %v", line, err)
			}
			if strings.Contains(line, `"id":"the last request"`) {
				return
			}
		}
	})
}
