package mcpd_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// withRow returns a stand-in whose row "a" names the model "m".
func withRow(m mcpdtest.Model) *mcpdtest.Server {
	server := mcpdtest.Unstarted()
	server.Gateway.Set("m", m)
	server.Put(mcpdtest.Row{Name: "a", Tier: "fast", Model: "m"})
	return server
}

func inferAgainst(t *testing.T, status int, body any) (mcpd.Completion, error) {
	text, isText := body.(string)
	if !isText {
		encoded, err := json.Marshal(body)
		require.NoError(t, err)
		text = string(encoded)
	}
	server := mcpdtest.Unstarted()
	server.Inject(mcpdtest.Fault{Status: status, Body: text})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond) // on a fake clock: too short for a retry
	defer cancel()
	return inProcess(t, server).Infer(ctx, "a", mcpd.Prompt("hi"))
}

type object = map[string]any

func TestWhatBackendsReply(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		kind    mcpd.Kind
		reached bool
	}{
		{500, "litellm.InternalServerError: Hosted_vllmException - Cannot connect to host vllm:8000", mcpd.Starting, false},
		{500, "litellm.InternalServerError: OpenAIException - Connection error.", mcpd.Starting, true},
		{500, "litellm.InternalServerError: Hosted_vllmException - Server disconnected", mcpd.Starting, true},
		{500, "litellm.APIConnectionError: OllamaException - [Errno 111] Connection refused", mcpd.Starting, false},
		{429, "No deployments available for selected model, Try again in 5 seconds", mcpd.Starting, false},
		{503, "Loading model", mcpd.Starting, false},
		{408, "litellm.Timeout: Connection timed out after 600.0 seconds", mcpd.Unavailable, true},
		{529, "Overloaded", mcpd.Unavailable, false},
		{503, "server busy, please try again", mcpd.Unavailable, false},
		{429, "Rate limit reached for requests. Add a payment method under billing", mcpd.Unavailable, false},
		{400, "Invalid model name passed in model=x", mcpd.UnknownModel, false},
		{400, "litellm.BadRequestError: You passed in model=x. There are no healthy deployments for this model", mcpd.UnknownModel, false},
		{404, "NotFoundError", mcpd.UnknownModel, false},
		{404, "The model `x` does not exist.", mcpd.UnknownModel, false},
		{404, `model "x" not found, try pulling it first`, mcpd.UnknownModel, false},
		{404, "no router for requested model", mcpd.UnknownModel, false},
		{400, "model not found", mcpd.UnknownModel, false},
		{400, "x is not a valid model ID", mcpd.UnknownModel, false},
		{400, "Model Not Exist", mcpd.UnknownModel, false},
		{400, "`max_tokens` must be greater than `thinking.budget_tokens`", mcpd.BadRequest, false},
		{400, "the request exceeds the available context size", mcpd.BadRequest, false},
		{429, "You exceeded your current quota, please check your plan", mcpd.NoCredit, false},
		{400, "Your credit balance is too low", mcpd.NoCredit, false},
		{400, "Budget has been exceeded! Current cost: 11", mcpd.NoCredit, false},
		{402, "This request requires more credits, or fewer max_tokens", mcpd.NoCredit, false},
		{401, "No auth credentials found", mcpd.BadKey, false},
		{403, "key not allowed to access model", mcpd.BadKey, false},
		{500, "litellm.AuthenticationError: OpenAIException - Connection error.", mcpd.BadKey, false},
		{500, "llama runner process has terminated: CUDA out of memory", mcpd.Failed, true},
		{500, "timed out waiting for llama runner: error loading model", mcpd.Failed, true},
		{500, "Failed to parse input at pos 9: try again if the connection refused, or the model not found", mcpd.Failed, true},
		{400, "messages.0: extra input 'the server is overloaded'", mcpd.BadRequest, false},
		{500, "FileNotFoundError: template.jinja", mcpd.Failed, true},
		{403, "org/model-1 requires moderation, and your input was flagged", mcpd.BadRequest, false},
		{500, "Server disconnected\nError doing the fallback: Cannot connect to host", mcpd.Starting, true},
		{500, "Cannot connect to host\nError doing the fallback: litellm.Timeout", mcpd.Starting, true},
		{500, "Cannot connect to host\nError doing the fallback: litellm.AuthenticationError", mcpd.Starting, false},
		{500, "something else", mcpd.Failed, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, passed := inferAgainst(t, c.status, object{"error": object{"message": c.message}})
			_, wrapped := inferAgainst(t, 502, object{"error": fmt.Sprintf("HTTP %d %s", c.status, c.message)})
			for _, err := range []error{passed, wrapped} {
				assert.Equal(t, []any{c.kind, c.reached}, []any{mcpd.KindOf(err), mcpd.Details(err).MayHaveApplied}, err)
			}
			_, err := inferAgainst(t, 200, object{"choices": []object{{
				"message": object{"content": "half a"}, "finish_reason": "error", "error": object{"code": c.status, "message": c.message},
			}}})
			assert.Equal(t, []any{c.kind, true}, []any{mcpd.KindOf(err), mcpd.Details(err).MayHaveApplied}, err)
		})
	}
}

