//go:build node

package tests

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/tests/enginetest"
)

// A TypeScript program on the packed SDK takes over from a dynamic provider, and goes back, as docs/migration.md says.
func TestNodeMigrationThenSwap(t *testing.T) {
	e := newEngine(t)
	script, err := e.UseNodePrograms()
	require.NoError(t, err)
	set := func(key, value string) { e.Pulumi("config", "set", key, value) }
	upRows := func() (outputs map[string]any) {
		out := e.Run("node", script, "rows")
		require.NoError(t, json.Unmarshal([]byte(out), &outputs), out)
		return outputs
	}
	e.Pulumi("stack", "init", "dev")
	e.Run("node", script, "dynamic", oldFast)
	before := e.Mcpd.Rows()
	require.Len(t, before, 2)
	e.Mcpd.ClearLog()

	set("gatewayUrl", e.Mcpd.Gateway.URL)
	set("servedModel", oldFast)
	out, err := e.Command(t.Context(), "node", script, "rows").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "pulumi state delete", "skipping the guide loses nothing, and leads back to it")
	assert.Empty(t, e.Mcpd.Writes())

	const dynamic = "urn:pulumi:dev::llm-target::pulumi-nodejs:dynamic:Resource::"
	forgetRows := func() { e.Pulumi("state", "delete", "--yes", dynamic+fast, dynamic+heavy) }
	e.Pulumi("stack", "export", "--file", "before.json")
	forgetRows()
	e.Pulumi("stack", "import", "--file", "before.json")
	e.Run("node", script, "dynamic", oldFast)
	assert.Empty(t, e.Mcpd.Writes(), "going back before the first up gives the rows to the dynamic provider again")

	forgetRows()
	set("adopt", "true")
	assert.Equal(t, enginetest.Exports(oldFast, oldHeavy), upRows())

	set("servedModel", newFast)
	assert.Equal(t, enginetest.Exports(newFast, newHeavy), upRows())

	set("servedModel", oldFast)
	assert.Equal(t, enginetest.Exports(oldFast, oldHeavy), upRows())
	for _, row := range before {
		now := e.Mcpd.Row(row.Name)
		assert.Equal(t, []string{row.ID, row.Type, row.Description, e.Mcpd.Gateway.URL}, []string{now.ID, now.Type, now.Description, now.URL})
	}
	for _, write := range e.RealWrites() {
		assert.Contains(t, write, "update ")
	}
}

// The script fails on a reply that the official client does not accept.
func TestNodeOfficialMCPClient(t *testing.T) {
	for mode, protocol := range map[string]string{"legacy": "2025-", "auto": "2026-07-28"} {
		t.Run(mode, func(t *testing.T) {
			e := newEngine(t)
			e.Mcpd.Put(mcpdtest.Row{Name: fast, Tier: "fast", Model: "gone"})
			e.Mcpd.Put(mcpdtest.Row{Name: heavy, Tier: "heavy", Model: oldHeavy})
			e.Mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{Delay: 14 * time.Second})
			out := e.Run("node", filepath.Join(e.Root, "dist", "programs", "bin", "mcp.js"), filepath.Join(e.Bin, "mcpctl-tiers"), mode)
			assert.Contains(t, out, "passed under protocol "+protocol)
		})
	}
}
