package dashboard

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"

	"github.com/tend/tend/api"
)

// forward makes a request of the API on the person's behalf, and yields each JSON value
// of the answer. The handler can get no further ahead than the loop lets it.
// A request that is made again under the same id takes effect once; a caller with none gets a new one.
func (s *site) forward(ctx context.Context, path string, c api.Caller, req any) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		r, err := apiRequest(ctx, path, c, req)
		if err != nil {
			yield(nil, err)
			return
		}
		body, pipe := io.Pipe()
		defer body.Close()
		w := &pipedResponse{PipeWriter: pipe, header: http.Header{}, status: http.StatusOK}
		go w.serve(s.api, r)

		for decoder := json.NewDecoder(body); ; {
			var value json.RawMessage
			if err := decoder.Decode(&value); err != nil {
				yield(nil, api.Errorf(api.Unavailable, "the daemon's answer was cut short: %v; try again", err))
				return
			}
			if w.status != http.StatusOK {
				failure := &api.Error{Kind: api.Internal, Message: http.StatusText(w.status)}
				_ = json.Unmarshal(value, failure)
				yield(nil, failure)
				return
			}
			if !yield(value, nil) {
				return
			}
		}
	}
}

func apiRequest(ctx context.Context, path string, c api.Caller, req any) (*http.Request, error) {
	text, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	query := api.Caller{Owner: person, Workspace: c.Workspace, Request: cmp.Or(c.Request, rand.Text())}.Query()
	return http.NewRequestWithContext(ctx, http.MethodPost, "http://tend"+path+"?"+query, bytes.NewReader(text))
}

// pipedResponse carries a handler's answer to a reader in the same process.
// Its status is set before the first write, and so may be read after the first read.
type pipedResponse struct {
	*io.PipeWriter
	header http.Header
	status int
}

func (w *pipedResponse) Header() http.Header    { return w.header }
func (w *pipedResponse) WriteHeader(status int) { w.status = status }
func (w *pipedResponse) Flush()                 {}

// serve confines a panic to its request, as a server does.
func (w *pipedResponse) serve(handler http.Handler, r *http.Request) {
	defer func() {
		if value := recover(); value != nil {
			w.CloseWithError(fmt.Errorf("%v", value))
		}
		w.Close()
	}()
	handler.ServeHTTP(w, r)
}
