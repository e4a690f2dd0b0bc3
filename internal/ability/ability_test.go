package ability

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// settle runs one check on the row "row" until it has a result.
func settle(t *testing.T, server *mcpdtest.Server, check Check) (r Reading) {
	client, err := mcpd.New(mcpd.Config{URL: "http://mcpd.example", Token: server.Token, Transport: server})
	require.NoError(t, err)
	send := func(ctx context.Context, try measure.Try) (mcpd.Reply, error) {
		return client.Try(ctx, try.Row, Question(try))
	}
	log := measure.Log{}
	measure.Run(t.Context(), measure.NewTurns(1), log, send, func(now time.Time) measure.Next {
		r = check.Read(log, "row", measure.Rule{Limit: time.Minute, Patience: time.Minute}, Tries)
		next := measure.Next{Now: now, Stop: r.Result != Open}
		next.Follow(r.Reading)
		return next
	})
	return r
}

func serverWith(model mcpdtest.Model) *mcpdtest.Server {
	server := mcpdtest.Unstarted()
	server.Gateway.Set("model", model)
	server.Put(mcpdtest.Row{Name: "row", Model: "model"})
	return server
}

func flawed(flaws ...mcpdtest.Flaw) mcpdtest.Model { return mcpdtest.Model{Flaws: flaws} }

func TestEachAbilityIsFoundLackingInAModelWithItsFlaw(t *testing.T) {
	type lack struct {
		model         mcpdtest.Model
		evidence, fix string
	}
	lacks := map[string][]lack{
		"chat": {
			{flawed(mcpdtest.RefusesSystem), "HTTP 400: System role not supported", "chat template that takes a system message"},
			{flawed(mcpdtest.Garbles), "it said: !!!!", "quantisation"},
		},
		"tools": {
			{flawed(mcpdtest.RefusesTools), `HTTP 400: "auto" tool choice requires`, "start vLLM with --enable-auto-tool-choice"},
			{flawed(mcpdtest.CallsAsText), "it wrote text: <tool_call>", "make the tool parser and the chat template match"},
		},
		"json": {{flawed(mcpdtest.IgnoresFormat), "it said: An answer from model.", "drop_params"}},
		"context": {
			{mcpdtest.Model{Context: 8192}, "maximum context length is 8192", "--max-model-len"},
			{mcpdtest.Model{Context: 4096, Flaws: []mcpdtest.Flaw{mcpdtest.CutsPrompts}}, "cut the prompt to 4096 tokens", "num_ctx"},
		},
		"instant": {
			{mcpdtest.Model{Thinking: true}, "it thought", "thinking turned off"},
			{mcpdtest.Model{Reply: func(string) string { return "<think>Hm.</think>banana" }}, "it thought", "thinking turned off"},
		},
	}
	for i := range All {
		check := All[i].At(0)
		require.NotEmpty(t, lacks[check.Name], "each ability needs a case here")
		synctest.Test(t, func(t *testing.T) {
			good := serverWith(mcpdtest.Model{})
			assert.Equal(t, Has, settle(t, good, check).Result, check.Name)
			assert.Len(t, good.Requests(), 1, "one pass is enough")
			for _, c := range lacks[check.Name] {
				server := serverWith(c.model)
				r := settle(t, server, check)
				require.Equal(t, Lacks, r.Result, c.evidence)
				assert.Contains(t, r.Evidence(t.Context()), c.evidence)
				assert.Contains(t, r.Fix(), c.fix)
				assert.Len(t, server.Requests(), Tries, c.evidence)
			}
		})
	}
}

func TestTheFixForGarbageIsNotAboutStreams(t *testing.T) {
	const fromLiteLLM = "litellm.MidStreamFallbackError: litellm.InternalServerError: The model is repeating the same chunk = !!!!."
	assert.Contains(t, named("chat").fixFor(fromLiteLLM), "quantisation")
	assert.Contains(t, named("tools").fixFor(fromLiteLLM), "quantisation")
	assert.NotContains(t, named("chat").fixFor("upstream error"), "pass streams on")
	assert.Contains(t, named("chat").fixFor("Streaming is not supported"), "pass streams on")
}

func TestNoGoodModelIsFoundLacking(t *testing.T) {
	for name, model := range map[string]mcpdtest.Model{
		"a slow thinker":              {Thinking: true, Delay: 50 * time.Second},
		"one that refuses a key":      {Refuses: []string{"disable_fallbacks"}},
		"one that reports no usage":   flawed(mcpdtest.NoUsage),
		"one that is still loading":   {Loading: 5},
		"a context just large enough": {Context: 8600},
	} {
		for i := range All {
			if check := All[i].At(0); !check.FastOnly || !model.Thinking {
				synctest.Test(t, func(t *testing.T) {
					assert.Equal(t, Has, settle(t, serverWith(model), check).Result, "%s: %s", name, check)
				})
			}
		}
	}
}

