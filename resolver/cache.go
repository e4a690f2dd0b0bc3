package resolver

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// The longest Retry-After that is obeyed in full.
const maxAskedPause = time.Minute

// reading is what one list of the rows says of both tiers. It does not change once done is closed.
type reading struct {
	fast, heavy Choice
	started     time.Time // its age counts from here, since mcpd may have answered at once
	due         time.Time // from then on, a call starts the next reading
	expires     time.Time // from then on, a call waits for the next reading
	done        chan struct{}
}

func (read *reading) choice(typed Tier) *Choice {
	switch tier, err := mcpd.ParseTier(string(typed)); {
	case err != nil:
		return unknownTier(err)
	case tier == Fast:
		return &read.fast
	}
	return &read.heavy
}

func (read *reading) miss(cause Cause, reason string) *reading {
	read.fast = Choice{Result{Cause: cause, Reason: reason}, []string{}, []Skip{}}
	read.heavy = read.fast
	return read
}

// read returns a reading that is young enough or, if afresh, one that begins after this call.
func (r *Resolver) read(ctx context.Context, afresh bool) *reading {
	if r == nil || r.client == nil {
		return new(reading).miss(Unreachable, "the resolver was not made by FromEnv or New")
	}
	if ctx == nil {
		ctx = context.Background()
	}
	now := time.Now()
	if afresh || r.maxAge == 0 {
		return r.wait(ctx, r.flight.Load(), time.Time{})
	}
	last := r.last.Load()
	// A good reading outranks a failed refresh. A failure is served too, so that an outage makes nobody wait.
	for _, known := range [...]*reading{r.good.Load(), last} {
		if last != nil && known != nil && now.Before(known.expires) {
			if !now.Before(last.due) {
				r.start(ctx, last)
			}
			return known
		}
	}
	return r.wait(ctx, last, now.Add(-r.maxAge))
}

// wait returns the first reading after stale that began no earlier than oldest.
func (r *Resolver) wait(ctx context.Context, stale *reading, oldest time.Time) *reading {
	timeout := time.NewTimer(r.timeout - r.timeout/40) // returning takes time too
	defer timeout.Stop()
	for read := stale; ctx.Err() == nil; {
		if read == nil {
			read = r.start(ctx, nil)
		}
		select {
		case <-read.done:
			if read != stale && !read.started.Before(oldest) {
				return read
			}
			read = r.start(ctx, read)
		case <-timeout.C:
			return new(reading).miss(Unreachable, fmt.Sprintf("mcpd is unreachable: no list of rows within %s", r.timeout))
		case <-ctx.Done():
		}
	}
	return new(reading).miss(Canceled, fmt.Sprintf("the caller gave up before mcpd answered: %v", context.Cause(ctx)))
}

// start returns the reading that follows seen, starting it unless another caller has.
func (r *Resolver) start(ctx context.Context, seen *reading) *reading {
	for {
		flight := r.flight.Load()
		if flight != seen {
			return flight
		}
		next := &reading{started: time.Now(), done: make(chan struct{})}
		if r.flight.CompareAndSwap(seen, next) {
			go r.fetch(context.WithoutCancel(ctx), next)
			return next
		}
	}
}

// fetch fills in a reading. It belongs to no caller, so no caller's cancellation can fail the rest.
func (r *Resolver) fetch(ctx context.Context, read *reading) {
	defer close(read.done)
	err := r.pick(ctx, read)
	read.due, read.expires = read.started.Add(r.maxAge/2), read.started.Add(r.maxAge)
	if err != nil {
		if httpjson.Denied(err) {
			read.miss(Refused, err.Error())
		} else {
			read.miss(Unreachable, "cannot list the rows: "+err.Error())
		}
		read.due = time.Now().Add(max(min(r.maxAge, DefaultMaxAge)/2, min(httpjson.Details(err).RetryAfter, maxAskedPause)))
		read.expires = read.due.Add(r.maxAge/2 + r.timeout) // long enough for the next reading to end
	} else {
		r.good.Store(read)
		// A timer ends the warm spell, so that a warm call need not read the clock, which costs more than all else
		// that it does. The timer can be late by half the age limit before an answer is too old.
		r.warm.Store(nil)
		if left := time.Until(read.due); left > 0 {
			r.warm.Store(read)
			time.AfterFunc(left, func() { r.warm.CompareAndSwap(read, nil) })
		}
	}
	r.last.Store(read)
}

func (r *Resolver) pick(ctx context.Context, read *reading) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	// Just inside the callers' own limit, so that they get the real cause.
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout-r.timeout/20, fmt.Errorf("timed out after %s", r.timeout))
	defer cancel()
	rows, err := r.client.List(ctx)
	read.fast, read.heavy = Pick(rows, Fast, r.prefer[Fast]), Pick(rows, Heavy, r.prefer[Heavy])
	return err
}
