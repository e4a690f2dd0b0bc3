package mcpd

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Kind is the cause of a failed request, for code to switch on.
type Kind string

// The kinds that are about mcpd and the way to it.
const (
	// Unreachable is a connection that failed or timed out.
	Unreachable Kind = "unreachable"
	// RateLimited is mcpd's own 429. mcpd is up.
	RateLimited Kind = "rate_limited"
	// TokenRefused is a token that is missing, wrong or expired.
	TokenRefused Kind = "refused"
	// Forbidden is a token that lacks a permission.
	Forbidden Kind = "forbidden"
	// NotFound is a row that is gone, or hidden from the token.
	NotFound Kind = "not_found"
	// Conflict is a name that is taken, or a row that is in use.
	Conflict Kind = "conflict"
	// Ignored is a write that mcpd accepted, and did not store as it was sent.
	Ignored Kind = "ignored"
	// BadReply is a reply that is not what was asked for, such as a login page or a redirect.
	BadReply Kind = "bad_reply"
)

// The kinds that can also come from a row's backend.
const (
	// Starting is a backend that is loading its model, or is stopped. The two look the same.
	Starting Kind = "starting"
	// Unavailable is a server that is overloaded, or a gateway or proxy that gave up waiting for one.
	Unavailable Kind = "unavailable"
	// SlotTaken is a server that holds one model at a time, and is busy with another.
	SlotTaken Kind = "slot_taken"
	// NoAnswer is an inference whose caller stopped waiting.
	NoAnswer Kind = "no_answer"
	// UnknownModel is a backend that does not serve the row's model.
	UnknownModel Kind = "unknown_model"
	// BadKey is a row's key that the backend refused, or that mcpd could not read from its Secret.
	BadKey Kind = "bad_key"
	// NoCredit is a backend that wants money, or a budget that is spent.
	NoCredit Kind = "no_credit"
	// BadRequest is a refusal of what the request holds.
	BadRequest Kind = "bad_request"
	// EmptyCompletion is a reply from a live model that holds no text.
	EmptyCompletion Kind = "empty_completion"
	// CannotInfer is a row whose type runs no inference.
	CannotInfer Kind = "cannot_infer"
	// Failed is any other failure. Waiting does not help.
	Failed Kind = "failed"
)

// Temporary reports whether the same request may work later, with nothing changed.
func (k Kind) Temporary() bool {
	return k == Unreachable || k == RateLimited || k == Starting || k == Unavailable || k == SlotTaken || k == NoAnswer
}

// Error is a request that failed. Its text holds no secret. Find it with [errors.As], or use [KindOf].
type Error struct {
	// Kind is the cause.
	Kind Kind
	// Status is the HTTP status of the reply. It is 0 when no usable reply came. When [Client.Forward] finds an error
	// inside a 200, it is the status that the error names, or else 502.
	Status int
	// Message is the server's own words, or else what went wrong.
	Message string
	// RetryAfter is how long the server asked us to wait.
	RetryAfter time.Duration
	// MayHaveApplied is set when a write may have changed the row, or a prompt may have reached the model, despite the failure.
	MayHaveApplied bool
	// Fields lists what mcpd did not store, when Kind is Ignored.
	Fields []Field

	peer   string
	cause  error
	header http.Header    // the refusal's headers, for Response
	body   map[string]any // the refusal in OpenAI's shape, with secrets masked
}

func (e *Error) Error() string {
	switch {
	case e.peer == "":
		return e.Message
	case e.Status != 0:
		return fmt.Sprintf("%s answered HTTP %d: %s", e.peer, e.Status, e.Message)
	case e.Kind == NoAnswer:
		return fmt.Sprintf("stopped waiting for the model's answer through %s: %s", e.peer, e.Message)
	case e.Kind == Unreachable:
		return fmt.Sprintf("%s is unreachable: %s", e.peer, e.Message)
	}
	return fmt.Sprintf("cannot use %s: %s", e.peer, e.Message)
}

// Unwrap gives the context's error when that is what ended the request.
func (e *Error) Unwrap() error { return e.cause }

// Details returns the Error inside err, or the zero Error if there is none.
func Details(err error) Error {
	if err == nil {
		return Error{}
	}
	e := new(Error)
	errors.As(err, &e)
	return *e
}

// KindOf returns the Kind of the Error inside err, or "" if there is none.
func KindOf(err error) Kind { return Details(err).Kind }

// IsNotFound reports whether err says that there is no such row.
func IsNotFound(err error) bool { return KindOf(err) == NotFound }
