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
)

// call makes a request, and makes it again under the same id if the daemon goes away.
func call[Req, Res any](ctx context.Context, c *Client, route api.Call[Req, Res], req Req) (Res, error) {
	return callAs(ctx, c, route, req, rand.Text())
}

func callAs[Req, Res any](ctx context.Context, c *Client, route api.Call[Req, Res], req Req, id string) (Res, error) {
	began := time.Now()
	for retry := newRetry(); ; {
		tried := time.Now()
		res, err := callOnce(ctx, c, route, req, api.Caller{Request: id, Elapsed: tried.Sub(began)})
		if !transient(err) {
			return res, err
		}
		if time.Since(tried) > patience/2 {
			retry.reset() // it was a long wait, not a failing daemon
		}
		if !retry.pause(ctx) {
			return res, gaveUp(ctx, err)
		}
	}
}

// callOnce makes a request that is never repeated. Of caller, it uses Request and Elapsed.
func callOnce[Req, Res any](ctx context.Context, c *Client, route api.Call[Req, Res], req Req, caller api.Caller) (res Res, err error) {
	if c.lease != nil && string(route) != string(api.Ack) {
		if err := c.lease.prepare(ctx); err != nil {
			return res, err
		}
	}
	sent := time.Now()
	body, err := c.post(ctx, string(route), req, caller)
	if err != nil {
		return res, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return res, err
	}
	if err := decode(text, &res); err != nil {
		return res, api.Errorf(api.Unsupported, "cannot read the daemon's answer: %v; run the same version of tend on both sides", err)
	}
	if carrier, ok := any(&res).(interface{ Delivered() *api.Delivery }); ok && c.lease != nil {
		c.lease.claim(carrier.Delivered(), sent)
	}
	return res, nil
}

// post sends one request, and returns the body of a successful answer.
func (c *Client) post(ctx context.Context, path string, req any, caller api.Caller) (io.ReadCloser, error) {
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
		return response.Body, nil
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
