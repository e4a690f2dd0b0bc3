package resolver_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// BenchmarkWarmResolve reports, as x-faster, how it compares with listing the rows over loopback on each call.
// Both sides use every core that -cpu gives. The cache has its default age limit, so refreshes are counted in.
func BenchmarkWarmResolve(b *testing.B) {
	for _, size := range []int{3, 1000, 10_000} {
		server := mcpdtest.New(b)
		for i := range size {
			server.Put(mcpdtest.Row{Name: fmt.Sprint("row-", i), Tier: []string{"fast", "heavy"}[i%2], Model: "model"})
		}
		client, err := mcpd.New(mcpd.Config{URL: server.URL, Token: server.Token})
		require.NoError(b, err)
		r, err := resolver.New(client)
		require.NoError(b, err)

		var listing time.Duration
		run := func(b *testing.B, loop func(*testing.PB) (misses int64)) time.Duration {
			var misses atomic.Int64
			b.ReportAllocs()
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) { misses.Add(loop(pb)) })
			require.Zero(b, misses.Load())
			return b.Elapsed()
		}
		b.Run(fmt.Sprintf("rows=%d/listing", size), func(b *testing.B) {
			prefer := resolver.Preference(resolver.Fast)
			listing = run(b, func(pb *testing.PB) (misses int64) {
				for pb.Next() {
					if rows, _ := client.List(b.Context()); !resolver.Pick(rows, resolver.Fast, prefer).Found {
						misses++
					}
				}
				return misses
			}) / time.Duration(b.N)
		})
		b.Run(fmt.Sprintf("rows=%d/warm", size), func(b *testing.B) {
			ctx := b.Context()
			r.Resolve(ctx, resolver.Fast)
			took := run(b, func(pb *testing.PB) (misses int64) {
				for pb.Next() {
					if !r.Resolve(ctx, resolver.Fast).Found {
						misses++
					}
				}
				return misses
			})
			b.ReportMetric(float64(listing)*float64(b.N)/float64(took), "x-faster")
		})
	}
}
