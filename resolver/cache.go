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
	failed      bool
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
	read.heavy, read.failed = read.fast, true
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
	now, last := time.Now(), r.last.Load()
	switch {
	case r.maxAge == 0:
		own := &reading{started: now, done: make(chan struct{})}
		go r.fetch(context.WithoutCancel(ctx), own)
		return r.wait(ctx, own)
	case last == nil:
		return r.wait(ctx, r.start(ctx, nil))
	case afresh && (!last.failed || !now.Before(last.due)):
		begun := r.flight.Load() // perhaps before the change that the caller has met
		if ended := r.wait(ctx, begun); ended != begun {
			return ended
		}
		return r.wait(ctx, r.start(ctx, begun))
	}

	// A good reading outranks a failed refresh. A failure is served too, also while the next try is under way,
	// so that an outage makes nobody wait.
	known := r.good.Load()
	if known == nil || afresh || !now.Before(known.expires) {
		known = last
	}
	if next := r.flight.Load(); !now.Before(known.expires) && (!known.failed || next == last || !next.started.Before(known.expires)) {
		return r.wait(ctx, r.start(ctx, last))
	}
	if !now.Before(last.due) {
		r.start(ctx, last)
	}
	return known
}

// wait returns the reading once it is done, or else a miss.
func (r *Resolver) wait(ctx context.Context, read *reading) *reading {
	timeout := time.NewTimer(r.timeout - r.timeout/40) // returning takes time too
	defer timeout.Stop()
	select {
	case <-read.done:
		return read
	case <-timeout.C:
		return new(reading).miss(Unreachable, fmt.Sprintf("mcpd is unreachable: no list of rows within %s", r.timeout))
	case <-ctx.Done():
		return new(reading).miss(Canceled, fmt.Sprintf("the caller gave up before mcpd answered: %v", context.Cause(ctx)))
	}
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
		life, asked := min(r.maxAge, DefaultMaxAge), min(httpjson.Details(err).RetryAfter, maxAskedPause)
		read.due, read.expires = time.Now().Add(max(life/2, asked)), time.Now().Add(max(life, asked))
	}
	if r.maxAge == 0 {
		return
	}
	if err == nil {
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
