package provider

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

var (
	canAll  = props{"chat": true, "tools": true, "json": true, "context": 8500.0, "instant": true}
	noTools = mcpdtest.Model{Flaws: []mcpdtest.Flaw{mcpdtest.RefusesTools}}
)

func fastNeeds(needs props) props { return props{"fast": props{"needs": needs}} }

func TestNeedsAndCanHaveAFieldForEachAbility(t *testing.T) {
	for _, object := range []reflect.Type{reflect.TypeFor[Needs](), reflect.TypeFor[Can]()} {
		require.Equal(t, len(ability.All), object.NumField())
		for i, a := range ability.All {
			name, _ := propertyName(object.Field(i))
			assert.Equal(t, []any{a.Name, a.Size > 0}, []any{name, elem(object.Field(i).Type).Kind() == reflect.Int})
		}
	}
}

// A setting that is only declared is checked, compared and stored, so no other test would miss it.
func TestEverySettingChangesTheGoal(t *testing.T) {
	s := newStack(t)
	effect := func(l layout, program props) []any {
		inputs, _, err := s.plan(t.Context(), s.provider(), program)
		require.NoError(t, err)
		m := l.decode(inputs)
		return []any{newGoal(l, m, l.decode(toValue(props{}).AsMap()), nil), m.gateway()}
	}
	gateway := props{"gateway": props{"url": "http://a.example"}}
	for urn, base := range map[resource.URN]props{llmURN: with(oldProgram, gateway), rowURN: with(props{"name": "a", "tier": "fast", "model": "m"}, gateway)} {
		s.urn = urn
		l := resourceTypes[string(s.urn.Type())].layout
		assert.True(t, slices.ContainsFunc(l.settings, func(s setting) bool { return s.path == "gateway.url" }), "a setting may have a row field's name")
		for _, setting := range l.settings {
			if setting.isObject {
				continue
			}
			field := fieldAt(l.args, setting.path)
			sample := map[reflect.Kind]any{reflect.Bool: setting.fallback != true, reflect.Int: 7, reflect.String: "7s"}[elem(field.Type).Kind()]
			if field.Tag.Get("check") == "address" {
				sample = "http://b.example"
			}
			assert.NotEqual(t, effect(l, base), effect(l, setPath(base, setting.path, sample)), "%s has no effect", setting.path)
		}
	}
}

func fieldAt(t reflect.Type, path string) (field reflect.StructField) {
	for key := range strings.SplitSeq(path, ".") {
		fields := reflect.VisibleFields(t)
		field = fields[slices.IndexFunc(fields, func(f reflect.StructField) bool { name, _ := propertyName(f); return name == key })]
		t = elem(field.Type)
	}
	return field
}

func setPath(object props, path string, v any) props {
	changed := props{}
	maps.Copy(changed, object)
	key, rest, nested := strings.Cut(path, ".")
	if changed[key] = v; nested {
		inner, _ := object[key].(props)
		changed[key] = setPath(inner, rest, v)
	}
	return changed
}

func TestBadNeedsAreNamed(t *testing.T) {
	s := newStack(t)
	const number = "fast.needs.context: expected a whole number of tokens from 0 to 2000000, got "
	for want, needs := range map[string]props{
		"fast.needs.tool: no such property; expected one of chat, context, instant, json, tools": {"tool": true},
		"fast.needs.tools: expected true or false, got a string":                                 {"tools": "yes"},
		number + "-1": {"context": -1}, number + "0.5": {"context": 0.5}, number + "2000001": {"context": 2_000_001}, number + "true": {"context": true},
	} {
		assert.Equal(t, want, s.fails(with(oldProgram, fastNeeds(needs))))
	}
	s.fails(with(oldProgram, props{"fast": props{"can": canAll}}), "fast.can: no such property")
	assert.Empty(t, s.mcpd.Requests())
}

func TestTheLineThatARefusalShowsAcceptsTheLoss(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		assert.Equal(t, []any{canAll, canAll}, []any{s.get("fast.can"), s.get("heavy.can")})
		s.mcpd.Gateway.Set(newFast, noTools)
		s.fails(newProgram, "Or, to accept the loss, set needs: {tools: false} under fast")
		assert.Empty(t, s.realWrites())
		s.settled(oldProgram)

		accepted := with(newProgram, fastNeeds(props{"tools": false}))
		assert.False(t, s.preview(accepted)["fast.can"].IsComputed(), "or programs would not see fast.model in the preview")
		s.up(accepted)
		assert.NotContains(t, s.get("fast.can"), "tools")
		s.settled(accepted)

		s.up(newProgram)
		assert.Empty(t, s.mcpd.Writes(), "a change of needs checks the real rows")
		assert.Equal(t, with(canAll, props{"tools": false}), s.get("fast.can"))
	})
}

func TestOnOneGPUALossFailsEachUpUntilItIsFixed(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		s.oneGPU(0)
		s.mcpd.Gateway.Set(newHeavy, noTools)
		for range 2 {
			s.fails(newProgram, "vllm-think", "lacks tools, which the row had before")
			s.holds(newFast, newHeavy)
			s.bothTiersAnswer()
			require.NoError(t, s.read())
			assert.Equal(t, canAll, s.get("heavy.can"))
		}
		s.mcpd.Gateway.Set(newHeavy, mcpdtest.Model{})
		s.up(newProgram)
		s.settled(newProgram)
	})
}

func TestWhenTheChecksRun(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		described := with(oldProgram, props{"fast": props{"description": "quick"}})
		assert.Equal(t, canAll, plain(s.preview(described)["fast.can"]))
		s.up(described)
		assert.Len(t, s.mcpd.Requests(mcpdtest.Infer), 2, "only the probes")
		assert.Equal(t, canAll, s.get("fast.can"))

		s.mcpd.Gateway.Set(oldHeavy, noTools)
		s.fails(with(oldProgram, props{"fast": props{"model": newFast}}), "vllm-think", "lacks tools") // the row that does not change

		s.up(with(newProgram, props{"verify": false}))
		assert.Empty(t, s.mcpd.Requests(mcpdtest.Infer))
		assert.Nil(t, s.get("fast.can"))
		s.up(newProgram)
		assert.Equal(t, canAll, s.get("fast.can"))
	})
}

func TestAnLlmRowHasNeedsAndCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.urn = rowURN
		s.mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{Thinking: true, Context: 40_000})
		row := props{"name": "row", "tier": "heavy", "model": oldHeavy}
		s.fails(with(row, props{"needs": props{"instant": true}}), "lacks instant, which needs requires", "set needs: {instant: false}")
		s.up(with(row, props{"needs": props{"context": 32_000}}))
		assert.Equal(t, with(canAll, props{"instant": false, "context": 32_000.0}), s.get("can"))
	})
}

func TestACheckThatWasTurnedOffIsNoProofOfALack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.up(with(oldProgram, props{"fast": props{"needs": props{"context": 0}}}))
		s.mcpd.Gateway.Set(newFast, mcpdtest.Model{Context: 4096})
		s.fails(newProgram, "lacks context of 8500 tokens, which the row had before")
	})
}
