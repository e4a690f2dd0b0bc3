package tests

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// storedProgram is the program behind the files in testdata. Like them, it must never be edited.
const storedProgram = `resources:
  llm:
    type: mcpctl:index:Llm
    properties:
      servedModel: %s
      type: vllm
      url: http://litellm.example:4000
      apiKeyRef: {name: litellm-key, key: API_KEY}
      heavy: {description: thinks, poolName: pool, extraConfig: {effort: high}}
  fallback:
    type: mcpctl:index:LlmRow
    properties: {name: anthropic-fallback, tier: heavy, model: {"fn::secret": glm-4.6-think}, adopt: true, verifyTimeout: 1m}
    options: {dependsOn: ["${llm}"]}
`

// openStored loads a state that an earlier version wrote, and the rows that went with it.
// The stand-in numbers its rows in order, so their ids match.
func (e engine) openStored(file, fastModel string) {
	row := mcpdtest.Row{Type: "vllm", URL: "http://litellm.example:4000", APIKeyRef: &mcpdtest.KeyRef{Name: "litellm-key", Key: "API_KEY"}}
	row.Name, row.Tier, row.Model = fast, "fast", fastModel
	e.Mcpd.Put(row)
	row.Name, row.Tier, row.Model = heavy, "heavy", oldHeavy
	row.Description, row.PoolName, row.ExtraConfig = "thinks", new("pool"), map[string]any{"effort": "high"}
	e.Mcpd.Put(row)
	e.Mcpd.Put(mcpdtest.Row{Name: "anthropic-fallback", Tier: "heavy", Model: oldHeavy})
	e.Program(storedProgram, oldFast)
	path, err := filepath.Abs(filepath.Join("testdata", file))
	require.NoError(e.t, err)
	e.Pulumi("stack", "import", "--file", path)
}

func TestStateOfVersion010OpensWithNoChanges(t *testing.T) {
	e := newEngine(t)
	e.openStored("state-0.1.0.json", oldFast)
	ids := func() []any { return []any{e.Outputs("llm")["ids"], e.Outputs("fallback")["ids"]} }
	before := ids()
	e.Pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes")
	e.Up("--expect-no-changes")
	e.onlyRead()
	assert.Equal(t, before, ids())
}

func TestMixedStateOfVersion010IsMended(t *testing.T) {
	e := newEngine(t)
	e.openStored("state-0.1.0-mixed.json", newFast)
	e.Up()
	assert.Equal(t, []string{"update vllm-current"}, e.Mcpd.Writes())
	e.settled()
}
