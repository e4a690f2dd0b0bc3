package mcpd_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func probe(t *testing.T, client *mcpd.Client, row string) error {
	_, err := client.Try(t.Context(), row, mcpd.Ping())
	return err
}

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
		require.NoError(t, probe(t, client, "a"))

		server.Gateway.Set("m", mcpdtest.Model{Dead: true, Fallback: "spare"})
		assert.Equal(t, "An answer from m.", ask(), "the cache hides the outage from a caller")
		assert.Equal(t, mcpd.Starting, mcpd.KindOf(probe(t, client, "a")))
	})
}

func TestOnlyTheRefusedParameterChangesAndEveryTryHasALimit(t *testing.T) {
	type sent = [3]any // max_tokens, max_completion_tokens, disable_fallbacks
	first := sent{1.0, nil, true}
	for _, c := range []struct {
		status   int
		refusals []string
		want     []sent
	}{
		{400, []string{"Unrecognized request argument supplied: disable_fallbacks"}, []sent{{1.0, nil, nil}}},
		{400, []string{"Extra inputs are not permitted"}, []sent{{1.0, nil, nil}}},
		{400, []string{"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}, []sent{{nil, 1.0, true}}},
		{400, []string{"Unknown parameter: max_tokens", "Unknown parameter: disable_fallbacks"}, []sent{{nil, 1.0, true}, {nil, 1.0, nil}}},
		{400, []string{"Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16"}, []sent{{1024.0, nil, true}}},
		{400, slices.Repeat([]string{"litellm.BadRequestError: max_tokens must be greater than thinking.budget_tokens"}, 2), []sent{{1024.0, nil, true}, {8192.0, nil, true}}},
		{500, []string{"Failed to parse input at pos 0: <|channel|>"}, []sent{{1024.0, nil, true}}},
	} {
		server := withRow(mcpdtest.Model{})
		for _, words := range c.refusals {
			server.Inject(mcpdtest.Fault{Times: 1, Status: c.status, Body: `{"error":{"message":"` + words + `"}}`})
		}
		client, later := inProcess(t, server), mcpd.Ping()
		reply, err := client.Try(t.Context(), "a", mcpd.Ping())
		require.NoError(t, err, c.refusals)
		later.Form = reply.Form
		_, err = client.Try(t.Context(), "a", later)
		require.NoError(t, err)
		var got []sent
		for _, r := range server.Requests() {
			got = append(got, sent{r.Body["max_tokens"], r.Body["max_completion_tokens"], r.Body["disable_fallbacks"]})
		}
		assert.Equal(t, slices.Concat([]sent{first}, c.want, c.want[len(c.want)-1:]), got, c.refusals)
	}
}

func TestAChangeThatDoesNotHelpIsForgotten(t *testing.T) {
	for words, requests := range map[string]int{"no": 2, "litellm.BadRequestError: no": 1, "max_tokens must be at least 1, got -4404": 1, "max_tokens is too small": 5} {
		server := withRow(mcpdtest.Model{})
		server.Inject(mcpdtest.Fault{Status: 400, Body: `{"error":{"message":"` + words + `"}}`})
		reply, err := inProcess(t, server).Try(t.Context(), "a", mcpd.Ping())
		assert.Equal(t, mcpd.BadRequest, mcpd.KindOf(err))
		assert.Zero(t, reply.Form, words)
		assert.Len(t, server.Requests(), requests, words)
	}
}
