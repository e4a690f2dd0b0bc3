package tests

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const ownKey = "the-clients-own-key"

// openAI returns the real client, on a resolver whose cache outlasts the test. It fails the test if its key reaches mcpd.
func (e engine) openAI() openai.Client {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := httputil.DumpRequest(r, true)
		assert.NoError(e.t, err)
		assert.NotContains(e.t, string(request), ownKey)
		e.Mcpd.ServeHTTP(w, r)
	}))
	e.t.Cleanup(front.Close)
	client, err := mcpd.New(mcpd.Config{URL: front.URL, Token: e.Mcpd.Token})
	require.NoError(e.t, err)
	r, err := resolver.New(client, resolver.WithMaxAge(time.Hour), resolver.WithTimeout(time.Minute))
	require.NoError(e.t, err)
	return openai.NewClient(option.WithHTTPClient(r.HTTPClient()), option.WithAPIKey(ownKey))
}

func chatWith(tier string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: tier, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("one")}}
}

// streamInStep streams from a model that sends no second chunk until the client has its first.
func streamInStep(t *testing.T, client openai.Client, backend *mcpdtest.Gateway, model string) openai.ChatCompletion {
	arrived := make(chan struct{})
	first := sync.OnceFunc(func() { close(arrived) })
	defer first()
	backend.Set(model, mcpdtest.Model{BetweenChunks: func() { <-arrived }})
	chat := chatWith("heavy")
	chat.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := client.Chat.Completions.NewStreaming(t.Context(), chat)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		first()
		whole.AddChunk(stream.Current())
	}
	require.NoError(t, stream.Err())
	assert.Equal(t, "An answer from "+model+".", whole.Choices[0].Message.Content)
	return whole.ChatCompletion
}

func TestTheOpenAIClientAcrossASwapAndARename(t *testing.T) {
	e := deployed(t)
	client := e.openAI()
	for _, step := range []struct{ program, fast, heavy string }{
		{"servedModel: " + oldFast, oldFast, oldHeavy},
		{"servedModel: " + newFast, newFast, newHeavy},
		{"servedModel: " + newFast + ", fast: {name: quick}", newFast, newHeavy},
		{"servedModel: " + newFast + ", fast: {name: quick}, heavy: {name: wise}", newFast, newHeavy},
	} {
		e.llm("llm", step.program, "")
		e.Up()
		assert.EqualValues(t, 4, streamInStep(t, client, e.Mcpd.Gateway, step.heavy).Usage.CompletionTokens)

		chat := chatWith("fast")
		chat.ResponseFormat.OfJSONObject = &openai.ResponseFormatJSONObjectParam{}
		e.Mcpd.ClearLog()
		answer, err := client.Chat.Completions.New(t.Context(), chat)
		require.NoError(t, err)
		assert.Equal(t, "An answer from "+step.fast+".", answer.Choices[0].Message.Content)
		assert.Positive(t, answer.Usage.TotalTokens)
		sent := e.Mcpd.Requests(mcpdtest.Infer)[0].Body
		assert.Equal(t, []any{nil, map[string]any{"type": "json_object"}}, []any{sent["model"], sent["response_format"]})

		chat.Tools = []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "weather"})}
		answer, err = client.Chat.Completions.New(t.Context(), chat)
		require.NoError(t, err)
		assert.Equal(t, "weather", answer.Choices[0].Message.ToolCalls[0].Function.Name)
	}

	_, err := client.Chat.Completions.New(t.Context(), chatWith("gpt-4o"), option.WithMaxRetries(0))
	assert.ErrorContains(t, err, `expected the model "fast" or "heavy"`)
}

func TestTheOpenAIClientsOwnRetriesSendNoPromptTwice(t *testing.T) {
	e := deployed(t)
	client := e.openAI()
	for _, fault := range []mcpdtest.Fault{{Status: 504}, {Status: 500}, {Drop: true}} {
		fault.Op, fault.Apply = mcpdtest.Infer, true
		e.Mcpd.Heal()
		e.Mcpd.ClearLog()
		e.Mcpd.Inject(fault)
		_, err := client.Chat.Completions.New(t.Context(), chatWith("fast"))
		assert.Error(t, err)
		assert.Len(t, e.Mcpd.Requests(mcpdtest.Infer), 1)
	}
}
