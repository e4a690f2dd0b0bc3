package consumers

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// count has the consumers make each kind of call, with this model on both tiers.
func count(t *testing.T, model mcpdtest.Model, faults ...mcpdtest.Fault) Count {
	server := mcpdtest.New(t)
	server.Gateway.Set("model", model)
	for _, tier := range []string{"fast", "heavy"} {
		server.Put(mcpdtest.Row{Name: tier, Tier: tier, Model: "model"})
	}
	for _, fault := range faults {
		server.Inject(fault)
	}
	stop, err := Start(server.URL, server.Token)
	require.NoError(t, err)
	return stop()
}

func flawed(flaw mcpdtest.Flaw) mcpdtest.Model { return mcpdtest.Model{Flaws: []mcpdtest.Flaw{flaw}} }

func TestNoCallToAGoodModelFails(t *testing.T) {
	for _, model := range []mcpdtest.Model{{}, flawed(mcpdtest.NoUsage)} {
		got := count(t, model)
		assert.NoError(t, got.FirstFailure)
		assert.GreaterOrEqual(t, got.Calls, 2*len(kinds))
	}
}

func TestACallFailsUnlessTheReplyIsWhatItAskedFor(t *testing.T) {
	for failure, model := range map[string]mcpdtest.Model{
		`^infer .*Cannot connect`:                       {Dead: true},
		`^stream .*System role not supported`:           flawed(mcpdtest.RefusesSystem),
		`^stream .*expected the word "banana", got "!!`: flawed(mcpdtest.Garbles),
		`^stream on the fast tier: .*got thinking`:      {Thinking: true},
		`^tool call .*HTTP 400`:                         flawed(mcpdtest.RefusesTools),
		`^tool call .*the text "<tool_call>`:            flawed(mcpdtest.CallsAsText),
		`^JSON .*got "An answer`:                        flawed(mcpdtest.IgnoresFormat),
		`^long prompt .*maximum context length`:         {Context: 4096},
		`^long prompt .*cut to 4096 tokens`:             {Context: 4096, Flaws: []mcpdtest.Flaw{mcpdtest.CutsPrompts}},
	} {
		got := count(t, model)
		require.Error(t, got.FirstFailure, failure)
		assert.Regexp(t, failure, got.FirstFailure.Error())
	}
}

func TestAStreamThatBreaksOffFails(t *testing.T) {
	const begun = `data: {"choices":[{"delta":{"content":"banana"}}]}` + "\n\n"
	for _, body := range []string{begun, begun + `data: {"error":{"message":"out of memory"}}` + "\n\ndata: [DONE]\n\n"} {
		fault := mcpdtest.Fault{Op: mcpdtest.Infer, Row: "fast", Skip: 1, Times: 1, Status: http.StatusOK, Body: body}
		fault.Header = http.Header{"Content-Type": {"text/event-stream"}}
		assert.ErrorContains(t, count(t, mcpdtest.Model{}, fault).FirstFailure, "stream on the fast tier")
	}
}
