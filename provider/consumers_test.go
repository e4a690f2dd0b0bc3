package provider

import (
	"cmp"
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/retry"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const wrongURL = "http://wrong.example"

// mirror answers each request from a copy of mcpd's rows, so that consumers meet none of the provider's faults, and
// add nothing to its log.
type mirror struct {
	of      *mcpdtest.Server
	gateway *mcpdtest.Gateway
}

func (m mirror) RoundTrip(r *http.Request) (*http.Response, error) {
	copied := mcpdtest.Unstarted()
	copied.Gateway = m.gateway
	copied.SetSecret("litellm-key", "API_KEY", "the-backend-key")
	copied.Route(wrongURL, nil)
	for _, row := range m.of.Rows() {
		copied.Put(row)
	}
	return copied.RoundTrip(r)
}

// consumer returns a service's call. It makes one try, so that no retry can hide an outage.
func (s *stack) consumer(maxAge time.Duration) func(resolver.Tier) error {
	client, err := mcpd.New(mcpd.Config{URL: "http://mcpd.example", Token: s.mcpd.Token, Transport: mirror{s.mcpd, cmp.Or(s.consumersGateway, s.mcpd.Gateway)}})
	require.NoError(s.t, err)
	r, err := resolver.New(client, resolver.WithMaxAge(maxAge))
	require.NoError(s.t, err)
	return func(tier resolver.Tier) error {
		_, err := r.Infer(retry.Impatient(context.Background()), tier, mcpd.Prompt("hi"))
		return err
	}
}

// callAfterEachWrite has two services, one with no cache and one with a long one, call each tier that answers now.
// Only a write can change what they get, so this tries every moment of a swap. No call may fail.
// When two rows trade tiers, one tier is empty between the two writes, which only a cache can bridge.
func (s *stack) callAfterEachWrite(tradingTiers bool) {
	var calls []func() error
	services := []func(resolver.Tier) error{s.consumer(time.Hour)}
	if !tradingTiers {
		services = append(services, s.consumer(0))
	}
	for _, call := range services {
		for _, tier := range []resolver.Tier{resolver.Fast, resolver.Heavy} {
			if call(tier) == nil {
				calls = append(calls, func() error { return call(tier) })
			}
		}
	}
	s.afterWrite = func() {
		for _, call := range calls {
			assert.NoError(s.t, call(), "a consumer's call, after %v", s.mcpd.Writes())
		}
	}
}

func TestNoCallFailsDuringASwap(t *testing.T) {
	named := func(fast, heavy string) props {
		return props{"fast": props{"name": fast}, "heavy": props{"name": heavy}}
	}
	for name, c := range map[string]struct {
		before, change props
		loads          time.Duration
		fails          string
	}{
		"a model that loads for a while": {loads: 5 * time.Minute},
		"one that never loads":           {loads: time.Hour, fails: "The backend is stopped or still loading"},
		"a typo beside a slow row":       {loads: time.Hour, change: props{"heavy": props{"model": "typo"}}, fails: `"typo" does not answer`},
		"a row renamed":                  {loads: time.Minute, change: named("vllm-fast", heavy)},
		"rows with names of their own":   {loads: time.Minute, before: named("quick", "wise")},
		"a name after the trial rows'":   {loads: time.Minute, before: named("zzz", heavy)},
		"two such names":                 {before: named("zzz", "über"), fails: "services would pick a trial row"},
		"rows that trade names":          {loads: time.Minute, change: named(heavy, fast)},
		"a wrong url":                    {change: with(oldProgram, props{"url": wrongURL}), fails: "or the row's url is wrong"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, s *stack) {
				s.up(with(oldProgram, c.before))
				s.mcpd.Route(wrongURL, nil)
				for _, model := range []string{newFast, newHeavy} {
					s.mcpd.Gateway.Set(model, mcpdtest.Model{ReadyAt: time.Now().Add(c.loads)})
				}
				s.callAfterEachWrite(name == "rows that trade names")
				if program := with(with(newProgram, c.before), c.change); c.fails == "" {
					s.up(program)
					assert.Equal(t, newFast, s.get("fast.model"))
				} else {
					assert.NotContains(t, s.fails(program, c.fails), "is down")
					assert.Empty(t, s.realWrites())
				}
				assert.Empty(t, s.trialRows())
			})
		})
	}
}

func TestTheUpAfterAKill(t *testing.T) {
	renamed := with(newProgram, props{"fast": props{"name": "vllm-fast"}})
	for when, at := range map[string]mcpdtest.Fault{
		"during the probe": {Op: mcpdtest.Infer}, "between the writes": {Op: mcpdtest.Update}, "in the clean-up": {Op: mcpdtest.Delete, Skip: 1},
	} {
		for then, c := range map[string]struct {
			program props
			want    map[string]string
		}{
			"the old program": {oldProgram, map[string]string{fast: oldFast, heavy: oldHeavy}},
			"the new program": {renamed, map[string]string{"vllm-fast": newFast, heavy: newHeavy}},
			"destroy":         {nil, map[string]string{}},
		} {
			t.Run(when+", then "+then, func(t *testing.T) {
				onFakeClock(t, func(t *testing.T, s *stack) {
					s.callAfterEachWrite(false)
					s.kill(renamed, at)
					require.NotEmpty(t, s.trialRows())
					if c.program == nil {
						s.afterWrite = nil
						require.NoError(t, s.destroy())
					} else {
						s.up(c.program)
						assert.Equal(t, true, s.get("verified"))
						s.settled(c.program)
					}
					assert.Equal(t, c.want, s.mcpd.Models())
				})
			})
		}
	}
}

func TestAdoptDoesNotProtectATrialRowAndAnotherResourcesIsLeftAlone(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		adopting := with(oldProgram, props{"adopt": true})
		s.up(adopting)
		other := stackOn(t, s.mcpd)
		other.urn = rowURN
		other.kill(props{"name": "other", "tier": "fast", "model": oldFast}, mcpdtest.Fault{Op: mcpdtest.Infer})
		theirs := s.trialRows()
		s.settled(adopting)
		s.kill(with(adopting, newProgram), mcpdtest.Fault{Op: mcpdtest.Update})
		require.NoError(t, s.destroy())
		assert.Equal(t, theirs, s.trialRows())
		assert.Len(t, s.mcpd.Rows(), 3)
	})
}

func TestNoCallFailsWhileRowsTradeTiersAndKeepTheirModels(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		s.callAfterEachWrite(true)
		s.up(props{"fast": props{"name": heavy, "model": oldHeavy}, "heavy": props{"name": fast, "model": oldFast}})
		assert.Equal(t, []string{"update vllm-think", "update vllm-current"}, s.mcpd.Writes(), "with no trial row")
		assert.Equal(t, "heavy", s.mcpd.Row(fast).Tier)
	})
}
