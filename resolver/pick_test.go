package resolver_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

func TestSharedCases(t *testing.T) {
	t.Setenv("MCPCTL_LLM_PREFER_FAST", "")
	t.Setenv("MCPCTL_LLM_PREFER_HEAVY", "")
	text, err := os.ReadFile("testdata/pick.json")
	require.NoError(t, err)
	var file struct {
		Cases []struct {
			Name   string
			Tier   resolver.Tier
			Prefer []string
			Rows   []mcpd.Row
			Want   struct {
				Name                string
				Candidates, Skipped []string
			}
		}
	}
	require.NoError(t, json.Unmarshal(text, &file))
	require.NotEmpty(t, file.Cases)
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			got := resolver.Pick(c.Rows, c.Tier, resolver.Preference(c.Tier, c.Prefer...))
			assert.Equal(t, c.Want.Name, got.Name)
			assert.Equal(t, c.Want.Name != "", got.Found)
			assert.Equal(t, c.Want.Name == "", got.Cause == resolver.EmptyTier)
			assert.NotEmpty(t, got.Reason)
			assert.Equal(t, c.Want.Candidates, got.Names())
			skipped := []string{}
			for _, skip := range got.Skipped {
				assert.NotEmpty(t, skip.Reason)
				skipped = append(skipped, skip.Name)
			}
			assert.Equal(t, c.Want.Skipped, skipped)
		})
	}
}

func TestListOrderNeverMatters(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(values ...string) string { return values[r.IntN(len(values))] }
		var rows []mcpd.Row
		var prefer []string
		for _, n := range r.Perm(20)[:r.IntN(12)] {
			rows = append(rows, mcpd.Row{
				ID: fmt.Sprint(n), Name: fmt.Sprint("row-", n), Tier: resolver.Tier(oneOf("fast", "fast", "heavy", "")),
				Kind: oneOf("", "public", "virtual"), Status: oneOf("", "active", "inactive"),
			})
		}
		for range r.IntN(6) {
			prefer = append(prefer, fmt.Sprint("row-", r.IntN(20)))
		}
		given := slices.Clone(rows)
		want := resolver.Pick(rows, resolver.Fast, prefer)
		require.Equal(t, given, rows, "seed %d: Pick changed its input", seed)
		r.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		require.Equal(t, want, resolver.Pick(rows, resolver.Fast, prefer), "seed %d", seed)
	}
}

func TestPreference(t *testing.T) {
	t.Setenv("MCPCTL_LLM_PREFER_FAST", " a, ,b ,\n")
	t.Setenv("MCPCTL_LLM_PREFER_HEAVY", " , ")
	assert.Equal(t, []string{"a", "b"}, resolver.Preference(resolver.Fast))
	assert.Equal(t, []string{"c"}, resolver.Preference(resolver.Fast, "c"))
	assert.Equal(t, []string{"vllm-think", "vllm-thinking"}, resolver.Preference(resolver.Heavy))
}
