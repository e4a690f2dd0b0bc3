package tests

import (
	"os"
	"path/filepath"
	"strings"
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
func (e engine) openStored(file, fastModel string) {
	path, err := filepath.Abs(filepath.Join("testdata", file))
	require.NoError(e.t, err)
	state, err := os.ReadFile(path)
	require.NoError(e.t, err)
	put := func(row mcpdtest.Row) { // the stand-in numbers its rows in order, so a few tries give the stored id
		for tries := 0; !strings.Contains(string(state), e.Mcpd.Put(row).ID); tries++ {
			require.Less(e.t, tries, 10)
		}
	}
	row := mcpdtest.Row{Type: "vllm", URL: "http://litellm.example:4000", APIKeyRef: &mcpdtest.KeyRef{Name: "litellm-key", Key: "API_KEY"}}
	row.Name, row.Tier, row.Model = fast, "fast", fastModel
	put(row)
	row.Name, row.Tier, row.Model = heavy, "heavy", oldHeavy
	row.Description, row.PoolName, row.ExtraConfig = "thinks", new("pool"), map[string]any{"effort": "high"}
	put(row)
	put(mcpdtest.Row{Name: "anthropic-fallback", Tier: "heavy", Model: oldHeavy})
	e.Program(storedProgram, oldFast)
	e.Pulumi("stack", "import", "--file", path)
}

// swapsAndDestroys ends each test of a stored state.
func (e engine) swapsAndDestroys() {
	ids := e.Outputs("llm")["ids"]
	e.Program(storedProgram, newFast)
	e.Up()
	assert.Equal(e.t, map[string]string{fast: newFast, heavy: newHeavy, "anthropic-fallback": oldHeavy}, e.Mcpd.Models())
	assert.Equal(e.t, ids, e.Outputs("llm")["ids"])
	assert.Equal(e.t, "thinks", e.Mcpd.Row(heavy).Description)
	e.Pulumi("destroy", "--yes", "--skip-preview")
	assert.Equal(e.t, map[string]string{"anthropic-fallback": oldHeavy}, e.Mcpd.Models())
}

func TestStoredStateOpensWithNoChanges(t *testing.T) {
	for _, file := range []string{"state-0.1.0.json", "state-0.2.0.json", "state-0.3.0.json"} {
		t.Run(file, func(t *testing.T) {
			e := newEngine(t)
			e.openStored(file, oldFast)
			e.settled()
			e.Pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes")
			e.Up("--expect-no-changes")
			e.onlyRead()
			e.swapsAndDestroys()
		})
	}
}

// These versions stored no abilities.
func TestAStoredStatesFirstSwapIsComparedWithTheLiveRow(t *testing.T) {
	for _, file := range []string{"state-0.1.0.json", "state-0.2.0.json"} {
		t.Run(file, func(t *testing.T) {
			e, noTools := newEngine(t), mcpdtest.Model{Flaws: []mcpdtest.Flaw{mcpdtest.RefusesTools}}
			e.openStored(file, oldFast)
			e.Mcpd.Gateway.Set(newFast, noTools)
			e.Program(storedProgram, newFast)
			assert.Contains(t, e.UpFails(), "lacks tools, which the row had before")
			assert.Empty(t, e.RealWrites())

			e.Mcpd.Gateway.Set(oldFast, noTools)
			assert.Contains(t, e.Up(), "lacks tools, which the row was not known to have before")
		})
	}
}

// A mixed state is one that a failed update left. Its only change is the one that the failure left to do.
func TestStoredMixedStateIsRepaired(t *testing.T) {
	for _, file := range []string{"state-0.1.0-mixed.json", "state-0.2.0-mixed.json", "state-0.3.0-mixed.json"} {
		t.Run(file, func(t *testing.T) {
			e := newEngine(t)
			e.openStored(file, newFast)
			assert.Regexp(t, `\[diff: ~fast\]`, e.Pulumi("preview"))
			e.Up()
			assert.Equal(t, []string{"update vllm-current"}, e.RealWrites())
			e.settled()
			e.swapsAndDestroys()
		})
	}
}
