// Package guard wraps one provider operation or tool call: it recovers a panic, removes secrets from the error,
// and logs one line.
package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
)

// Outcome sorts the ways that a call ends.
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"
	Transient   Outcome = "transient"
	BadArgument Outcome = "bad_argument"
	Panic       Outcome = "panic"
	BadConfig   Outcome = "configuration"
	Canceled    Outcome = "canceled"
	Failed      Outcome = "failed"
)

// A log line keeps this much of each string, and of the arguments in all.
const (
	maxLoggedText = 200
	maxLoggedArgs = 4 << 10
)

type sorted struct {
	error
	outcome Outcome
	stack   string
}

func (e *sorted) Unwrap() error { return e.error }

// As gives err an outcome that its type does not show.
func As(outcome Outcome, err error) error {
	if err == nil {
		return nil
	}
	return &sorted{error: err, outcome: outcome}
}

// Sort returns the outcome of a call that returned err.
func Sort(err error) Outcome {
	if e, ok := errors.AsType[*sorted](err); ok {
		return e.outcome
	}
	switch {
	case err == nil:
		return OK
	case errors.Is(err, context.Canceled):
		return Canceled
	case httpjson.Transient(err), errors.Is(err, context.DeadlineExceeded):
		return Transient
	case httpjson.Denied(err):
		return BadConfig
	}
	return Failed
}

// Recover runs f and turns its panic into an error. A goroutine that a call starts needs its own.
func Recover(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &sorted{fmt.Errorf("internal error, please report it: panic: %v", cause), Panic, string(debug.Stack())}
		}
	}()
	return f()
}

// Call is one guarded call.
type Call struct {
	Operation string
	// Args is a JSON-like value for the log. The call itself may set it, once it knows what is secret.
	Args any
	// Log receives one line of JSON, with no line end.
	Log func(line string)
}

// Run calls f. Whatever f gives to redact.Add appears neither in the error's text nor in the log.
func (c *Call) Run(ctx context.Context, f func(context.Context) error) error {
	var retries atomic.Int64
	ctx = httpjson.CountRetries(redact.Scope(ctx), &retries)
	start := time.Now()
	err := Recover(func() error { return f(ctx) })

	line := struct {
		Time      time.Time `json:"time"`
		Operation string    `json:"operation"`
		Args      any       `json:"arguments"`
		Latency   float64   `json:"latencyMs"`
		Outcome   Outcome   `json:"outcome"`
		Retries   int64     `json:"retries"`
		Error     string    `json:"error,omitempty"`
		Stack     string    `json:"stack,omitempty"`
	}{
		Time: start.UTC(), Operation: redact.Short(ctx, c.Operation, maxLoggedText), Args: logged(ctx, c.Args),
		Latency: float64(time.Since(start).Microseconds()) / 1000, Outcome: Sort(err), Retries: retries.Load(),
	}
	if err != nil {
		if e, ok := errors.AsType[*sorted](err); ok {
			line.Stack = e.stack
		}
		line.Error = redact.Short(ctx, err.Error(), 5*maxLoggedText)
		err = As(line.Outcome, errors.New(redact.Text(ctx, err.Error())))
	}
	text, _ := json.Marshal(line) // logged has made sure that Args marshals
	c.Log(string(text))
	return err
}

func logged(ctx context.Context, args any) any {
	args = shorten(ctx, args)
	text, err := json.Marshal(args)
	if err != nil {
		return err.Error()
	}
	if len(text) > maxLoggedArgs {
		return redact.Short(ctx, string(text), maxLoggedArgs)
	}
	return json.RawMessage(text)
}

func shorten(ctx context.Context, value any) any {
	switch v := value.(type) {
	case string:
		return redact.Short(ctx, v, maxLoggedText)
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = shorten(ctx, item)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[redact.Short(ctx, key, maxLoggedText)] = shorten(ctx, item)
		}
		return out
	}
	return value
}
