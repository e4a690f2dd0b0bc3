package resolver_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// onFakeClock runs a test in a synctest bubble, which also fails if a goroutine is left behind.
func onFakeClock(t *testing.T, test func(*testing.T, *mcpdtest.Server, *resolver.Resolver), options ...resolver.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		server := mcpdtest.Unstarted()
		server.Gateway.Serve("flash", "think")
		server.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "flash"})
		test(t, server, resolverOn(t, server, options...))
		time.Sleep(time.Minute) // a listing under way ends
	})
}

func resolverOn(t *testing.T, server *mcpdtest.Server, options ...resolver.Option) *resolver.Resolver {
	client, err := mcpd.New(mcpd.Config{URL: "http://mcpd.example", Token: server.Token, Transport: server})
	require.NoError(t, err)
	r, err := resolver.New(client, append([]resolver.Option{resolver.WithGatePin("")}, options...)...)
	require.NoError(t, err)
	return r
}

func timed(ctx context.Context, r *resolver.Resolver) (resolver.Result, time.Duration) {
	start := time.Now()
	return r.Resolve(ctx, resolver.Fast), time.Since(start)
}

func TestColdCallersShareOneRequest(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		server.Inject(mcpdtest.Fault{Delay: time.Second})
		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		var callers sync.WaitGroup
		callers.Go(func() { assert.Equal(t, resolver.Canceled, r.Resolve(hasty, resolver.Fast).Cause) })
		synctest.Wait() // so the hasty caller is the one who starts the request
		for range 1000 {
			callers.Go(func() { assert.Equal(t, "vllm-current", r.Resolve(t.Context(), resolver.Fast).Name) })
		}
		callers.Wait()
		assert.Equal(t, resolver.EmptyTier, r.Resolve(t.Context(), resolver.Heavy).Cause)
		assert.Len(t, server.Requests(), 1)
	})
}

func TestWarmResolveAllocatesNothing(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		ctx := t.Context()
		resolve := func() { r.Resolve(ctx, resolver.Fast); r.Resolve(ctx, resolver.Heavy) }
		assert.Zero(t, testing.AllocsPerRun(100, resolve))

		server.Inject(mcpdtest.Fault{Delay: time.Second})
		time.Sleep(3 * time.Second)
		resolve()
		synctest.Wait()
		assert.Zero(t, testing.AllocsPerRun(100, resolve), "nor while a refresh is under way")
	})
}

func TestSteadyUseNeverWaitsAndNeverSeesAnOldAnswer(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		stamp := func() {
			server.Edit("vllm-current", func(row *mcpdtest.Row) { row.Model = time.Now().Format(time.RFC3339Nano) })
		}
		server.Inject(mcpdtest.Fault{Do: stamp, Delay: 1500 * time.Millisecond})
		r.Resolve(t.Context(), resolver.Fast)
		for range 600 {
			time.Sleep(100 * time.Millisecond)
			got, took := timed(t.Context(), r)
			require.Zero(t, took)
			read, err := time.Parse(time.RFC3339Nano, got.Model)
			require.NoError(t, err)
			require.LessOrEqual(t, time.Since(read), resolver.DefaultMaxAge)
		}
		assert.LessOrEqual(t, len(server.Requests()), 25)

		time.Sleep(2 * time.Second)
		server.ClearLog()
		time.Sleep(time.Hour)
		assert.Empty(t, server.Requests(), "an idle resolver")
		_, took := timed(t.Context(), r)
		assert.Positive(t, took, "an hour-old answer is not served")
	})
}

func TestATierIsNotEmptyWhileTwoRowsTradeTiers(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		r.Resolve(t.Context(), resolver.Fast)
		server.Edit("vllm-current", func(row *mcpdtest.Row) { row.Tier = "heavy" })
		time.Sleep(3 * time.Second)
		r.Resolve(t.Context(), resolver.Fast)
		synctest.Wait()
		assert.True(t, r.Resolve(t.Context(), resolver.Heavy).Found, "the rows were read again")
		assert.True(t, r.Resolve(t.Context(), resolver.Fast).Found)
		time.Sleep(2 * time.Second)
		assert.Equal(t, resolver.EmptyTier, r.Resolve(t.Context(), resolver.Fast).Cause, "no answer is older than the limit")
	})
}

