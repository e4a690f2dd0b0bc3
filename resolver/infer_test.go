package resolver_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

var hello = mcpd.Prompt("hello")

func TestInferFollowsARename(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		r.Resolve(t.Context(), resolver.Fast)
		server.Remove("vllm-current")
		server.Put(mcpdtest.Row{Name: "vllm-fast", Tier: "fast", Model: "flash"})
		answer, err := r.Infer(t.Context(), resolver.Fast, hello)
		require.NoError(t, err)
		assert.Equal(t, resolver.Answer{Completion: mcpd.Completion{Text: "An answer from flash.", AnsweredBy: "flash"}, Name: "vllm-fast", Model: "flash"}, answer)

		server.Remove("vllm-fast")
		_, err = r.Infer(t.Context(), resolver.Fast, hello)
		var miss *resolver.MissError
		require.ErrorAs(t, err, &miss)
		assert.Equal(t, resolver.EmptyTier, miss.Cause)
		assert.Equal(t, resolver.EmptyTier, mcpd.KindOf(err))
	})
}

func TestInferGivesTheAnswerAloneAndSaysWhoAnswered(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		server.Gateway.Set("flash", mcpdtest.Model{Dead: true, Fallback: "spare"})
		for content, want := range map[string]string{
			"<think>hm</think>\n\n42": "42", "hm\n</think>\n42": "42", " [THINK]hm[/THINK]42": "42", "<think>hm": "",
			"Use <think> and </think> tags": "Use <think> and </think> tags",
		} {
			server.Gateway.Set("spare", mcpdtest.Model{Reply: func(string) string { return content }})
			answer, err := r.Infer(t.Context(), resolver.Fast, hello)
			if want == "" {
				require.ErrorIs(t, err, mcpd.ErrEmptyCompletion)
				continue
			}
			require.NoError(t, err)
			assert.Equal(t, []string{want, "flash", "spare"}, []string{answer.Text, answer.Model, answer.AnsweredBy})
		}
	})
}

func TestInferFailsLoudly(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		server.Gateway.Set("flash", mcpdtest.Model{Reply: func(string) string { return "\n" }})
		_, err := r.Infer(t.Context(), resolver.Fast, hello)
		assert.ErrorIs(t, err, mcpd.ErrEmptyCompletion)
		assert.Equal(t, mcpd.EmptyCompletion, mcpd.KindOf(err))

		server.Gateway.Serve()
		server.Gateway.Imitate(mcpdtest.VLLM)
		_, err = r.Infer(t.Context(), resolver.Fast, hello)
		assert.ErrorContains(t, err, "vllm-current: mcpd at http://mcpd.example answered HTTP 404: The model `flash` does not exist")
		assert.Len(t, server.Requests(mcpdtest.List), 1, "a stale model is no rename")

		server.Gateway.Set("flash", mcpdtest.Model{Delay: time.Minute})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = r.Infer(ctx, resolver.Fast, hello)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, "stopped waiting for the model's answer", "and mcpd is not blamed")

		server.Inject(mcpdtest.Fault{Times: 1, Status: 200, Body: `{"choices":[{"message":{"content":"It is"},"finish_reason":"length"}]}`})
		answer, err := r.Infer(t.Context(), resolver.Fast, hello)
		require.NoError(t, err)
		assert.True(t, answer.Truncated)
	})
}

func TestResolvingAfreshHeedsAnOutage(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		r.Resolve(t.Context(), resolver.Fast)
		server.Remove("vllm-current")
		server.Inject(mcpdtest.Fault{Op: mcpdtest.List, Status: 429, Header: http.Header{"Retry-After": {"60"}}})
		for range 20 {
			_, err := r.Infer(t.Context(), resolver.Fast, hello)
			assert.ErrorContains(t, err, "HTTP 404")
		}
		assert.Len(t, server.Requests(mcpdtest.List), 2)
	})
}

