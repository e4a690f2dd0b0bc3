// Package guard wraps one provider operation or tool call: it recovers a panic, and logs one line.
package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/retry"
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

// A log line keeps this much of the error, and of the arguments.
const (
	maxLoggedError = 1000
	maxLoggedArgs  = 4 << 10
)

type marked struct {
	error
	outcome Outcome
	stack   string
}

func (e *marked) Unwrap() error { return e.error }

// As gives err an outcome that its type does not show.
func As(outcome Outcome, err error) error {
	if err == nil {
		return nil
	}
	return &marked{error: err, outcome: outcome}
}

// OutcomeOf returns the outcome of a call that returned err.
func OutcomeOf(err error) Outcome {
	if e, ok := errors.AsType[*marked](err); ok {
		return e.outcome
	}
	switch kind := mcpd.KindOf(err); {
	case err == nil:
		return OK
	case errors.Is(err, context.Canceled):
		return Canceled
	case kind.Temporary(), errors.Is(err, context.DeadlineExceeded):
		return Transient
	case kind == mcpd.TokenRefused, kind == mcpd.Forbidden:
		return BadConfig
	}
	return Failed
}

// Recover runs f and turns its panic into an error. A goroutine that a call starts needs its own.
func Recover(ctx context.Context, f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			text := redact.Text(ctx, fmt.Sprint(cause), maxLoggedError)
			err = &marked{fmt.Errorf("internal error, please report it: panic: %s", text), Panic, string(debug.Stack())}
		}
	}()
	return f()
}

// Call is one guarded call.
type Call struct {
	Operation string
	// Args is a JSON-like value with no secret in it, for the log. The call itself may set it.
	Args any
}

// Run calls f with a context that collects secrets, and logs how it ended.
func (c *Call) Run(ctx context.Context, log *slog.Logger, f func(context.Context) error) error {
	var retries atomic.Int64
	ctx = retry.Count(redact.Scope(ctx), &retries)
	start := time.Now()
	err := Recover(ctx, func() error { return f(ctx) })

	level, outcome := slog.LevelInfo, OutcomeOf(err)
	line := []any{
		"operation", c.Operation, "arguments", loggable(c.Args), "latencyMs", float64(time.Since(start).Microseconds()) / 1000,
		"outcome", outcome, "retries", retries.Load(),
	}
	if err != nil {
		level, line = slog.LevelError, append(line, "error", redact.Cut(err.Error(), maxLoggedError))
	}
	if e, ok := errors.AsType[*marked](err); ok && e.stack != "" {
		line = append(line, "stack", e.stack)
	}
	log.Log(ctx, level, "call", line...)
	return err
}

func loggable(args any) any {
	text, err := json.Marshal(args)
	if err != nil {
		return err.Error()
	} else if len(text) > maxLoggedArgs {
		return redact.Cut(string(text), maxLoggedArgs)
	}
	return json.RawMessage(text)
}
