package httpjson

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
)

// A rate limit can ask for a wait of a minute, twice the default timeout. Waits that the server asks for
// therefore have a budget of their own, of this many timeouts.
const askedWaitBudget = 5

type retriesKey struct{}

// CountRetries returns a context whose requests add their retries to n.
func CountRetries(ctx context.Context, n *atomic.Int64) context.Context {
	return context.WithValue(ctx, retriesKey{}, n)
}

// Pauses gives the growing pauses between tries.
func Pauses() backoff.BackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: 200 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2.5, MaxInterval: 4 * time.Second,
	}
}

// Do sends the request, and again after a transient failure: at least twice, and until the timeout has passed.
// A write is sent again only when the last try is known not to have taken effect.
func (c *Client) Do(ctx context.Context, req Request) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx = redact.Scope(ctx)
	redact.Add(ctx, c.Token)
	var body []byte
	if req.Body != nil {
		var err error
		if body, err = json.Marshal(req.Body); err != nil {
			return fmt.Errorf("cannot write the request as JSON: %w", err)
		}
	}
	if req.Retry == nil {
		req.Retry = Transient
	}

	pauses := Pauses()
	giveUp, askedLeft := time.Now().Add(c.Timeout), askedWaitBudget*c.Timeout
	unclear := false
	for tries := 1; ; tries++ {
		failure := c.try(ctx, req, body)
		if failure == nil {
			return nil
		}
		failure.peer = c.Name + " at " + c.Address
		// An earlier try can land late, so the doubt lasts.
		unclear = unclear || failure.MayHaveApplied
		failure.MayHaveApplied = unclear
		if unclear && req.Landed != nil {
			landed, err := req.Landed(ctx)
			if err != nil {
				return failure
			}
			if landed {
				return nil
			}
		}

		pause := pauses.NextBackOff()
		if failure.RetryAfter > 0 {
			pause = failure.RetryAfter
			askedLeft -= pause
			giveUp = giveUp.Add(pause)
		} else if left := time.Until(giveUp); left > 0 {
			pause = min(pause, left)
		} else if tries > 1 {
			return failure
		}
		if askedLeft < 0 {
			failure.Message += fmt.Sprintf(" (it asks for a wait of %s)", pause)
			return failure
		}
		if !req.Retry(failure) || !Sleep(ctx, pause) {
			failure.cause = context.Cause(ctx)
			return failure
		}
		if n, ok := ctx.Value(retriesKey{}).(*atomic.Int64); ok {
			n.Add(1)
		}
	}
}

// Sleep reports whether the pause passed with time left to use. It starts no pause that ctx would cut short.
func Sleep(ctx context.Context, pause time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= pause {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
