package provider

import (
	"maps"
	"slices"
	"testing"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
	resource := spec.Resources["mcpctl:index:Llm"]
	assert.Subset(t, slices.Collect(maps.Keys(resource.Properties)), slices.Collect(maps.Keys(s.state.AsMap())))
	assert.Subset(t, slices.Collect(maps.Keys(s.state.AsMap())), resource.Required)
}

func TestEveryPropertyIsDescribedAndSecretsAreFlagged(t *testing.T) {
	spec, err := p.GetSchema(t.Context(), Name, "1.0.0", New())
	require.NoError(t, err)
	objects := map[string]map[string]schema.PropertySpec{"config": spec.Config.Variables, "provider": spec.Provider.InputProperties}
	for token, r := range spec.Resources {
		assert.Contains(t, r.Description, "## Import", token)
		assert.Contains(t, kinds, token)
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
	assert.Len(t, objects, 17)
	for owner, properties := range objects {
		for name, property := range properties {
			assert.NotEmpty(t, property.Description, "%s: %s", owner, name)
			assert.Equal(t, name == "token" || name == "apiKey" || name == "extraConfig", property.Secret, "%s: %s", owner, name)
			assert.False(t, property.ReplaceOnChanges, "%s: %s", owner, name)
			assert.Nil(t, property.DefaultInfo, "%s: %s would store its fallback", owner, name)
		}
	}
}
