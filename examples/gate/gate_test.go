package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

func TestRank(t *testing.T) {
	replies := func(text string) func(*mcpdtest.Server) {
		return func(s *mcpdtest.Server) {
			s.Gateway.Set("flash", mcpdtest.Model{Reply: func(string) string { return text }})
		}
	}
	byPriority := []string{"high", "middle", "low"}
	for name, c := range map[string]struct {
		pin    string
		setUp  func(*mcpdtest.Server)
		order  []string
		reason string
		banner bool
	}{
		"no pin":          {setUp: replies("Sure!\n```json\n[\"low\", \"middle\"]\n```"), order: []string{"low", "middle", "high"}},
		"stale model":     {setUp: func(s *mcpdtest.Server) { s.Gateway.Serve("newer") }, reason: "Invalid model name", banner: true},
		"mcpd down":       {setUp: (*mcpdtest.Server).Stop, reason: "unreachable", banner: true},
		"garbage":         {setUp: replies("I like turtles"), reason: "did not reply with a ranking", banner: true},
		"invented prompt": {setUp: replies(`["low", "other"]`), reason: `ranked "other"`, banner: true},
		"blank":           {setUp: replies(" "), reason: "empty completion", banner: true},
		"missing pin":     {pin: "gone", setUp: replies(`["low"]`), reason: "pinned by the project's llmProvider", banner: true},
		"none":            {pin: "none", setUp: replies(`["low"]`), reason: "turned off"},
	} {
		t.Run(name, func(t *testing.T) {
			mcpd := mcpdtest.New(t)
			mcpd.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "flash"})
			c.setUp(mcpd)
			t.Setenv("MCPD_URL", mcpd.URL)
			t.Setenv("MCPD_TOKEN", mcpd.Token)
			r, err := resolver.FromEnv(resolver.WithGatePin(""))
			require.NoError(t, err)
			service := httptest.NewServer(gate{r, time.Minute}.routes())
			defer service.Close()

			resp, err := http.Post(service.URL+"/rank", "application/json", strings.NewReader(`{"llmProvider": "`+c.pin+`", "task": "x",
				"prompts": [{"name": "low", "priority": 1}, {"name": "high", "priority": 9}, {"name": "middle", "priority": 5}]}`))
			require.NoError(t, err)
			defer func() { _ = resp.Body.Close() }()
			var got ranking
			require.NoError(t, json.NewDecoder(resp.Body).Decode(&got))

			if c.order == nil {
				c.order = byPriority
			}
			assert.Equal(t, c.order, got.Order)
			assert.Contains(t, got.Reason, c.reason)
			assert.Equal(t, map[bool]string{true: "⚠ Smart prompt-selection unavailable"}[c.banner], got.Banner)
			if c.pin == "none" {
				assert.Empty(t, mcpd.Requests())
			}
		})
	}
}
