package provider

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestImport(t *testing.T) {
	s := newStack(t)
	before := s.putForeignPair()
	s.mcpd.Put(mcpdtest.Row{Name: "laptop", Tier: "heavy", Model: "x", Kind: "virtual"})
	for id, want := range map[string]string{
		fast: "2 row names", "vllm-current,laptop": "virtual", "vllm-current,vllm-current": "neither is heavy",
	} {
		s.id = id
		assert.ErrorContains(t, s.read(), want)
	}
	s.id = "vllm-current,nope"
	require.NoError(t, s.read())
	assert.Empty(t, s.id)
	assert.Contains(t, s.output(), "nope: mcpd has no such row")

	s.id = " vllm-think , vllm-current "
	require.NoError(t, s.read())
	s.holds(oldFast, oldHeavy)
	assert.Equal(t, []any{"vllm", "http://gw.example", "theirs", nil}, []any{s.get("type"), s.get("url"), s.get("fast.description"), s.get("fast.url")})
	assert.NotContains(t, s.inClear(), "private-setting")

	s.up(oldProgram) // which never set the optional fields
	assert.Empty(t, s.realWrites())
	assert.Equal(t, true, s.get("verified"))
	s.assertForeignFieldsStay(before)
	s.settled(oldProgram)
}

func TestAFailureAfterAnImportOwnsOnlyWhatItWrote(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		before := s.putForeignPair()
		s.id, s.inputs, s.state = "vllm-current,vllm-think", property.Map{}, property.Map{}
		require.NoError(t, s.read())
		s.mcpd.Gateway.Serve("solo")
		s.fails(with(solo, props{"fast": props{"poolName": "ours"}}), "moved to the new model")
		s.mcpd.Gateway.Serve(oldFast, oldHeavy)
		s.up(oldProgram)
		for i := range before {
			if before[i].Name == fast {
				before[i].PoolName = nil
			}
		}
		s.assertForeignFieldsStay(before)
	})
}
