package resolver

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// The longest Retry-After that is obeyed in full.
const maxAskedPause = time.Minute

// Callers get a listing after its log lines, unless the log takes longer than this.
const maxLogWait = 10 * time.Millisecond

// listing is what one list of the rows says of both tiers. It does not change once done is closed.
type listing struct {
	fast, heavy Choice
	err         error
	began       time.Time
	due         time.Time // from then on, a call starts the next listing
	expires     time.Time // from then on, a call waits for the next listing
	done        chan struct{}
}

func (l *listing) choice(tier Tier) *Choice {
	if tier == Fast {
		return &l.fast
	}
	return &l.heavy
}

func unanswered(cause mcpd.Kind, err error) *listing {
	return new(listing).missing(cause, err.Error(), err)
}

func (l *listing) missing(cause mcpd.Kind, reason string, err error) *listing {
	l.fast = miss(cause, reason)
	l.fast.Err = err
	l.heavy, l.err = l.fast, err
	return l
}

// cache holds the listings that a Resolver remembers. Each may be nil.
type cache struct {
	sync.Mutex
	good    *listing // the last one that worked, however old
	last    *listing // the last one that ended
	running *listing
}

// passed looks at the wall clock too, since the monotonic one stands still while a machine sleeps.
func passed(limit, now time.Time) bool {
	return !now.Before(limit) || now.UnixNano() >= limit.UnixNano()
}

// read returns a listing that is young enough, and waits for mcpd only when there is none.
func (r *Resolver) read(ctx context.Context) *listing {
	c, now := &r.cache, time.Now()
	c.Lock()
	if c.last == nil || passed(c.last.due, now) {
		r.start(ctx)
	}
	good, last, running := c.good, c.last, c.running
	c.Unlock()
	switch {
	case good != nil && !passed(good.expires, now):
		return good
	// A failure is served too, also while the next try is under way, so that an outage makes nobody wait.
	case last != nil && last.err != nil && (running == nil || !passed(last.expires, running.began)):
		return last
	}
	return r.wait(ctx, running)
}

// readAfresh returns a listing that begins after this call or, in an outage, the failure.
func (r *Resolver) readAfresh(ctx context.Context) *listing {
	c := &r.cache
	c.Lock()
	earlier := c.running
	c.Unlock()
	if earlier != nil && r.maxAge > 0 {
		if ended := r.wait(ctx, earlier); ended != earlier {
			return ended
		}
	}
	c.Lock()
	next := c.last
	if next == nil || next.err == nil || passed(next.due, time.Now()) {
		r.start(ctx)
		next = c.running
	}
	c.Unlock()
	return r.wait(ctx, next)
}

// start needs the lock. Callers share a listing that is under way, unless there is no cache.
func (r *Resolver) start(ctx context.Context) {
	if r.cache.running == nil || r.maxAge == 0 {
		r.cache.running = &listing{began: time.Now(), done: make(chan struct{})}
		// The listing belongs to no caller, so that no caller's cancellation can fail the rest.
		go r.finish(context.WithoutCancel(ctx), r.cache.running)
	}
}

// wait returns the listing once it is done, or else a miss.
func (r *Resolver) wait(ctx context.Context, l *listing) *listing {
	timeout := time.NewTimer(r.timeout - r.timeout/40) // returning takes time too
	defer timeout.Stop()
	select {
	case <-l.done:
		return l
	case <-timeout.C:
		return unanswered(Unreachable, fmt.Errorf("mcpd is unreachable: no list of rows within %s", r.timeout))
	case <-ctx.Done():
		return unanswered(Canceled, fmt.Errorf("the caller gave up before mcpd answered: %w", context.Cause(ctx)))
	}
}

// finish fills in a listing and stores it.
func (r *Resolver) finish(ctx context.Context, l *listing) {
	release := sync.OnceFunc(func() { close(l.done) })
	defer release()
	if rows, err := r.list(ctx); err == nil {
		l.fast, l.heavy = Pick(rows, Fast, r.prefer[Fast]), Pick(rows, Heavy, r.prefer[Heavy])
		// Its age counts from the request, since mcpd may have answered at once.
		l.due, l.expires = l.began.Add(r.maxAge/2), l.began.Add(r.maxAge)
	} else {
		r.fail(l, err)
	}
	if r.maxAge == 0 {
		return
	}
	c := &r.cache
	c.Lock()
	good, last := c.good, c.last
	if l.err == nil {
		l.bridge(good)
		c.good = l
	} else if good != nil && mcpd.KindOf(l.err) == mcpd.RateLimited {
		l.fast, l.heavy = good.fast, good.heavy
		l.fast.Stale, l.heavy.Stale = true, true
	}
	c.last, c.running = l, nil
	c.Unlock()
	defer time.AfterFunc(maxLogWait, release).Stop()
	r.logChanges(ctx, l, good, last)
}

// bridge keeps the last answer for a tier whose row has just moved to the other tier, until that answer is too old.
// When two rows trade tiers, one tier is empty for the instant between the two writes.
func (l *listing) bridge(good *listing) {
	if good == nil || passed(good.expires, time.Now()) {
		return
	}
	for tier, other := range map[Tier]Tier{Fast: Heavy, Heavy: Fast} {
		was := good.choice(tier)
		if !l.choice(tier).Found && slices.ContainsFunc(l.choice(other).Rows, func(row Candidate) bool { return row.ID == was.ID }) {
			*l.choice(tier), l.due, l.expires = *was, good.expires, good.expires
		}
	}
}

func (r *Resolver) fail(l *listing, err error) {
	cause, reason := Unreachable, "cannot list the rows: "+err.Error()
	if kind := mcpd.KindOf(err); kind == mcpd.TokenRefused || kind == mcpd.Forbidden {
		cause, reason = Refused, err.Error()
	}
	l.missing(cause, reason, err)
	life, asked := min(r.maxAge, DefaultMaxAge), min(mcpd.Details(err).RetryAfter, maxAskedPause)
	l.due = time.Now().Add(max(life/2, asked))
	l.expires = l.due.Add(life / 2)
}

func (r *Resolver) list(ctx context.Context) (rows []mcpd.Row, err error) {
	defer func() { // in this goroutine, a transport's panic would end the service
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	// Just inside the callers' own limit, so that they get the real cause.
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout-r.timeout/20, fmt.Errorf("timed out after %s", r.timeout))
	defer cancel()
	return r.client.List(ctx)
}

// logChanges compares a listing with the good one and the last one before it.
func (r *Resolver) logChanges(ctx context.Context, l, good, last *listing) {
	switch wasOut := last != nil && last.err != nil; {
	case l.err != nil && !wasOut:
		r.log.WarnContext(ctx, "mcpd's rows cannot be listed", "error", l.err)
	case l.err == nil && wasOut:
		r.log.InfoContext(ctx, "mcpd's rows can be listed again")
	}
	if l.err != nil || good == nil {
		return
	}
	for _, tier := range []Tier{Fast, Heavy} {
		if was, now := good.choice(tier), l.choice(tier); was.Name != now.Name || was.Model != now.Model {
			r.log.InfoContext(ctx, "a tier's row has changed", "tier", tier, "row", now.Name, "model", now.Model, "oldRow", was.Name, "oldModel", was.Model)
		}
	}
}
