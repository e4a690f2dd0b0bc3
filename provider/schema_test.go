package provider

import (
	"maps"
	"slices"
	"strings"
	"testing"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

func TestResultsMatchTheSchema(t *testing.T) {
	s := newStack(t)
	spec, err := p.GetSchema(t.Context(), Name, "1.0.0", New())
	require.NoError(t, err)
	for name, args := range map[string]props{"lookupTier": {"tier": "fast"}, "getServedModels": {"url": s.mcpd.Gateway.URL, "match": newFast}} {
		result, err := s.invoke(name, args)
		require.NoError(t, err)
		declared := spec.Functions["mcpctl:index:"+name].ReturnType.ObjectTypeSpec.Properties
		assert.Equal(t, slices.Sorted(maps.Keys(declared)), slices.Sorted(maps.Keys(result)))
	}
	s.up(oldProgram)
	declared := spec.Resources["mcpctl:index:Llm"]
	assert.Subset(t, slices.Collect(maps.Keys(declared.Properties)), slices.Collect(maps.Keys(s.state.Delete(mcpdURLKey).AsMap())))
	assert.Subset(t, slices.Collect(maps.Keys(s.state.AsMap())), declared.Required)
}

func TestEveryPropertyIsDescribedAndSecretsAreFlagged(t *testing.T) {
	spec, err := p.GetSchema(t.Context(), Name, "1.0.0", New())
	require.NoError(t, err)
	objects := map[string]map[string]schema.PropertySpec{"config": spec.Config.Variables, "provider": spec.Provider.InputProperties}
	for token, r := range spec.Resources {
		assert.Contains(t, r.Description, "## Import", token)
		assert.Contains(t, resourceTypes, token)
		objects[token+" inputs"], objects[token] = r.InputProperties, r.Properties
	}
	for token, f := range spec.Functions {
		assert.NotEmpty(t, f.Description, token)
		assert.Contains(t, functions, token)
		objects[token+" inputs"], objects[token] = f.Inputs.Properties, f.ReturnType.ObjectTypeSpec.Properties
	}
	for token, typ := range spec.Types {
		objects[token] = typ.Properties
	}
	assert.Len(t, objects, 19)
	for owner, properties := range objects {
		for name, property := range properties {
			assert.NotEmpty(t, property.Description, "%s: %s", owner, name)
			assert.Equal(t, name == "token" || name == "apiKey" || name == "extraConfig", property.Secret, "%s: %s", owner, name)
			assert.False(t, property.ReplaceOnChanges, "%s: %s", owner, name)
			assert.Nil(t, property.DefaultInfo, "%s: %s would store its fallback", owner, name)
		}
	}
}

// A property that is only declared would be dropped on the way. This one gives a value to each that the schema has.
func TestEveryRowPropertyOfTheSchemaReachesMcpd(t *testing.T) {
	spec, err := p.GetSchema(t.Context(), Name, "1.0.0", New())
	require.NoError(t, err)
	settings := []string{"servedModel", "fast", "heavy", "gateway", "verify", "verifyTimeout", "adopt", "skipAuthCheck", "needs"}
	samples := props{"tier": "fast", "model": oldFast, "type": "vllm", "url": "http://gw.example", "apiKeyRef": keyRef}
	sample := func(properties map[string]schema.PropertySpec) props {
		given := props{}
		for name, property := range properties {
			byType := props{"string": "some-" + strings.ToLower(name), "object": props{"a": "b"}, "boolean": true, "integer": 7.0, "number": 7.0}
			if !slices.Contains(settings, name) {
				given[name] = with(props{name: byType[property.Type]}, samples)[name]
			}
		}
		return given
	}
	llm, fastRow := sample(spec.Resources["mcpctl:index:Llm"].InputProperties), sample(spec.Types["mcpctl:index:RowSpec"].Properties)
	row := sample(spec.Resources["mcpctl:index:LlmRow"].InputProperties)
	for urn, c := range map[resource.URN]struct{ program, sent props }{
		llmURN: {with(llm, props{"servedModel": oldFast, "fast": fastRow}), with(llm, fastRow)}, rowURN: {row, row},
	} {
		s := stackOn(t, mcpdtest.New(t))
		s.urn = urn
		s.up(with(c.program, props{"verify": false}))
		body := s.mcpd.Requests(mcpdtest.Create)[0].Body
		for name, want := range c.sent {
			assert.Equal(t, want, body[name], "%s of %s", name, urn.Type())
		}
	}

	wire := (&mcpd.Row{}).Fields()
	assert.Len(t, swap.Fields, len(wire))
	for _, f := range swap.Fields {
		assert.Contains(t, wire, f.Name)
		assert.Equal(t, spec.Resources["mcpctl:index:LlmRow"].InputProperties[string(f.Name)].Secret, f.Secret, f.Name)
	}
}
