// Package resolver answers "which row is the fast one?" by the same rules as the lookupTier function of a stack.
// [Pick] is those rules, and [Resolver] is a cache around them for services. With [Resolver.HTTPClient], any OpenAI
// client asks for "fast" or "heavy" as its model.
package resolver

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// The defaults of [WithTimeout] and [WithMaxAge].
const (
	DefaultTimeout = 2 * time.Second
	DefaultMaxAge  = 5 * time.Second
)

// Resolver finds the row for a tier. It is safe for concurrent use, works only when asked, and needs no closing.
type Resolver struct {
	client          *mcpd.Client
	timeout, maxAge time.Duration
	prefer          map[Tier][]string
	gatePin         string
	failover        bool
	log             *slog.Logger
	cache           cache
}

// Option changes a default.
type Option func(*Resolver)

// WithTimeout sets how long Resolve waits for mcpd and, with [FromEnv], how long a failing inference is tried again.
func WithTimeout(d time.Duration) Option { return func(r *Resolver) { r.timeout = d } }

// WithMaxAge sets the age of the oldest answer that is served from the cache. With 0, nothing is kept,
// and every call reads mcpd.
func WithMaxAge(d time.Duration) Option { return func(r *Resolver) { r.maxAge = d } }

// WithPreference sets a tier's preference list. See [Preference] for what it replaces.
func WithPreference(tier Tier, names ...string) Option {
	return func(r *Resolver) { r.prefer[tier] = names }
}

// WithGatePin sets the row that every gate uses, in place of MCPCTL_GATE_SELECTION_LLM.
func WithGatePin(name string) Option { return func(r *Resolver) { r.gatePin = name } }

// WithFailover has a call try the tier's next candidate when a row's model is unknown, starting or overloaded, and the
// prompt cannot have reached it. It is off by default, since the next candidate may be a paid cloud model.
func WithFailover() Option { return func(r *Resolver) { r.failover = true } }

// WithLogger logs one line when a tier's row changes, an outage begins or ends, or a call fails over.
func WithLogger(log *slog.Logger) Option { return func(r *Resolver) { r.log = log } }

// FromEnv returns a resolver for the mcpd named by MCPD_URL and MCPD_TOKEN, or by ~/.mcpctl/credentials.
// Bad or missing configuration fails here. It makes no request.
func FromEnv(options ...Option) (*Resolver, error) {
	r, err := configured(options)
	if err != nil {
		return nil, err
	}
	if r.client, err = mcpd.FromEnv(mcpd.Config{Timeout: r.timeout}); err != nil {
		return nil, err
	}
	return r, nil
}

// New returns a resolver that reads through client. The preference lists and the gate's pin still come from
// the environment unless an option sets them.
func New(client *mcpd.Client, options ...Option) (*Resolver, error) {
	r, err := configured(options)
	if err != nil {
		return nil, err
	}
	r.client = client
	return r, nil
}

func configured(options []Option) (*Resolver, error) {
	r := &Resolver{
		timeout: DefaultTimeout, maxAge: DefaultMaxAge,
		prefer: map[Tier][]string{}, gatePin: os.Getenv("MCPCTL_GATE_SELECTION_LLM"),
	}
	for _, option := range options {
		option(r)
	}
	if r.log == nil {
		r.log = slog.New(slog.DiscardHandler)
	}
	prefer := map[Tier][]string{Fast: Preference(Fast), Heavy: Preference(Heavy)}
	for typed, names := range r.prefer {
		tier, err := mcpd.ParseTier(string(typed))
		if err != nil {
			return nil, fmt.Errorf("WithPreference: %w", err)
		}
		prefer[tier] = Preference(tier, names...)
	}
	r.prefer, r.gatePin = prefer, strings.TrimSpace(r.gatePin)
	switch {
	case r.timeout <= 0:
		return nil, fmt.Errorf("WithTimeout: expected a positive duration, got %s", r.timeout)
	case r.maxAge < 0:
		return nil, fmt.Errorf("WithMaxAge: expected zero or a positive duration, got %s", r.maxAge)
	}
	return r, nil
}

// Resolve returns the row that fills the tier. It returns within the timeout, and allocates nothing while the
// cache is warm.
func (r *Resolver) Resolve(ctx context.Context, tier Tier) Result {
	tier, err := mcpd.ParseTier(string(tier))
	if err != nil {
		return unknownTier(err).Result
	}
	return r.read(ctx).choice(tier).Result
}

// Explain returns, for each of the tiers, the Result and the rows that lost. All come from one list of the rows.
func (r *Resolver) Explain(ctx context.Context, tiers ...Tier) []Choice {
	listed := r.read(ctx)
	choices := make([]Choice, len(tiers))
	for i, typed := range tiers {
		tier, err := mcpd.ParseTier(string(typed))
		if err != nil {
			choices[i] = unknownTier(err)
			continue
		}
		c := listed.choice(tier)
		choices[i] = Choice{c.Result, slices.Clone(c.Rows), slices.Clone(c.Skipped), c.Err}
	}
	return choices
}

func unknownTier(err error) Choice { return miss(UnknownTier, "tier: "+err.Error()) }

func miss(cause mcpd.Kind, reason string) Choice {
	return Choice{Result: Result{Cause: cause, Reason: reason}, Skipped: []Skip{}}
}
