package provider

import (
	"testing"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestHandEditsAreShownAndRepaired(t *testing.T) {
	program := with(oldProgram, props{"url": "http://gw.example", "apiKeyRef": keyRef})
	for name, c := range map[string]struct {
		edit       func(*mcpdtest.Row)
		warning    string
		path       string
		afterwards any
	}{
		"model": {func(r *mcpdtest.Row) { r.Model = "edited" }, `model "edited"`, "fast.model", "edited"},
		"tier":  {func(r *mcpdtest.Row) { r.Tier = "heavy" }, `tier "heavy"`, "fast.tier", "heavy"},
		"url":   {func(r *mcpdtest.Row) { r.URL = "http://edited" }, `url "http://edited"`, "fast.url", "http://edited"},
		"key":   {func(r *mcpdtest.Row) { r.APIKeyRef = nil }, "no apiKeyRef", "fast.apiKeyRef", props{"name": "", "key": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.up(program)
			for _, refresh := range []bool{false, true} {
				s.mcpd.Edit(fast, c.edit)
				s.preview(program)
				assert.Contains(t, s.output(), "vllm-current has changed in mcpd, and now has "+c.warning)
				if refresh {
					require.NoError(t, s.read())
					assert.Equal(t, c.afterwards, s.get(c.path))
					assert.Equal(t, false, s.get("verified"))
				}
				s.up(program)
				assert.Equal(t, []string{"update vllm-current"}, s.realWrites())
				s.settled(program)
			}
		})
	}
}

func TestRefreshWithNoDriftChangesNothing(t *testing.T) {
	s := newStack(t)
	s.up(with(oldProgram, props{"url": "http://gw.example", "heavy": props{"description": "", "extraConfig": props{"a": nil, "b": 1}}}))
	inputs, state := s.inputs, s.state
	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.Description, r.URL = "not managed", "http://gw.example/v1" })
	require.NoError(t, s.read())
	assert.True(t, s.inputs.Equals(inputs))
	assert.True(t, s.state.Equals(state))
}

func TestDiffGoesByStateWhenMcpdIsDown(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		s.mcpd.Inject(mcpdtest.Fault{Drop: true})
		s.settled(oldProgram)
		assert.Contains(t, s.output(), "goes by Pulumi's state alone")
		assert.Equal(t, newFast, s.preview(newProgram).text("fast.model"))

		// The same run brings mcpd back before the update.
		provider := s.provider()
		inputs, _, err := s.plan(t.Context(), provider, newProgram)
		require.NoError(t, err)
		s.mcpd.Heal()
		_, err = provider.Update(t.Context(), p.UpdateRequest{Urn: s.urn, State: s.state, Inputs: inputs})
		assert.NoError(t, err)
	})
}

func TestFieldsLeftAloneOrCleared(t *testing.T) {
	for name, reading := range map[string]mcpdtest.Reading{"likely": mcpdtest.Likely(), "other": mcpdtest.Other()} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.mcpd.SetReading(reading)
			full := with(oldProgram, props{
				"type": "vllm", "url": "http://gw.example", "apiKeyRef": keyRef,
				"fast": props{"description": "ours", "poolName": "pool", "extraConfig": props{"a": 1, "b": props{"c": true, "d": "x"}}},
			})
			s.up(full)
			s.mcpd.Edit(heavy, func(r *mcpdtest.Row) { r.Description = "theirs" })
			s.settled(full)

			fewer := with(full, props{"fast": props{"description": "ours", "poolName": "pool", "extraConfig": props{"b": props{"c": true}}}})
			s.up(fewer)
			assert.Nil(t, s.mcpd.Row(fast).ExtraConfig["a"])
			assert.Equal(t, props{"c": true}, s.mcpd.Row(fast).ExtraConfig["b"])
			s.settled(fewer)

			s.up(oldProgram)
			row := s.mcpd.Row(fast)
			assert.Empty(t, row.URL+row.Description)
			assert.Nil(t, row.APIKeyRef)
			assert.Nil(t, row.PoolName)
			assert.Nil(t, row.ExtraConfig["b"])
			assert.Equal(t, "vllm", row.Type, "a type cannot be cleared")
			assert.Equal(t, "theirs", s.mcpd.Row(heavy).Description)
			s.settled(oldProgram)
		})
	}
}

func TestIgnoreChangesLeavesAHandEdit(t *testing.T) {
	s := newStack(t)
	s.ignore = []string{"fast.description"}
	described := props{"fast": props{"description": "ours"}}
	s.up(with(oldProgram, described))
	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.Description = "edited" })
	s.settled(with(oldProgram, described))
	s.up(with(newProgram, described))
	assert.Equal(t, "edited", s.mcpd.Row(fast).Description)
	s.settled(with(newProgram, described))
}

func TestIgnoreChangesCoversOneRowsOwnBackend(t *testing.T) {
	s := newStack(t)
	s.ignore = []string{"url"}
	program := with(oldProgram, props{"url": "http://gw.example"})
	s.up(program)
	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.URL = "http://edited" })
	require.NoError(t, s.read())
	s.up(program)
	assert.Empty(t, s.realWrites())
	s.settled(program)
}

func TestOnlyAnUnreachableMcpdLetsTheDiffGoByState(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		for status, fails := range map[int]bool{401: true, 403: true, 404: true, 429: true, 500: true, 502: false, 503: false} {
			s.mcpd.Inject(mcpdtest.Fault{Status: status})
			_, _, err := s.plan(t.Context(), s.provider(), oldProgram)
			assert.Equal(t, fails, err != nil, "HTTP %d: %v", status, err)
			s.mcpd.Heal()
		}
	})
}
