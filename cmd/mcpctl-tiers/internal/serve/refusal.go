package serve

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/httpserver"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// statusCallerLeft is nginx's status for a caller that hung up. It appears only in the log.
const statusCallerLeft = 499

// refusal is an error of our own. Those of mcpd and of a backend come from HTTPClient as replies, and are passed on.
type refusal struct {
	status        int
	code, message string
}

// refusalFor gives an error of HTTPClient its status.
func refusalFor(ctx context.Context, err error) refusal {
	miss, isMiss := errors.AsType[*resolver.MissError](err)
	switch kind := mcpd.KindOf(err); {
	case errors.Is(context.Cause(ctx), httpserver.ErrStopping):
		return refusal{http.StatusServiceUnavailable, "shutting_down", "the server is shutting down, so the call was stopped before it had an answer"}
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refusal{http.StatusRequestTimeout, "request_timeout", "the request did not arrive within " + httpserver.ReadTimeout.String()}
	case ctx.Err() != nil:
		return refusal{statusCallerLeft, "caller_left", "the caller hung up"}
	case isMiss && miss.Cause == resolver.EmptyTier:
		return refusal{http.StatusServiceUnavailable, "empty_tier", err.Error()}
	case isMiss && miss.Cause == resolver.Refused: // not a 401, which would blame the caller's key
		return refusal{http.StatusBadGateway, "mcpd_login_refused", err.Error()}
	case isMiss, kind == mcpd.Unreachable:
		return refusal{http.StatusServiceUnavailable, "mcpd_unreachable", err.Error()}
	case errors.As(err, new(*http.MaxBytesError)):
		return refusal{http.StatusRequestEntityTooLarge, "request_too_large", err.Error()}
	case kind == mcpd.UnknownModel:
		return refusal{http.StatusNotFound, "model_not_found", err.Error()}
	case kind == mcpd.BadRequest:
		return refusal{http.StatusBadRequest, "invalid_request", err.Error()}
	}
	return refusal{http.StatusBadGateway, "bad_reply", err.Error()}
}

func (r refusal) send(w http.ResponseWriter) {
	errorType := "invalid_request_error"
	if r.status >= http.StatusInternalServerError {
		errorType = "server_error"
	}
	if logged, ok := w.(*call); ok {
		logged.refusal = r
	}
	body, _ := json.Marshal(map[string]any{"error": map[string]any{"message": r.message, "type": errorType, "param": nil, "code": r.code}}) // strings always marshal
	sendJSON(w, r.status, string(body))
}