func TestOutage(t *testing.T) {
	for name, c := range map[string]struct {
		fault mcpdtest.Fault
		cause mcpd.Kind
		most  int // requests in a minute of 600 calls
	}{
		"hang":       {mcpdtest.Fault{Hang: true}, resolver.Unreachable, 16},
		"reset":      {mcpdtest.Fault{Drop: true}, resolver.Unreachable, 65},
		"500":        {mcpdtest.Fault{Status: 500}, resolver.Unreachable, 25},
		"html":       {mcpdtest.Fault{Status: 200, Body: "<html>"}, resolver.Unreachable, 25},
		"rate limit": {mcpdtest.Fault{Status: 429, Header: http.Header{"Retry-After": {"30"}}}, resolver.Unreachable, 3},
		"refused":    {mcpdtest.Fault{Status: 401}, resolver.Refused, 25},
		"panic":      {mcpdtest.Fault{Do: func() { panic("in the transport") }}, resolver.Unreachable, 25},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
				server.Inject(c.fault)
				got, took := timed(t.Context(), r)
				assert.Equal(t, c.cause, got.Cause)
				assert.NotContains(t, got.Reason, "empty")
				assert.Less(t, took, resolver.DefaultTimeout)
				for range 600 {
					time.Sleep(100 * time.Millisecond)
					got, took = timed(t.Context(), r)
					require.Equal(t, c.cause, got.Cause)
					require.Zero(t, took, "only the first caller waits")
				}
				assert.LessOrEqual(t, len(server.Requests()), c.most)

				server.Heal()
				start := time.Now()
				for !r.Resolve(t.Context(), resolver.Fast).Found {
					time.Sleep(100 * time.Millisecond)
					require.Less(t, time.Since(start), map[bool]time.Duration{true: 31 * time.Second, false: 5 * time.Second}[name == "rate limit"])
				}
			})
		})
	}
}

func TestNobodyWaitsForASlowRetryDuringAnOutage(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		server.Inject(mcpdtest.Fault{Hang: true})
		r.Resolve(t.Context(), resolver.Fast)
		for range 100 {
			time.Sleep(time.Second)
			_, took := timed(t.Context(), r)
			require.Zero(t, took)
		}
	}, resolver.WithTimeout(20*time.Second))
}

func TestAGoodAnswerOutlastsAFailedRefreshButNotItsAge(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		start := time.Now()
		r.Resolve(t.Context(), resolver.Fast)
		server.Inject(mcpdtest.Fault{Status: 500})
		for range 100 {
			time.Sleep(300 * time.Millisecond)
			require.Equal(t, time.Since(start) < 10*time.Second, r.Resolve(t.Context(), resolver.Fast).Found, time.Since(start))
		}
		server.Heal()
		time.Sleep(resolver.DefaultMaxAge)
		assert.True(t, r.Resolve(t.Context(), resolver.Fast).Found, "an old failure is not served either")
	}, resolver.WithMaxAge(10*time.Second))
}

func TestWithNoCacheEveryCallReads(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		server.Inject(mcpdtest.Fault{Skip: 1, Times: 1, Status: 500})
		for _, found := range []bool{true, false, true} {
			assert.Equal(t, found, r.Resolve(t.Context(), resolver.Fast).Found)
		}
		server.Inject(mcpdtest.Fault{Delay: 1500 * time.Millisecond})
		go r.Resolve(t.Context(), resolver.Fast)
		time.Sleep(50 * time.Millisecond)
		assert.True(t, r.Resolve(t.Context(), resolver.Fast).Found, "and does not queue behind another")
	}, resolver.WithMaxAge(0))
}

