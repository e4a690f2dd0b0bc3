package provider

import (
	"encoding/json"
	"net/http"
	"testing"
	"testing/synctest"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func (s *stack) invoke(name string, args props) (doc, error) {
	resp, err := s.provider().Invoke(s.t.Context(), p.InvokeRequest{Token: tokens.Type("mcpctl:index:" + name), Args: toValue(args).AsMap()})
	return flatten(resp.Return), err
}

func TestLookupTier(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		got, err := s.invoke("lookupTier", props{"tier": "fast"})
		require.NoError(t, err)
		assert.False(t, got.flag("found"))
		assert.Contains(t, got.text("reason"), "the fast tier is empty")

		row := s.mcpd.Put(mcpdtest.Row{Name: "b", Tier: "fast", Model: "m"})
		s.mcpd.Put(mcpdtest.Row{Name: "a", Tier: "fast", Model: "n"})
		s.config["preferFast"] = []any{"a"}
		got, err = s.invoke("lookupTier", props{"tier": "FAST ", "prefer": []any{"b"}})
		require.NoError(t, err)
		assert.Equal(t, props{
			"found": true, "name": "b", "model": "m", "id": row.ID, "reason": "first in the preference list among the fast rows",
			"candidates": []any{"b", "a"}, "skipped": []any{props{"name": "a", "reason": "b is preferred"}},
		}, plain(property.New(map[string]property.Value(got))))

		got, err = s.invoke("lookupTier", props{"tier": "fast", "prefer": secret([]any{"b"})})
		require.NoError(t, err)
		assert.True(t, got["name"].Secret())

		_, err = s.invoke("lookupTier", props{"tier": "medium"})
		assert.ErrorContains(t, err, `tier: expected fast or heavy, got "medium"`)

		for want, fault := range map[string]mcpdtest.Fault{"unreachable": {Drop: true}, "HTTP 401": {Status: 401}} {
			s.mcpd.Heal()
			s.mcpd.Inject(fault)
			_, err = s.invoke("lookupTier", props{"tier": "fast"})
			assert.ErrorContains(t, err, want)
			got, err = s.invoke("lookupTier", props{"tier": "fast", "allowUnreachable": true})
			require.NoError(t, err)
			assert.False(t, got.flag("found"))
			assert.Contains(t, got.text("reason"), want)
		}
	})
}

func TestGetServedModels(t *testing.T) {
	s := newStack(t)
	s.mcpd.Gateway.RequireKey("the-key")
	args := props{"url": s.mcpd.Gateway.URL + "/v1/", "apiKey": secret("the-key\n")}
	got, err := s.invoke("getServedModels", with(args, props{"match": "DeepSeek-*"}))
	require.NoError(t, err)
	assert.Equal(t, []any{newFast, newHeavy}, plain(got["models"]))
	assert.NotContains(t, got, "active")
	assert.Contains(t, s.output(), `no active model: 2 match "DeepSeek-*"`)

	got, err = s.invoke("getServedModels", with(args, props{"match": "*-flash"}))
	require.NoError(t, err)
	assert.True(t, got["active"].Equals(property.New(newFast)), "and not secret for the key's sake")

	_, err = s.invoke("getServedModels", with(args, props{"match": "[a"}))
	assert.ErrorContains(t, err, "match: expected a glob")
	_, err = s.invoke("getServedModels", with(args, props{"apiKey": "a-wrong-key"}))
	assert.ErrorContains(t, err, "HTTP 401: Authentication Error, received [secret]")
}

func TestAPanicFailsOneCallAndEachCallLogsOneLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.up(oldProgram)
		provider := s.provider()
		s.logged = nil
		// With no network between, the stand-in's panic is the provider's own: here in a probe's goroutine.
		s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Times: 1, Do: func() { panic(http.ErrBodyNotAllowed) }})
		_, err := s.run(t.Context(), provider, newProgram, false)
		assert.ErrorContains(t, err, "internal error")
		s.holds(oldFast, oldHeavy)
		assert.Empty(t, s.trialRows())
		_, err = s.run(t.Context(), provider, newProgram, false)
		require.NoError(t, err)

		var calls []string
		for _, text := range s.logged {
			var line struct{ Operation, Outcome string }
			require.NoError(t, json.Unmarshal([]byte(text), &line))
			calls = append(calls, line.Operation+" "+line.Outcome)
		}
		assert.Equal(t, []string{"Check ok", "Diff ok", "Update panic", "Check ok", "Diff ok", "Update ok"}, calls)
	})
}
