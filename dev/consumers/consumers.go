// Package consumers plays the services that call both tiers all through a swap, for the demo, the tests and the benchmarks.
package consumers

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/retry"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// Count is what the consumers met.
type Count struct {
	Calls, Failed int
	// FirstFailure is nil if no call failed.
	FirstFailure error
	// Recovered is when the later of the tiers first answered after its last failure. It is zero if no call failed.
	Recovered time.Time
}

func (c Count) String() string { return fmt.Sprintf("%d calls, %d failed", c.Calls, c.Failed) }

// Start calls each tier every 20 ms, with each kind of call in turn, until stop is called. A call makes one try, so
// that no retry hides an outage. stop makes a last call of each kind to each tier.
func Start(url, token string, options ...resolver.Option) (stop func() Count, _ error) {
	return start(url, token, func(*mcpd.Client) []kind { return kinds }, options...)
}

func start(url, token string, kindsFor func(*mcpd.Client) []kind, options ...resolver.Option) (stop func() Count, _ error) {
	client, err := mcpd.New(mcpd.Config{URL: url, Token: token})
	if err != nil {
		return nil, err
	}
	r, err := resolver.New(client, append(options, resolver.WithTimeout(time.Minute))...)
	if err != nil {
		return nil, err
	}
	var (
		kinds   = kindsFor(client)
		mu      sync.Mutex
		count   Count
		failing = map[resolver.Tier]bool{}
		calling sync.WaitGroup
	)
	call := func(tier resolver.Tier, k kind) {
		err := k.call(retry.Impatient(context.Background()), r, tier)
		mu.Lock()
		defer mu.Unlock()
		if count.Calls++; err == nil && failing[tier] {
			count.Recovered = time.Now()
		} else if err != nil {
			if count.Failed++; count.FirstFailure == nil {
				count.FirstFailure = fmt.Errorf("%s on the %s tier: %w", k.name, tier, err)
			}
		}
		failing[tier] = err != nil
	}
	done := make(chan struct{})
	for _, tier := range []resolver.Tier{resolver.Fast, resolver.Heavy} {
		calling.Go(func() {
			for turn, ticks := 0, time.Tick(20*time.Millisecond); ; turn++ {
				select {
				case <-ticks:
					call(tier, kinds[turn%len(kinds)])
				case <-done:
					for i := range kinds {
						call(tier, kinds[(turn+i)%len(kinds)])
					}
					return
				}
			}
		})
	}
	return sync.OnceValue(func() Count {
		close(done)
		calling.Wait()
		return count
	}), nil
}
