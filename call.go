package tend

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/quickjson"
)

// call makes a request, and makes it again under the same id if the daemon goes away.
func call[Req, Res any](ctx context.Context, c *Client, route api.Call[Req, Res], req Req) (res Res, err error) {
	err = c.callAs(ctx, rand.Text(), string(route), req, &res)
	return res, err
}

// callAs is not generic, since each route would have a copy of it in the binary.
func (c *Client) callAs(ctx context.Context, id, path string, req, res any) error {
	began := time.Now()
	for retry := newRetry(); ; {
		tried := time.Now()
		err := c.callOnce(ctx, api.Caller{Request: id, Elapsed: tried.Sub(began)}, path, req, res)
		if !transient(err) {
			return err
		}
		if time.Since(tried) > patience/2 {
			retry.reset() // it was a long wait, not a failing daemon
		}
		if !retry.pause(ctx) {
			return gaveUp(ctx, err)
		}
	}
}

// callOnce makes a request that is never repeated. Of caller, it uses Request and Elapsed.
func (c *Client) callOnce(ctx context.Context, caller api.Caller, path string, req, res any) error {
	if c.lease != nil && path != string(api.Ack) {
		if err := c.lease.prepare(ctx); err != nil {
			return err
		}
	}
	quickjson.Prepare(res)
	sent := time.Now()
	response, err := c.post(ctx, path, req, caller)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// The length is only a hint of what to allocate, and may come from another machine.
	text := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), 16<<20)+bytes.MinRead))
	if _, err := text.ReadFrom(response.Body); err != nil {
		return err
	}
	if err := quickjson.Unmarshal(text.Bytes(), res); err != nil {
		return api.Errorf(api.Unsupported, "cannot read the daemon's answer: %v; run the same version of tend on both sides", err)
	}
	if carrier, ok := res.(interface{ Delivered() *api.Delivery }); ok && c.lease != nil {
		c.lease.claim(carrier.Delivered(), sent)
	}
	return nil
}

// post sends one request, and returns a successful answer, whose body the caller closes.
func (c *Client) post(ctx context.Context, path string, req any, caller api.Caller) (*http.Response, error) {
	text, err := json.Marshal(req)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot encode the request: %v", err)
	}
	request := &http.Request{
		Method:        http.MethodPost,
		URL:           &url.URL{Scheme: "http", Host: "tend", Path: path, RawQuery: c.identify(caller).Query()},
		Header:        http.Header{"Content-Type": {"application/json"}, "User-Agent": nil},
		Body:          io.NopCloser(bytes.NewReader(text)),
		GetBody:       func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil },
		ContentLength: int64(len(text)),
	}
	if o := c.options; o.Version != "" && o.Binary != "" && o.Dial == nil && !o.NoStart {
		request.Header.Set(api.HeaderVersion, o.Version)
		request.Header.Set(api.HeaderBinary, url.PathEscape(o.Binary))
	}
	response, err := c.http.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusRequestHeaderFieldsTooLarge {
		return nil, api.Errorf(api.Limit, "the workspace and owner are over the limit of 1 MiB; shorten them")
	}
	var failure api.Error
	if err := json.NewDecoder(response.Body).Decode(&failure); err != nil || failure.Kind == "" {
		return nil, errors.New("the daemon answered " + response.Status)
	}
	return nil, &failure
}

// identify adds this client's workspace, owner and lease to caller.
func (c *Client) identify(caller api.Caller) api.Caller {
	caller.Workspace, caller.Owner = c.options.Workspace, c.options.Owner
	if c.lease != nil {
		caller.Lease = c.lease.ID
	}
	return caller
}

// transient reports whether err is a cut connection or a daemon on its way out.
func transient(err error) bool {
	if e, ok := errors.AsType[*api.Error](err); ok {
		return e.Kind == api.Restarting
	}
	return err != nil
}

func gaveUp(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return api.Errorf(api.Unavailable, "cannot reach the daemon: %v; run tend doctor", err)
}
