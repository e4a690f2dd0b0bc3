package provider

import (
	"testing"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// These test the pure core, with no server.

var checked = props{
	"servedModel": "a-1", "verify": true, "verifyTimeout": "10m", "adopt": false, "skipAuthCheck": false,
	"fast": props{"name": "f", "model": "a-1"}, "heavy": props{"name": "h", "model": "a-think"},
}

var stored = with(checked, props{"ids": props{"f": "1", "h": "2"}, "verified": true, mcpdURLKey: "http://mcpd"})

func modelOf(properties props) model { return llmLayout.decode(toValue(properties).AsMap()) }

func fastRow(more props) props { return props{"fast": with(checked["fast"].(props), more)} }

func TestDecodingAndEncodingLosesNothing(t *testing.T) {
	for _, more := range []props{
		{}, {"url": "http://a", "apiKeyRef": secret(keyRef), "gateway": props{"url": unknown, "apiKey": secret("k")}},
		{"fast": unknown, "gateway": unknown, "servedModel": unknown.WithSecret(true)}, {"ids": secret(props{"f": "1"}), importedKey: true},
		with(props{"url": "http://a"}, fastRow(props{"url": "http://b", "tier": "heavy"})), fastRow(props{"type": "vllm", "extraConfig": secret(props{"a": 1})}),
	} {
		want := toValue(with(stored, more)).AsMap()
		got := llmLayout.encode(llmLayout.decode(want))
		assert.True(t, want.Equals(got), "%#v", got)
	}
}

func TestDiffState(t *testing.T) {
	for name, c := range map[string]struct {
		inputs, state props
		ignore        ignored
		want          changes
	}{
		"nothing":          {want: changes{}},
		"a swap":           {inputs: with(props{"servedModel": "a-2"}, fastRow(props{"model": "a-2"})), want: changes{"servedModel": p.Update, "fast.model": p.Update}},
		"a new field":      {inputs: props{"url": "http://a"}, want: changes{"url": p.Add}},
		"a field leaves":   {state: fastRow(props{"poolName": "p"}), want: changes{"fast.poolName": p.Delete}},
		"after an import":  {state: with(fastRow(props{"poolName": "p"}), props{importedKey: true}), want: changes{}},
		"one row's url":    {inputs: props{"url": "http://a"}, state: with(props{"url": "http://a"}, fastRow(props{"url": "http://b"})), want: changes{"url": p.Update}},
		"newly secret":     {inputs: props{"verifyTimeout": secret("10m")}, want: changes{"verifyTimeout": p.Update}},
		"no longer secret": {state: props{"verifyTimeout": secret("10m")}, want: changes{}},
		"an unknown row":   {inputs: props{"fast": unknown}, want: changes{"fast": p.Update}},
		"the gateway":      {inputs: props{"gateway": props{"url": "http://a"}}, state: props{"gateway": props{"url": "http://b"}}, want: changes{"gateway.url": p.Update}},
		"a secret output":  {inputs: props{"gateway": props{"url": "http://a"}}, state: props{"gateway": secret(props{"url": "http://a"})}, want: changes{}},
		"a rename":         {inputs: fastRow(props{"name": "g"}), want: changes{"fast.name": p.Update, `ids["f"]`: p.Delete}},
		"a secret rename":  {inputs: fastRow(props{"name": "g"}), state: props{"ids": secret(stored["ids"])}, want: changes{"fast.name": p.Update, "ids": p.Update}},
		"ignored":          {inputs: fastRow(props{"poolName": "p"}), ignore: ignored{"fast"}, want: changes{}},
	} {
		assert.Equal(t, c.want, diffState(llmLayout, modelOf(with(checked, c.inputs)), modelOf(with(stored, c.state)), c.ignore), name)
	}
}

func TestNewGoal(t *testing.T) {
	base := mcpd.Fields{"tier": "fast", "model": "a-1"}
	always := []mcpd.Field{"extraConfig"}
	for name, c := range map[string]struct {
		inputs, state props
		want          swap.Want
	}{
		"as it is":              {want: swap.Want{Name: "f", Fields: base, Secret: always}},
		"a shared field":        {inputs: props{"url": "http://a"}, want: swap.Want{Name: "f", Fields: mcpd.Fields{"tier": "fast", "model": "a-1", "url": "http://a"}, Secret: always}},
		"a field leaves":        {state: props{"url": "http://a", "type": "vllm"}, want: swap.Want{Name: "f", Fields: mcpd.Fields{"tier": "fast", "model": "a-1", "url": nil}, Secret: always}},
		"but was never ours":    {state: props{"url": "http://a", importedKey: true}, want: swap.Want{Name: "f", Fields: base, Secret: always}},
		"or was another row's":  {inputs: fastRow(props{"name": "g"}), state: fastRow(props{"poolName": "p"}), want: swap.Want{Name: "g", Replaces: "f", Fields: base, Secret: always}},
		"an unknown field":      {inputs: props{"url": unknown}, state: props{"url": "http://a"}, want: swap.Want{Name: "f", Fields: base, Unknown: []mcpd.Field{"url"}, Secret: always}},
		"a field that's secret": {state: fastRow(props{"model": secret("x")}), want: swap.Want{Name: "f", Fields: base, Secret: []mcpd.Field{"model", "extraConfig"}}},
	} {
		goal := newGoal(llmLayout, modelOf(with(checked, c.inputs)), modelOf(with(stored, c.state)), nil)
		c.want.SetModel, c.want.Place = llmLayout.places[0].setModel, "fast"
		assert.Equal(t, c.want, goal.Rows[0], name)
		assert.Equal(t, []any{"http://mcpd", 10 * time.Minute}, []any{goal.OwnedAt, goal.VerifyTimeout})
	}
}

func TestAdoptKeepsARowFromTheUpdateThatTurnsItOnToTheOneThatTurnsItOff(t *testing.T) {
	for _, c := range [][3]bool{{false, false, false}, {true, false, true}, {false, true, true}} {
		goal := newGoal(llmLayout, modelOf(with(checked, props{"adopt": c[0]})), modelOf(with(stored, props{"adopt": c[1]})), nil)
		assert.Equal(t, c[2], goal.Keep, c)
	}
}

func TestNextState(t *testing.T) {
	owned := map[string]string{"f": "1", "h": "2"}
	moved := &mcpd.Row{ID: "1", Name: "f", Tier: "fast", Model: "a-2", URL: "http://new", Description: "theirs"}
	unmoved := &mcpd.Row{ID: "2", Name: "h", Tier: "heavy", Model: "a-think", URL: "http://theirs"}
	mixed := swap.Result{Changed: true, Owned: owned, Rows: []*mcpd.Row{moved, unmoved}, Written: []mcpd.Fields{{"model": "a-2", "url": "http://new"}, nil}}
	next := with(props{"servedModel": "a-2", "url": "http://new"}, fastRow(props{"model": "a-2"}))
	afterMixed := with(fastRow(props{"model": "a-2", "url": "http://new"}), props{"verified": false})
	for name, c := range map[string]struct {
		inputs, old props
		result      swap.Result
		want        props
	}{
		"a failure that changed nothing": {next, stored, swap.Result{}, nil},
		"a success": {next, stored, swap.Result{
			Done: true, Changed: true, Owned: owned, Rows: []*mcpd.Row{moved, {ID: "2", Name: "h", Tier: "heavy", Model: "a-think", URL: "http://new/v1"}},
		}, with(stored, next)},
		"a failure owns only what stayed": {next, stored, mixed, with(stored, afterMixed)},
		"so does a first one":             {next, props{}, mixed, with(with(stored, afterMixed), props{"servedModel": "a-2"})},
		"a secret in the new inputs alone": {
			with(next, props{"heavy": props{"name": "h", "model": secret("a-think")}}), stored, mixed,
			with(with(stored, afterMixed), props{"heavy": props{"name": "h", "model": secret("a-think")}}),
		},
	} {
		got := nextState(modelOf(with(checked, c.inputs)), modelOf(c.old), c.result, known("http://mcpd"))
		if assert.Equal(t, c.want != nil, got.exists(), name) && c.want != nil {
			assert.True(t, toValue(c.want).AsMap().Equals(llmLayout.encode(got)), "%s: %v", name, shown(llmLayout.encode(got)))
		}
	}
}
