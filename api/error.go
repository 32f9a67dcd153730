package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// ErrorKind is the stable part of an error; its message may change.
type ErrorKind string

// The kinds of error.
const (
	Invalid     ErrorKind = "invalid"     // the request is wrong, and nothing was done
	NotFound    ErrorKind = "not_found"   // no such process, agent or file
	Conflict    ErrorKind = "conflict"    // right in itself, but not in the present state
	Limit       ErrorKind = "limit"       // past a limit, which the message names
	Forbidden   ErrorKind = "forbidden"   // not for this caller
	Unsupported ErrorKind = "unsupported" // not on this system, or not in this version
	Failure     ErrorKind = "failed"      // tried, and did not work
	Restarting  ErrorKind = "restarting"  // the daemon is being replaced; try again
	Unavailable ErrorKind = "unavailable" // no daemon could be reached
	Internal    ErrorKind = "internal"    // a fault in tend or its storage
)

// Error is a failure with a stable kind, and a message that gives cause and remedy.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [Error] of the given kind.
func Errorf(kind ErrorKind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// KindOf returns the kind of err: empty for nil, [Internal] for a foreign error.
func KindOf(err error) ErrorKind {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Internal
}

// ErrorOf returns an error that is not nil in the form in which it is sent.
func ErrorOf(err error) *Error { return &Error{Kind: KindOf(err), Message: Brief(err.Error())} }

// Brief cuts the middle out of a message that repeats a huge input. The cause
// is at its start and the remedy at its end, and both stay.
func Brief(message string) string {
	const longestWord, longestMessage = 500, 3000
	if len(message) <= longestWord {
		return message
	}
	var b strings.Builder
	for word := range strings.SplitAfterSeq(message, " ") {
		b.WriteString(withoutMiddle(word, longestWord))
	}
	return withoutMiddle(b.String(), longestMessage)
}

func withoutMiddle(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	kept := longest / 3
	return strings.ToValidUTF8(fmt.Sprintf("%s…(%d bytes cut)…%s", text[:kept], len(text)-2*kept, text[len(text)-kept:]), "")
}

// WithKind gives a kind to an error that has none. It returns nil for nil.
func WithKind(kind ErrorKind, err error) error {
	if _, has := errors.AsType[*Error](err); has || err == nil {
		return err
	}
	return &Error{Kind: kind, Message: err.Error()}
}

// HTTPStatus returns the status that an error of this kind is sent with.
func (k ErrorKind) HTTPStatus() int {
	switch k {
	case Invalid:
		return http.StatusBadRequest
	case NotFound:
		return http.StatusNotFound
	case Conflict:
		return http.StatusConflict
	case Limit, Failure:
		return http.StatusUnprocessableEntity
	case Forbidden:
		return http.StatusForbidden
	case Unsupported:
		return http.StatusNotImplemented
	case Restarting, Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
