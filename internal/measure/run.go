package measure

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// Turns lets a try run alone. All the runs of a process share one.
type Turns struct {
	most int64
	held *semaphore.Weighted
}

// NewTurns allows this many inferences at once.
func NewTurns(most int64) *Turns { return &Turns{most, semaphore.NewWeighted(most)} }

// Send carries out one try.
type Send func(context.Context, Try) (mcpd.Reply, error)

// Run asks decide what to do, again after each try that ends, until it says to stop or ctx ends.
// It returns once none of its tries is running. The log then holds no try that was cancelled.
func Run(ctx context.Context, turns *Turns, log Log, send Send, decide func(now time.Time) Next) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended, forms := make(chan Measurement), map[string]mcpd.Form{}
	for ctx.Err() == nil {
		next := decide(time.Now())
		if next.Stop {
			return
		}
		for _, try := range next.Start {
			try.Began, try.Form = next.Now, forms[try.Row]
			log.Begin(try)
			running.Go(func() {
				select {
				case ended <- turns.measure(ctx, try, send):
				case <-ctx.Done():
				}
			})
		}
		if len(next.Start) > 0 {
			continue // a running try can make another one due
		}
		var wake <-chan time.Time
		if !next.Wake.IsZero() {
			wake = time.After(time.Until(next.Wake))
		}
		select {
		case m := <-ended:
			if ctx.Err() == nil {
				log.End(m)
			}
			if m.Reply.Form != (mcpd.Form{}) {
				forms[m.Row] = m.Reply.Form
			}
		case <-wake:
		case <-ctx.Done():
		}
	}
}

func (t *Turns) measure(ctx context.Context, try Try, send Send) Measurement {
	m := Measurement{Try: try}
	m.Err = guard.Recover(ctx, func() (err error) {
		if try.Limit > 0 {
			release, err := t.take(ctx, try)
			if err != nil {
				return err
			}
			defer release()
			var cancel func()
			ctx, cancel = context.WithTimeoutCause(ctx, try.Limit, fmt.Errorf("no answer within %s", try.Limit.Round(time.Millisecond)))
			defer cancel()
		}
		start := time.Now()
		m.Reply, err = send(ctx, try)
		m.Took = time.Since(start)
		return err
	})
	m.Ended = time.Now()
	return m
}

// take waits for a turn. A try that must run alone holds up all later ones, so it waits no longer than its limit.
func (t *Turns) take(ctx context.Context, try Try) (release func(), _ error) {
	weight := int64(1)
	if try.Alone {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, try.Limit)
		defer cancel()
		weight = t.most
	}
	if err := t.held.Acquire(ctx, weight); err != nil {
		return nil, &mcpd.Error{Kind: mcpd.NoAnswer, Message: "another model was busy for too long to try this one alone"}
	}
	return func() { t.held.Release(weight) }, nil
}
