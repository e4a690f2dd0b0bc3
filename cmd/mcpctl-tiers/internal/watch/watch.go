// Package watch runs check on a timer, and serves what it finds to Prometheus and to other services.
package watch

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

type watcher struct {
	*tiers.Tiers
	checker  *tiers.Checker
	interval time.Duration
	log      *slog.Logger
	started  time.Time
}

func newWatcher(t *tiers.Tiers, interval time.Duration, all bool, log *slog.Logger) *watcher {
	w := &watcher{Tiers: t, interval: interval, log: log, started: time.Now()}
	w.checker = t.NewChecker(all, w.logChange)
	return w
}

func (w *watcher) run(ctx context.Context) {
	defer w.checker.Wait()
	var logged []string
	for ticks := time.Tick(w.interval); ; {
		notes := w.checker.Start(ctx)
		for _, note := range notes {
			if !slices.Contains(logged, note) {
				w.log.Warn("a note of the check", "note", note)
			}
		}
		logged = notes
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (w *watcher) logChange(was, c tiers.Check) {
	switch isTier := slices.Contains(tiers.Both, resolver.Tier(c.Check)); {
	case was.Cause == c.Cause && was.Name == c.Name && was.Model == c.Model:
	case isTier && c.OK:
		w.log.Info("a tier is up", "tier", c.Check, "row", c.Name, "model", c.Model)
	case isTier:
		w.log.Error("a tier is down", "tier", c.Check, "cause", c.Cause, "problem", c.Problem, "fix", c.Fix)
	case len(usedBy(c)) == 0:
	case !c.OK:
		w.log.Error("a row is down", "check", c.Check, "row", c.Name, "cause", c.Cause, "problem", c.Problem, "fix", c.Fix)
	case was.Cause != "" && !was.OK:
		w.log.Info("a row is up again", "check", c.Check, "row", c.Name)
	}
}

// latest returns the latest check of each tier, in the order of tiers.Both, and the other entries.
func (w *watcher) latest() (ofTiers [2]tiers.Check, rest []tiers.Check) {
	ofTiers = [2]tiers.Check{{Cause: "not_checked"}, {Cause: "not_checked"}}
	report, _ := w.checker.Report() // each entry holds its own failure
	for _, c := range report.Checks {
		if i := slices.Index(tiers.Both, resolver.Tier(c.Check)); i >= 0 {
			ofTiers[i] = c
		} else {
			rest = append(rest, c)
		}
	}
	return ofTiers, rest
}

// maxAge is the longest that a tier can go between two checks while the watch is working.
func (w *watcher) maxAge() time.Duration { return 2*w.interval + w.Timeout + w.ModelTimeout }

func (w *watcher) stalled() bool {
	ofTiers, _ := w.latest()
	return slices.ContainsFunc(ofTiers[:], func(c tiers.Check) bool { return min(time.Since(c.Ended), time.Since(w.started)) > w.maxAge() })
}