func TestWhatDecidesNothing(t *testing.T) {
	for evidence, model := range map[string]mcpdtest.Model{
		"ran out of tokens while it thought": {Thinking: true, Flaws: []mcpdtest.Flaw{mcpdtest.ThinksTooLong}},
		"no answer within 1m":                {Delay: time.Hour},
		"Cannot connect to host":             {Dead: true},
	} {
		for _, name := range []string{"chat", "tools", "json"} {
			synctest.Test(t, func(t *testing.T) {
				r := settle(t, serverWith(model), named(name).At(0))
				assert.Equal(t, Unclear, r.Result, name)
				assert.Contains(t, r.Evidence(t.Context()), evidence)
			})
		}
	}
}

// streamOf is a streamed reply with these deltas.
func streamOf(deltas ...string) mcpdtest.Fault {
	var body strings.Builder
	for _, delta := range deltas {
		fmt.Fprintf(&body, "data: {\"choices\":[{\"delta\":%s}]}\r\n\r\n", delta)
	}
	return mcpdtest.Fault{Status: http.StatusOK, Body: body.String() + "data: [DONE]\r\n\r\n"}
}

func TestToolCalls(t *testing.T) {
	call := func(name, arguments string) string {
		return fmt.Sprintf(`{"tool_calls":[{"index":0,"function":{"name":%q,"arguments":%q}}]}`, name, arguments)
	}
	for name, c := range map[string]struct {
		reply mcpdtest.Fault
		times int
		want  Result
	}{
		"arguments in pieces":     {streamOf(`{"content":"Let me look."}`, call(tool, ""), call("", `{"city"`), call("", `: "Oslo"}`)), 0, Has},
		"two misses, then a call": {streamOf(`{"content":"It is cold."}`), Tries - 1, Has},
		"three misses":            {streamOf(`{"content":"It is cold."}`), Tries, Lacks},
		"another tool":            {streamOf(call("get_time", `{"city":"Oslo"}`)), 0, Lacks},
		"broken arguments":        {streamOf(call(tool, `{"city":"Oslo"`)), 0, Lacks},
		"a wrong type":            {streamOf(call(tool, `{"city":7}`)), 0, Lacks},
		"llama.cpp with no jinja": {mcpdtest.Fault{Status: 500, Body: `{"error":{"message":"tools param requires --jinja flag"}}`}, 0, Lacks},
		"a refused key":           {mcpdtest.Fault{Status: 401, Body: `{"error":{"message":"Invalid API key"}}`}, 0, Broken},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := serverWith(mcpdtest.Model{})
			c.reply.Times = c.times
			server.Inject(c.reply)
			assert.Equal(t, c.want, settle(t, server, named("tools").At(0)).Result, name)
		})
	}
}

func TestNoCacheOrFallbackCanAnswerACheck(t *testing.T) {
	for i := range All {
		synctest.Test(t, func(t *testing.T) {
			server, check := serverWith(mcpdtest.Model{}), All[i].At(0)
			server.Gateway.Cache()
			require.Equal(t, Has, settle(t, server, check).Result)
			server.Gateway.Set("spare", mcpdtest.Model{})
			server.Gateway.Set("model", mcpdtest.Model{Dead: true, Fallback: "spare"})
			assert.Equal(t, Unclear, settle(t, server, check).Result, check.Name)
		})
	}
}

func TestThePromptDoesNotDescribeTheSchema(t *testing.T) {
	messages, err := json.Marshal(named("json").ask(1).Chat["messages"])
	require.NoError(t, err)
	assert.NotContains(t, string(messages), answerSchema.Required[0])
}

func TestParse(t *testing.T) {
	for typed, want := range map[string]string{
		"":                                  "[]",
		"chat,tools,json,instant,context=9": "[chat tools json instant context of 9 tokens]",
		"Tools , CONTEXT = 32_000 ,,tools,": "[context of 32000 tokens tools]",
		"context":                           "[context of 8500 tokens]",
		"context,context=0":                 "[]",
	} {
		checks, err := Parse(strings.Split(typed, ","))
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(checks))
	}
	for typed, want := range map[string]string{
		"tool": `expected some of chat,tools,json,context=N,instant, got "tool"`, "tools=1": "expected some of", "=5": "expected some of",
		"context=-1": "from 0 to 2000000", "context=1.5": "a whole number", "context=32k": "a whole number", "context=2000001": "from 0 to 2000000",
	} {
		_, err := Parse([]string{typed})
		assert.ErrorContains(t, err, want)
	}
}