func TestGate(t *testing.T) {
	for _, c := range []struct {
		global, project, name string
		by                    resolver.Decider
	}{
		{"", "", "vllm-current", resolver.FastTier},
		{" ", " ", "vllm-current", resolver.FastTier},
		{"", "laptop\n", "laptop", resolver.ProjectPin},
		{"", " None", "", resolver.ProjectPin},
		{"laptop", "none", "laptop", resolver.GlobalPin},
		{"none", "laptop", "", resolver.GlobalPin},
	} {
		onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
			server.Put(mcpdtest.Row{Name: "laptop", Tier: "fast", Model: "think", Kind: "virtual"})
			if c.by != resolver.FastTier {
				server.Inject(mcpdtest.Fault{Op: mcpdtest.List, Status: 500})
			}
			choice := r.Gate(t.Context(), c.project)
			assert.Equal(t, []any{c.name, c.by}, []any{choice.Name, choice.DecidedBy}, c)
			answer, err := r.InferGate(t.Context(), c.project, hello)
			assert.Equal(t, c.name, answer.Name)
			if c.name == "" {
				assert.Equal(t, resolver.RankingOff, choice.Cause)
				assert.Error(t, err)
				assert.Empty(t, server.Requests())
			} else {
				assert.NoError(t, err)
			}
		}, resolver.WithGatePin(c.global))
	}
}

func TestAPinThatFailsIsNotSwappedForAnotherRow(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		_, err := r.InferGate(t.Context(), "gone", hello)
		assert.ErrorContains(t, err, "gone: mcpd at http://mcpd.example answered HTTP 404")
		assert.Len(t, server.Requests(), 1)
	})
}

func TestACallGoesToTheLastKnownRowWhenTheListFails(t *testing.T) {
	for _, fault := range []mcpdtest.Fault{{Status: 429, Header: http.Header{"Retry-After": {"60"}}}, {Status: 500}, {Hang: true}} {
		onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
			r.Resolve(t.Context(), resolver.Fast)
			fault.Op = mcpdtest.List
			server.Inject(fault)
			for range 10 {
				time.Sleep(20 * time.Second)
				_, err := r.Infer(t.Context(), resolver.Fast, hello)
				assert.NoError(t, err)
			}
		})
	}
}

func withSpares(server *mcpdtest.Server) {
	server.Put(mcpdtest.Row{Name: "cli", Tier: "fast", Model: "think", Type: "gemini-cli"})
	server.Put(mcpdtest.Row{Name: "zz-trial-a", Tier: "fast", Model: "think"})
	server.Put(mcpdtest.Row{Name: "zzz-cloud", Tier: "fast", Model: "think"})
}

func TestFailover(t *testing.T) {
	backend := func(status int, message string) mcpdtest.Fault {
		return mcpdtest.Fault{Op: mcpdtest.Infer, Row: "vllm-current", Status: status, Body: `{"error":{"message":"` + message + `"}}`}
	}
	for name, c := range map[string]struct {
		fault     mcpdtest.Fault
		failsOver bool
	}{
		"unknown":               {backend(400, "Invalid model name passed in model=flash"), true},
		"a closed port":         {backend(500, "Hosted_vllmException - Cannot connect to host"), true},
		"loading":               {backend(503, "Loading model"), true},
		"overloaded":            {backend(529, "Overloaded"), true},
		"a timeout":             {backend(408, "litellm.Timeout"), false},
		"a proxy's timeout":     {backend(504, ""), false},
		"it died while at work": {backend(500, "Hosted_vllmException - Server disconnected"), false},
		"it failed":             {backend(500, "oops"), false},
		"a bad request":         {backend(400, "the prompt is too long"), false},
	} {
		t.Run(name, func(t *testing.T) {
			var log lines
			onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
				withSpares(server)
				server.Inject(c.fault)
				start := time.Now()
				answer, err := r.Infer(t.Context(), resolver.Fast, hello)
				assert.Zero(t, time.Since(start))
				if !c.failsOver {
					assert.Error(t, err)
					assert.Len(t, server.Requests(mcpdtest.Infer), 1)
					return
				}
				require.NoError(t, err)
				assert.Equal(t, []any{"zzz-cloud", "think", 2}, []any{answer.Name, answer.Model, len(server.Requests(mcpdtest.Infer))})
				require.Len(t, log, 1)
				assert.Contains(t, log[0], "row=vllm-current next=zzz-cloud")

				_, err = resolverOn(t, server).Infer(t.Context(), resolver.Fast, hello)
				assert.ErrorContains(t, err, "vllm-current", "it is off by default")
			}, resolver.WithFailover(), log.option())
		})
	}
}

func TestWhenEveryRowFailsTheErrorNamesEach(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		withSpares(server)
		server.Gateway.Serve()
		_, err := r.Infer(t.Context(), resolver.Fast, hello)
		assert.Regexp(t, "^zzz-cloud: .*model=think .after vllm-current: .*model=flash", err.Error())
	}, resolver.WithFailover())
}