func TestWhatMcpdAndProxiesReply(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		kind   mcpd.Kind
	}{
		{401, `{"error":"Invalid token"}`, mcpd.TokenRefused}, {403, `{"error":"Permission denied error"}`, mcpd.Forbidden},
		{404, `{"error":"Llm not found: unknown model"}`, mcpd.NotFound}, {404, `{"detail":"Not Found"}`, mcpd.Failed},
		{404, `{"error":{"message":"File Not Found","type":"not_found_error"}}`, mcpd.Failed},
		{429, `{"error":"Rate limit exceeded"}`, mcpd.RateLimited}, {500, `{"error":"Failed to resolve API key"}`, mcpd.BadKey},
		{502, `{"error":"Adapter failure: fetch failed"}`, mcpd.Starting}, {502, `<h1>502 Bad Gateway</h1>`, mcpd.Unavailable},
		{500, "<html>nginx</html>", mcpd.Unavailable}, {503, "upstream connect error: Connection refused", mcpd.Unavailable},
		{502, "", mcpd.Unavailable}, {503, "", mcpd.Unavailable}, {504, "", mcpd.Unavailable}, {302, "", mcpd.BadReply},
		{200, `{"choices":[{"message":{"content":"half a"},"finish_reason":"abort"}]}`, mcpd.Failed},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := inferAgainst(t, c.status, c.body)
			assert.Equal(t, c.kind, mcpd.KindOf(err), err)
		})
	}
}

func TestACauseBelowAGeneralMessageIsFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := inferAgainst(t, 429, `{"error":{"message":"Provider returned error","metadata":{"raw":"Insufficient balance"}}}`)
		assert.ErrorContains(t, err, "Provider returned error: Insufficient balance")
		assert.Equal(t, mcpd.NoCredit, mcpd.KindOf(err))
	})
}

func TestContentInParts(t *testing.T) {
	got, err := inferAgainst(t, 200, `{"choices":[{"message":{"content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"42"}]}}]}`)
	require.NoError(t, err)
	assert.Equal(t, "42", got.Text)
}

func TestAKeyInARefusalIsMaskedWhateverItsShape(t *testing.T) {
	for _, body := range []string{
		`{"error":"rejected 3f9a1c77-52be"}`, `{"error":{"message":"rejected 3f9a1c77-52be","code":"invalid_api_key"}}`,
		`{"error":{"message":"rejected","param":"3f9a1c77-52be","received":"my_backend_pass"}}`,
	} {
		_, err := inferAgainst(t, 401, body)
		refusal := mcpd.Details(err)
		resp := refusal.Response()
		passedOn, readErr := io.ReadAll(resp.Body)
		require.NoError(t, errors.Join(readErr, resp.Body.Close()))
		assert.NotRegexp(t, "3f9a|my_backend", err.Error()+string(passedOn))
		assert.Equal(t, strings.Contains(body, "invalid_api_key"), strings.Contains(string(passedOn), "invalid_api_key"))
	}
}
