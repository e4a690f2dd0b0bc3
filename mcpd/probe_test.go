package mcpd_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestNeitherACacheNorAFallbackPassesTheProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withRow(mcpdtest.Model{})
		server.Gateway.Cache()
		server.Gateway.Set("spare", mcpdtest.Model{})
		client := inProcess(t, server)
		ask := func() string {
			got, err := client.Infer(t.Context(), "a", mcpd.Prompt("hi"))
			require.NoError(t, err)
			return got.Text
		}
		ask()
		require.NoError(t, client.Probe(t.Context(), "a"))

		server.Gateway.Set("m", mcpdtest.Model{Dead: true, Fallback: "spare"})
		assert.Equal(t, "An answer from m.", ask(), "the cache hides the outage from a caller")
		assert.Equal(t, mcpd.Starting, mcpd.KindOf(client.Probe(t.Context(), "a")))
	})
}

func TestNoLiveModelFailsTheProbe(t *testing.T) {
	for _, refused := range [][]string{{"max_tokens"}, {"disable_fallbacks"}, {"max_tokens", "disable_fallbacks"}} {
		server := withRow(mcpdtest.Model{Refuses: refused})
		assert.NoError(t, inProcess(t, server).Probe(t.Context(), "a"))
		assert.Len(t, server.Requests(), 2)
	}

	server := withRow(mcpdtest.Model{})
	server.Inject(mcpdtest.Fault{Times: 1, Status: 500, Body: `{"error":{"message":"Failed to parse input at pos 0: <|channel|>"}}`})
	assert.NoError(t, inProcess(t, server).Probe(t.Context(), "a"))
	server.ClearLog()
	server.Inject(mcpdtest.Fault{Status: 400, Body: `{"error":{"message":"litellm.BadRequestError: max_tokens must be greater than thinking.budget_tokens"}}`})
	assert.Equal(t, mcpd.BadRequest, mcpd.KindOf(inProcess(t, server).Probe(t.Context(), "a")))
	require.Len(t, server.Requests(), 2, "it asks once more, and no more")
	second := server.Requests()[1].Body
	assert.Equal(t, []any{nil, true}, []any{second["max_tokens"], second["disable_fallbacks"]}, "LiteLLM still may not fall back")
}

func TestAwaitNoticesAModelWithinThreeSeconds(t *testing.T) {
	for loading := time.Second; loading < time.Minute; loading += 1700 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			ready := time.Now().Add(loading)
			by, err := inProcess(t, withRow(mcpdtest.Model{ReadyAt: ready})).Await(t.Context(), "a", mcpd.For(time.Hour))
			require.NoError(t, err)
			assert.Equal(t, "m", by)
			assert.LessOrEqual(t, time.Since(ready), 3*time.Second)
		})
	}
}
