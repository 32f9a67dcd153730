package backend

import (
	"errors"
	"fmt"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/keeper/proto"
)

// Explain turns a back end's refusal into an error for a client, with its kind.
func Explain(doing string, err error) error {
	kind := api.Failure
	switch {
	case errors.Is(err, proto.ErrGone), errors.Is(err, proto.ErrShuttingDown):
		kind = api.Restarting
	case errors.Is(err, proto.ErrInputFull), errors.Is(err, proto.ErrLineTooLong):
		kind = api.Limit
	case errors.Is(err, proto.ErrInputClosed), errors.Is(err, proto.ErrNoTerminal):
		kind = api.Conflict
	case errors.Is(err, proto.ErrUnknownRun):
		return api.Errorf(api.Conflict, "%s: it has ended; restart it first", doing)
	}
	return &api.Error{Kind: kind, Message: fmt.Sprintf("%s: %v", doing, err)}
}
