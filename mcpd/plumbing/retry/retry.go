// Package retry paces and counts the tries of a request. Like all of plumbing, it is public only because the modules
// of this repository share it, and it may change in any release.
package retry

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Pauses gives the growing pauses between tries. The longest, 3 s, bounds how late a model that has loaded is noticed.
func Pauses() backoff.BackOff {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 200 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2.5, MaxInterval: 2500 * time.Millisecond,
	}
	pauses.Reset()
	return pauses
}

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
