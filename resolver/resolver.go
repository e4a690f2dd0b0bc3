// Package resolver answers "which row is the fast one?" by the same rules as the lookupTier function of a stack.
// [Pick] is those rules, and [Resolver] is a cache around them for services.
package resolver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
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

	warm   atomic.Pointer[reading] // a good reading, until it is due for a refresh
	good   atomic.Pointer[reading] // the last good reading
	last   atomic.Pointer[reading] // the last reading, good or not
	flight atomic.Pointer[reading] // the newest reading, which may be under way
}

// Option changes a default.
type Option func(*Resolver)

// WithTimeout sets how long Resolve waits for mcpd and, with [FromEnv], how long a failing inference is tried again.
func WithTimeout(d time.Duration) Option { return func(r *Resolver) { r.timeout = d } }

// WithMaxAge sets the age of the oldest answer that is served from the cache. With 0, every call reads mcpd.
func WithMaxAge(d time.Duration) Option { return func(r *Resolver) { r.maxAge = d } }

// WithPreference sets a tier's preference list. See [Preference] for what it replaces.
func WithPreference(tier Tier, names ...string) Option {
	return func(r *Resolver) { r.prefer[tier] = names }
}

// WithGatePin sets the row that every gate uses, in place of MCPCTL_GATE_SELECTION_LLM.
func WithGatePin(name string) Option { return func(r *Resolver) { r.gatePin = name } }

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
	if client == nil {
		return nil, errors.New("client: expected an mcpd client, got nil")
	}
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

// Resolve returns the row that fills the tier. It returns within the timeout and never panics.
// When the cache is warm it takes no lock and allocates nothing.
func (r *Resolver) Resolve(ctx context.Context, tier Tier) Result {
	return *r.resolve(ctx, tier) // small enough to inline, which halves the cost of a warm call
}

func (r *Resolver) resolve(ctx context.Context, tier Tier) *Result {
	if r != nil {
		if warm := r.warm.Load(); warm != nil {
			switch tier {
			case Fast:
				return &warm.fast.Result
			case Heavy:
				return &warm.heavy.Result
			}
		}
	}
	return &r.choose(ctx, tier, false).Result
}

// Explain returns, for each of the tiers, the Result and the rows that lost. All come from one list of the rows.
func (r *Resolver) Explain(ctx context.Context, tiers ...Tier) []Choice {
	read := r.read(ctx, false)
	choices := make([]Choice, len(tiers))
	for i, tier := range tiers {
		choice := read.choice(tier)
		choices[i] = Choice{choice.Result, slices.Clone(choice.Candidates), slices.Clone(choice.Skipped)}
	}
	return choices
}

func (r *Resolver) choose(ctx context.Context, tier Tier, afresh bool) *Choice {
	if _, err := mcpd.ParseTier(string(tier)); err != nil {
		return unknownTier(err) // worth no request
	}
	return r.read(ctx, afresh).choice(tier)
}

func unknownTier(err error) *Choice {
	return &Choice{Result: Result{Cause: UnknownTier, Reason: "tier: " + err.Error()}}
}
