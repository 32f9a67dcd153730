package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"runtime/debug"
	"strconv"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/version"
	"github.com/tend/tend/internal/wire/quickjson"
)

// Route describes a mounted route.
type Route struct {
	Path string
	// Result is the type of a call's result, or of a stream's items.
	Request, Result reflect.Type
	Stream          bool
}

// Handle mounts a call.
func Handle[Req, Res any](s *Server, route api.Call[Req, Res], serve func(context.Context, api.Caller, Req) (Res, error)) {
	s.mountCall(Route{Path: string(route), Request: reflect.TypeFor[Req](), Result: reflect.TypeFor[Res]()},
		func(ctx context.Context, c api.Caller, req any) (any, error) { return serve(ctx, c, *req.(*Req)) })
}

// mountCall is not generic, since each route would have a copy of it in the binary.
func (s *Server) mountCall(route Route, serve func(ctx context.Context, c api.Caller, req any) (any, error)) {
	s.routes = append(s.routes, route)
	s.Mux.HandleFunc("POST "+route.Path, func(w http.ResponseWriter, r *http.Request) {
		var res any
		req := reflect.New(route.Request).Interface()
		err := s.guarded(w, r, req, func() (err error) {
			res, err = serve(r.Context(), api.CallerOf(r.URL.Query()), req)
			return err
		})
		if err != nil {
			WriteError(w, err)
		} else {
			writeJSON(w, http.StatusOK, res)
		}
	})
}

// HandleStream mounts a stream. Its send blocks while the client isn't reading.
func HandleStream[Req, Item any](s *Server, route api.Stream[Req, Item], serve func(ctx context.Context, c api.Caller, req Req, send func(Item) error) error) {
	s.routes = append(s.routes, Route{Path: string(route), Request: reflect.TypeFor[Req](), Result: reflect.TypeFor[Item](), Stream: true})
	s.Mux.HandleFunc("POST "+string(route), func(w http.ResponseWriter, r *http.Request) {
		begun := false
		write := func(frame api.Frame[Item]) error {
			if !begun {
				begun = true
				w.Header().Set("Content-Type", "application/x-ndjson")
			}
			if err := json.NewEncoder(w).Encode(frame); err != nil {
				return err
			}
			return http.NewResponseController(w).Flush()
		}
		ctx, leave := s.life.enter(r.Context())
		defer leave()
		var req Req
		err := s.guarded(w, r, &req, func() error {
			return serve(ctx, api.CallerOf(r.URL.Query()), req, func(item Item) error { return write(api.Frame[Item]{Item: &item}) })
		})
		// A write that fails here has nobody left to tell.
		switch {
		case err == nil || ctx.Err() != nil:
			_ = write(api.Frame[Item]{End: true})
		case begun:
			_ = write(api.Frame[Item]{Error: api.ErrorOf(err)})
		default:
			WriteError(w, err)
		}
	})
}

// guarded decodes a request into req, and serves it. A panic fails that request alone.
func (s *Server) guarded(w http.ResponseWriter, r *http.Request, req any, serve func() error) (err error) {
	defer s.memory.NoteWork()
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic", "route", r.URL.Path, "cause", cause, "stack", string(debug.Stack()))
			err = api.Errorf(api.Internal, "tend has a bug (%v); please report it, with %s", cause, s.Home.DaemonLog())
			s.life.panicked()
		}
	}()
	if err := s.life.admit(r); err != nil {
		return err
	}
	body, err := readBody(w, r, s.Settings.Limits.Request)
	if err != nil {
		return err
	}
	if len(body) > 0 {
		if err := json.Unmarshal(body, req); err != nil {
			return badJSON(err)
		}
	}
	return serve()
}

func readBody(w http.ResponseWriter, r *http.Request, limit config.Size) ([]byte, error) {
	var body bytes.Buffer
	into := io.Discard // if it is too long; a client that can't send any of it would miss the refusal
	if r.ContentLength <= int64(limit) {
		body.Grow(int(max(0, r.ContentLength)) + bytes.MinRead)
		into = &body
	}
	_, err := io.Copy(into, http.MaxBytesReader(w, r.Body, int64(limit)))
	if _, tooBig := errors.AsType[*http.MaxBytesError](err); tooBig {
		return nil, api.Errorf(api.Limit, "the request is over the limit of %s; send less at a time, or raise limits.request in config.toml", limit)
	} else if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot read the request: %v", err)
	}
	return body.Bytes(), nil
}

func badJSON(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return api.Errorf(api.Invalid, "the field %s can't be a JSON %s; see the API's reference", wrong.Field, wrong.Value)
	}
	return api.Errorf(api.Invalid, "the request is not the JSON object that this route takes: %v", err)
}

func (s *Server) unknownRoute(w http.ResponseWriter, r *http.Request) {
	// A newer tend's first call may well be to a new route.
	if err := s.life.admit(r); err != nil {
		WriteError(w, err)
		return
	}
	remedy := "use a client of the same version, or run tend daemon restart with the newer tend"
	if client := r.Header.Get(api.HeaderVersion); version.Newer(version.String(), client) {
		remedy = "this tend (" + client + ") is older, so upgrade it, and restart the agent host if it runs there"
	}
	WriteError(w, api.Errorf(api.Unsupported, "the daemon (%s) has no route %s %.100q; %s", version.String(), r.Method, r.URL.Path, remedy))
}

// WriteError answers a request with an error, as every route does.
func WriteError(w http.ResponseWriter, err error) {
	e := api.ErrorOf(err)
	writeJSON(w, e.Kind.HTTPStatus(), e)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	text, err := quickjson.Marshal(value)
	if err != nil {
		WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text) // a client that has gone will ask again
}

// AllRoutes returns the routes of a daemon with the given extensions, without running one.
func AllRoutes(dir home.Dir, extensions ...Extension) ([]Route, error) {
	db, err := store.Open(dir.Store())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	s := &Server{Home: dir, Settings: config.Default(), Store: db}
	err = s.mount(nil, extensions)
	return s.routes, err
}
