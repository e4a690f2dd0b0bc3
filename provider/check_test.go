package provider

import (
	"strings"
	"testing"
	"testing/synctest"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckNamesEveryBadPropertyBeforeAnyRequest(t *testing.T) {
	s := newStack(t)
	for _, c := range []struct {
		program props
		want    []string
	}{
		{props{}, []string{"servedModel: missing"}},
		{props{"fast": props{"model": "a"}}, []string{"servedModel: missing"}},
		{props{"servedModel": " "}, []string{"servedModel: expected a string that is not empty"}},
		{props{"servedModel": "{served}"}, []string{"servedModel: expected a model's name"}},
		{props{"servedModel": "a\nb"}, []string{"servedModel: expected one line"}},
		{props{"servedModel": 4.5}, []string{"servedModel: expected a model's name, got 4.5"}},
		{with(oldProgram, props{"fast": props{"name": "vllm-think "}}), []string{`heavy.name: expected a name of its own, but fast.name is the same`}},
		{with(oldProgram, props{"fast": props{"model": props{"served": nil}}}), []string{"fast.model: expected a string, got an object (in YAML"}},
		{with(oldProgram, props{"fast": "x", "gateway": props{}}), []string{"fast: expected an object, got a string", "gateway.url: missing"}},
		{with(oldProgram, props{"type": "gemini-cli"}), []string{"verify: expected false, since mcpd runs no inference on a row of type gemini-cli"}},
		{with(oldProgram, props{"gateway": props{"url": "http://gw", "apiKey": "two words"}}), []string{"gateway.apiKey: expected one word, got text with a space"}},
		{with(oldProgram, props{"url": "http://user:hunter2@gw"}), []string{"url: expected an address with no user"}},
		{with(oldProgram, props{"fast": props{"description": strings.Repeat("x", maxInput)}}), []string{"fast.description: expected at most 256 KiB"}},
		{
			with(oldProgram, props{
				"fast": props{"model": "", "tier": "medium"}, "heavy": props{"model": "{servd}"}, "verifyTimeout": 5, "verify": "yes",
				"type": "gpt", "url": "litellm:4000", "apiKeyRef": props{"name": "x"}, "servedmodel": "x",
			}),
			[]string{
				"fast.model: expected a string that is not empty", "fast.tier: no such property; expected one of description,",
				"heavy.model: expected no placeholder but {served} and {family}", "verifyTimeout: expected a positive duration with a unit, such as 90s or 10m, got 5",
				"verify: expected true or false", "type: expected one of anthropic, openai,", "url: expected an address such as", "apiKeyRef.key: missing",
				"servedmodel: no such property",
			},
		},
	} {
		message := s.fails(c.program, c.want...)
		assert.Len(t, strings.Split(message, "\n"), len(c.want), message)
		assert.NotContains(t, message+s.inClear(), "hunter2")
		assert.Empty(t, s.mcpd.Requests())
	}
	s.urn = rowURN
	s.fails(props{"tier": "medium", "verifyTimeout": "-1s"}, "name: missing", "model: missing", `tier: expected fast or heavy, got "medium"`, "verifyTimeout: expected a positive")
}

func TestUntidyValuesMeanTheSame(t *testing.T) {
	s := newStack(t)
	s.up(props{
		"servedModel": oldFast, "type": "vllm", "url": "http://gw.example", "verifyTimeout": "10m",
		"heavy": props{"description": "thinks", "extraConfig": props{"a": 1, "b": 2}},
	})
	s.config = props{"mcpdUrl": " " + strings.ToUpper(s.mcpd.URL) + "/api/v1/ ", "token": s.mcpd.Token + "\r\n"}
	for _, url := range []string{"http://gw.example/", " http://gw.example/v1 ", "HTTP://GW.example:80/v1/\n"} {
		s.settled(props{
			"servedModel": " " + oldFast + "\n", "type": "vLLM", "url": url, "verifyTimeout": "10 M", "fast": props{"model": "{ Served }", "poolName": nil},
			"heavy": props{"name": heavy + " ", "description": "thinks\n", "extraConfig": props{"b": 2, "a": 1}},
		})
		assert.Empty(t, s.output())
	}
}

func TestUnknownsStayUnknown(t *testing.T) { synctest.Test(t, unknownsStayUnknown) }

func unknownsStayUnknown(t *testing.T) {
	s := newSyncStack(t)
	for _, deployed := range []bool{false, true} {
		if deployed {
			s.up(oldProgram)
		}
		out := s.preview(props{"servedModel": unknown, "heavy": props{"model": "fixed"}})
		assert.True(t, out["fast.model"].IsComputed())
		assert.Equal(t, []string{fast, "fixed"}, []string{out.text("fast.name"), out.text("heavy.model")})

		out = s.preview(with(oldProgram, props{"fast": unknown}))
		assert.True(t, out["fast"].IsComputed() && out["ids"].IsComputed())
		assert.Equal(t, oldHeavy, out.text("heavy.model"))
		assert.NotContains(t, s.output(), "deleted")

		for _, more := range []props{
			{"url": unknown}, {"gateway": unknown}, {"gateway": props{"url": unknown}}, {"verify": unknown}, {"adopt": unknown},
			{"verifyTimeout": unknown}, {"apiKeyRef": props{"name": unknown, "key": "k"}}, {"fast": props{"name": unknown}},
			{"fast": props{"model": unknown}}, {"fast": props{"extraConfig": props{"a": unknown}}},
		} {
			out = s.preview(with(oldProgram, more))
			for key := range more {
				assert.True(t, out[key].HasComputed(), key)
			}
			assert.Empty(t, s.output())
		}
	}
}

func TestAServedModelThatMovesNothingIsPointedOut(t *testing.T) {
	s := newStack(t)
	s.up(with(newProgram, props{"fast": props{"model": oldFast}, "heavy": props{"model": oldHeavy}}))
	assert.Contains(t, s.output(), "servedModel has no effect")
}

func TestTwoResourcesCannotDeclareOneRow(t *testing.T) {
	s := newStack(t)
	provider := s.provider()
	_, _, err := s.plan(t.Context(), provider, oldProgram)
	require.NoError(t, err)
	s.urn = rowURN
	_, _, err = s.plan(t.Context(), provider, props{"name": heavy, "tier": "heavy", "model": "x", "adopt": true})
	assert.ErrorContains(t, err, `the resource "llm" declares the row "vllm-think" too`)
}

func TestConfiguration(t *testing.T) {
	s := newStack(t)
	provider, ctx := s.provider(), t.Context()
	checked, err := provider.CheckConfig(ctx, p.CheckRequest{Inputs: toValue(props{
		"token": "typed-in-clear\n", "preferFast": "a, b", "preferHeavy": `["c"]`, "mcpdUrl": unknown, "version": "0.1.0",
	}).AsMap()})
	require.NoError(t, err)
	assert.Empty(t, checked.Failures)
	assert.True(t, checked.Inputs.Equals(toValue(props{
		"token": secret("typed-in-clear"), "preferFast": []any{"a", " b"}, "preferHeavy": []any{"c"}, "mcpdUrl": unknown, "version": "0.1.0",
	}).AsMap()), checked.Inputs)

	diff, err := provider.DiffConfig(ctx, p.DiffRequest{State: toValue(props{"version": "0.0.1", "requestTimeout": "1s"}).AsMap(), Inputs: checked.Inputs})
	require.NoError(t, err)
	assert.Len(t, diff.DetailedDiff, 6)
	for path, change := range diff.DetailedDiff {
		assert.Contains(t, []p.DiffKind{p.Add, p.Update, p.Delete}, change.Kind, path)
	}

	bad := toValue(props{"token": "typed in clear", "mcpdUrl": "mcpd:3100", "requestTimeout": "30", "preferFast": "[1]", "Token": "x"}).AsMap()
	checked, err = provider.CheckConfig(ctx, p.CheckRequest{Inputs: bad})
	require.NoError(t, err)
	assert.Len(t, checked.Failures, 5)
	assert.ErrorContains(t, provider.Configure(ctx, p.ConfigureRequest{Args: bad}), "requestTimeout: expected a positive duration")
	assert.NotContains(t, s.inClear(), "in clear")
	assert.NotContains(t, s.inClear(), "in-clear")
}