func TestMisuseIsAMissOrAStartUpError(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		assert.Equal(t, resolver.UnknownTier, r.Resolve(t.Context(), "medium").Cause)
		assert.Empty(t, server.Requests())
		assert.True(t, r.Resolve(t.Context(), " Fast").Found)
	})
	t.Setenv("HOME", t.TempDir())
	t.Setenv("MCPD_URL", "")
	_, err := resolver.FromEnv()
	assert.ErrorContains(t, err, "MCPD_URL")
	t.Setenv("MCPD_URL", "http://mcpd.example")
	for _, option := range []resolver.Option{resolver.WithTimeout(0), resolver.WithMaxAge(-1), resolver.WithPreference("medium")} {
		_, err = resolver.FromEnv(option)
		assert.ErrorContains(t, err, "expected")
	}
}

func TestARateLimitKeepsTheLastAnswer(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		assert.False(t, r.Resolve(t.Context(), resolver.Fast).Stale)
		server.Inject(mcpdtest.Fault{Times: 1, Status: 429, Header: http.Header{"Retry-After": {"40"}}})
		server.Edit("vllm-current", func(row *mcpdtest.Row) { row.Model = "think" })
		for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Second) {
			got, at := r.Resolve(t.Context(), resolver.Fast), time.Since(start)
			synctest.Wait()
			assert.Equal(t, []any{true, at >= 5*time.Second && at <= 43*time.Second}, []any{got.Found, got.Stale}, at)
			assert.Equal(t, at > 43*time.Second, got.Model == "think", at)
			if at < 43*time.Second {
				assert.LessOrEqual(t, len(server.Requests()), 2, "it does not ask before it may")
			}
		}
	})
}

func TestTenServicesThatShareARateLimitLoseNoResolve(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, _ *resolver.Resolver) {
		server.LimitRate(100, time.Minute)
		var (
			services sync.WaitGroup
			stale    atomic.Int64
		)
		for range 10 {
			r := resolverOn(t, server)
			services.Go(func() {
				for range 6000 {
					got := r.Resolve(t.Context(), resolver.Fast)
					if assert.Equal(t, "vllm-current", got.Name, got.Reason); got.Stale {
						stale.Add(1)
					}
					time.Sleep(100 * time.Millisecond)
				}
			})
			time.Sleep(170 * time.Millisecond)
		}
		services.Wait()
		assert.Positive(t, stale.Load(), "the limit was reached")
	})
}

func TestTheLogHasOneLineForEachChange(t *testing.T) {
	var log lines
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		use := func() {
			for range 20 {
				r.Resolve(t.Context(), resolver.Fast)
				time.Sleep(time.Second)
			}
		}
		use()
		server.Inject(mcpdtest.Fault{Status: 500})
		use()
		server.Heal()
		server.Put(mcpdtest.Row{Name: "vllm-fast", Tier: "fast", Model: "think"})
		use()
	}, log.option())
	require.Len(t, log, 3)
	assert.Contains(t, log[0], "cannot be listed")
	assert.Contains(t, log[1], "can be listed again")
	assert.Contains(t, log[2], "tier=fast row=vllm-fast model=think oldRow=vllm-current oldModel=flash")
}

// lines is a log.
type lines []string

func (l *lines) Write(line []byte) (int, error) { *l = append(*l, string(line)); return len(line), nil }

func (l *lines) option() resolver.Option {
	return resolver.WithLogger(slog.New(slog.NewTextHandler(l, nil)))
}

func TestALogThatIsStuckFailsNoResolve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, log := io.Pipe()
		defer func() { _ = unread.Close() }()
		server := mcpdtest.Unstarted()
		r := resolverOn(t, server, resolver.WithLogger(slog.New(slog.NewTextHandler(log, nil))))
		r.Resolve(t.Context(), resolver.Fast)
		server.Put(mcpdtest.Row{Name: "vllm-fast", Tier: "fast", Model: "m"})
		time.Sleep(time.Minute)
		assert.True(t, r.Resolve(t.Context(), resolver.Fast).Found)
	})
}
