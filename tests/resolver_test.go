package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

func newResolver(t *testing.T, server *mcpdtest.Server, options ...resolver.Option) *resolver.Resolver {
	client, err := mcpd.New(mcpd.Config{URL: server.URL, Token: server.Token})
	require.NoError(t, err)
	r, err := resolver.New(client, append(options, resolver.WithTimeout(time.Minute))...)
	require.NoError(t, err)
	return r
}

func TestLookupTierAndResolvePickTheSameRow(t *testing.T) {
	e := newEngine(t)
	text, err := os.ReadFile(filepath.Join(e.Root, "resolver", "testdata", "pick.json"))
	require.NoError(t, err)
	var file struct {
		Cases []struct {
			Name   string
			Tier   resolver.Tier
			Prefer []string
			Rows   []mcpdtest.Row
			Want   struct{ Name string }
		}
	}
	require.NoError(t, json.Unmarshal(text, &file))

	var providers, outputs strings.Builder
	want := map[string]resolver.Result{}
	for i, c := range file.Cases {
		server := mcpdtest.New(t)
		for _, row := range c.Rows {
			server.Put(row)
		}
		name := fmt.Sprint("case", i)
		want[name] = newResolver(t, server, resolver.WithPreference(c.Tier, c.Prefer...)).Resolve(t.Context(), c.Tier)
		assert.Equal(t, c.Want.Name, want[name].Name, c.Name)
		prefer, err := json.Marshal(append([]string{}, c.Prefer...))
		require.NoError(t, err)
		fmt.Fprintf(&providers, "  p%d: {type: 'pulumi:providers:mcpctl', properties: {mcpdUrl: '%s'}}\n", i, server.URL)
		fmt.Fprintf(&outputs, "  %s: {'fn::invoke': {function: 'mcpctl:index:lookupTier', arguments: {tier: %s, prefer: %s}, options: {provider: '${p%d}'}}}\n",
			name, c.Tier, prefer, i)
	}
	e.Program("resources:\n%soutputs:\n%s", &providers, &outputs)
	e.Up()

	var got map[string]resolver.Result
	require.NoError(t, json.Unmarshal([]byte(e.Pulumi("stack", "output", "--json")), &got))
	require.Len(t, got, len(file.Cases))
	for name, result := range want {
		result.Cause = "" // a stack gets an error in place of the other causes
		assert.Equal(t, result, got[name], name)
	}
}

func TestAStackNeedNotNameTheModel(t *testing.T) {
	e := newEngine(t)
	e.Program(`variables:
  served: {'fn::invoke': {function: 'mcpctl:index:getServedModels', arguments: {url: '%s', match: '*-flash'}, return: active}}
resources:
  llm: {type: 'mcpctl:index:Llm', properties: {servedModel: '${served}'}}
`, e.Mcpd.Gateway.URL)
	e.Up()
	e.holds(newFast, newHeavy)
}

func TestAServiceNeverFailsWhileItsRowIsRenamed(t *testing.T) {
	e := deployed(t)
	defer e.NoCallFails(resolver.WithMaxAge(time.Hour))() // so that the cache is sure to hold the old name
	e.llm("llm", "fast: {name: vllm-fast}, servedModel: "+oldFast, "")
	assert.Contains(t, e.Pulumi("up", "--yes"), "vllm-current will be deleted")
	assert.Equal(t, []string{"create vllm-fast", "delete vllm-current"}, e.RealWrites())
}
