// Package watch checks both tiers for ever, and serves what it finds to Prometheus and to other services.
package watch

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// watcher holds the latest check of each tier.
type watcher struct {
	*tiers.Tiers
	interval time.Duration
	log      *slog.Logger
	started  time.Time

	mu     sync.Mutex
	latest map[resolver.Tier]checked
}

type checked struct {
	tiers.Check
	at time.Time // zero until the first check has ended
}

// probe is a check that may still be under way.
type probe struct {
	row  resolver.Candidate
	ctx  context.Context // ends with the probe
	stop func()
}

func newWatcher(t *tiers.Tiers, interval time.Duration, log *slog.Logger) *watcher {
	w := &watcher{Tiers: t, interval: interval, log: log, started: time.Now(), latest: map[resolver.Tier]checked{}}
	for _, tier := range tiers.Both {
		w.latest[tier] = checked{Check: tiers.Check{Cause: "not_checked"}}
	}
	return w
}

// run lists the rows once an interval. Each tier's probe runs on its own, so that a slow one does not hold up the other.
func (w *watcher) run(ctx context.Context) {
	var probing sync.WaitGroup
	defer probing.Wait()
	probes := map[resolver.Tier]probe{}
	for ticks := time.Tick(w.interval); ; {
		for i, choice := range w.Resolver.Explain(ctx, tiers.Both...) {
			tier := tiers.Both[i]
			if last, ok := probes[tier]; ok && last.ctx.Err() == nil {
				if choice.Found && choice.Rows[0] == last.row {
					continue
				}
				last.stop() // its answer would be old news
			}
			if !choice.Found {
				w.record(ctx, tier, tiers.Miss(choice))
				continue
			}
			next := probe{row: choice.Rows[0]}
			next.ctx, next.stop = context.WithCancel(ctx)
			probes[tier] = next
			probing.Go(func() {
				defer next.stop()
				w.record(next.ctx, tier, w.Probe(next.ctx, next.row, tier, false))
			})
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// record stores a check, unless it was called off, and logs a change.
func (w *watcher) record(ctx context.Context, tier resolver.Tier, c tiers.Check) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	switch was := w.latest[tier]; {
	case was.Cause == c.Cause && was.Name == c.Name && was.Model == c.Model:
	case c.OK:
		w.log.Info("a tier is up", "tier", tier, "row", c.Name, "model", c.Model)
	default:
		w.log.Error("a tier is down", "tier", tier, "cause", c.Cause, "problem", c.Problem, "fix", c.Fix)
	}
	w.latest[tier] = checked{c, time.Now()}
}

func (w *watcher) latestOf(tier resolver.Tier) checked {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest[tier]
}

// maxAge is the longest that a tier can go between two checks while the watch is working.
func (w *watcher) maxAge() time.Duration { return 2*w.interval + w.Timeout + w.ModelTimeout }

func (w *watcher) stalled() bool {
	for _, tier := range tiers.Both {
		if min(time.Since(w.latestOf(tier).at), time.Since(w.started)) > w.maxAge() {
			return true
		}
	}
	return false
}
