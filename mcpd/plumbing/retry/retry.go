// Package retry paces and counts the tries of a request. Like all of plumbing, it is public only because the modules
// of this repository share it, and it may change in any release.
package retry

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Pauses gives the growing pauses between tries. The longest is 3 s.
func Pauses() backoff.BackOff {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 200 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2.5, MaxInterval: 2500 * time.Millisecond,
	}
	pauses.Reset()
	return pauses
}

type impatientKey struct{}

// Impatient returns a context in which an inference is not retried while its backend is starting or unavailable.
// It is for a caller that has another row to go to, or that does its own waiting.
func Impatient(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatientKey{}, true)
}

// IsImpatient reports whether ctx comes from Impatient.
func IsImpatient(ctx context.Context) bool { return ctx.Value(impatientKey{}) != nil }

type countKey struct{}

// Count returns a context in which each Pause that passes adds one to n.
func Count(ctx context.Context, n *atomic.Int64) context.Context {
	return context.WithValue(ctx, countKey{}, n)
}

// Pause waits before another try, and reports false if ctx ends first.
func Pause(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	if ctx.Err() != nil {
		return false
	}
	if n, ok := ctx.Value(countKey{}).(*atomic.Int64); ok {
		n.Add(1)
	}
	return true
}
