package httpjson

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
)

const (
	maxErrorBody    = 64 << 10
	maxErrorMessage = 600
)

// Error is a request that failed. Its text holds no secret.
type Error struct {
	// Status is the HTTP status of a refusal. It is 0 when no usable reply came.
	Status int
	// Message is the server's own words, or else what went wrong.
	Message string
	// RetryAfter is how long the server asked us to wait.
	RetryAfter time.Duration
	// FromModel is set when an inference fails with the body of an OpenAI error: a backend wrote it, and mcpd passed it on.
	FromModel bool
	// Lost is set when the connection failed or timed out.
	Lost bool
	// MayHaveApplied is set when the server may have acted on the request all the same.
	MayHaveApplied bool

	peer      string
	abandoned bool
	cause     error
}

func (e *Error) Error() string {
	switch {
	case e.Status != 0:
		return fmt.Sprintf("%s answered HTTP %d: %s", e.peer, e.Status, e.Message)
	case e.abandoned:
		return fmt.Sprintf("stopped waiting for the model's answer through %s: %s", e.peer, e.Message)
	case e.Lost:
		return fmt.Sprintf("%s is unreachable: %s", e.peer, e.Message)
	default:
		return fmt.Sprintf("cannot use %s: %s", e.peer, e.Message)
	}
}

// Unwrap gives the context's error when that is what ended the request.
func (e *Error) Unwrap() error { return e.cause }

// Details returns the Error inside err, or the zero Error if there is none.
func Details(err error) Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return *e
	}
	return Error{}
}

// Transient reports whether the same request may work in a moment.
func Transient(err error) bool {
	e := Details(err)
	return e.Lost || e.Status == http.StatusTooManyRequests ||
		e.Status >= http.StatusBadGateway && e.Status <= http.StatusGatewayTimeout
}

// Denied reports whether the server that we called, and not a model behind it, refused our token.
func Denied(err error) bool {
	e := Details(err)
	return !e.FromModel && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden)
}

// refusal reads a reply that is not 2xx.
func refusal(ctx context.Context, resp *http.Response, inference bool) *Error {
	e := &Error{
		Status:         resp.StatusCode,
		RetryAfter:     retryAfter(resp.Header.Get("Retry-After")),
		MayHaveApplied: resp.StatusCode >= http.StatusInternalServerError,
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status is the answer; the body only adds to it
	message := string(body)
	var reply map[string]any
	if json.Unmarshal(body, &reply) == nil {
		_, nested := reply["error"].(map[string]any)
		e.FromModel = inference && (nested || reply["object"] == "error")
		if words := Words(reply); words != "" {
			message = words
		}
	}
	// mcpd passes on a backend's refusal of a key: as it is for an inference, and as a 422 with a status for a write.
	if inference && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden) ||
		e.Status == http.StatusUnprocessableEntity && reply["status"] != nil {
		message = redact.Keys(redact.Text(ctx, message))
	}
	if to := resp.Header.Get("Location"); to != "" {
		message = "a redirect to " + to + ", which is not followed; use the final address"
	}
	if e.Message = OneLine(ctx, message); e.Message == "" {
		e.Message = http.StatusText(resp.StatusCode)
	}
	return e
}

// Words finds the message in a JSON error body. Servers nest it in several ways.
func Words(body any) string {
	switch v := body.(type) {
	case nil:
		return ""
	case string:
		return v
	case map[string]any:
		var parts []string
		for _, key := range []string{"error", "message", "detail", "details"} {
			if words := Words(v[key]); words != "" {
				parts = append(parts, words)
			}
		}
		if len(parts) > 0 {
			return strings.Join(parts, ": ")
		}
	}
	text, _ := json.Marshal(body)
	return string(text)
}

// OneLine makes a server's text fit to print: no secret, no control character, and short.
func OneLine(ctx context.Context, text string) string {
	text = strings.ToValidUTF8(redact.Short(ctx, text, maxErrorMessage), "?")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
