package swap

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
)

func TestPlanOfOneRow(t *testing.T) {
	key := &mcpd.KeyRef{Name: "keys", Key: "k"}
	ours := &mcpd.Row{ID: "1", Name: "a", Tier: "fast", Model: "m", Type: "vllm", URL: "http://gw/v1", APIKeyRef: key}
	for name, c := range map[string]struct {
		live    *mcpd.Row
		want    mcpd.Fields
		ignored []mcpd.Field
		write   mcpd.Fields
		trial   bool
		refusal string
	}{
		"a new row":        {want: mcpd.Fields{"model": "m"}, write: mcpd.Fields{"model": "m", "type": "openai"}, trial: true},
		"as it should be":  {live: ours, want: mcpd.Fields{"model": "m", "url": "http://gw", "poolName": nil}},
		"a new model":      {live: ours, want: mcpd.Fields{"tier": "fast", "model": "n", "url": "http://gw"}, write: mcpd.Fields{"tier": "fast", "model": "n"}, trial: true},
		"a description":    {live: ours, want: mcpd.Fields{"model": "m", "description": "d"}, write: mcpd.Fields{"model": "m", "description": "d"}},
		"an ignored model": {live: ours, want: mcpd.Fields{"model": "n"}, ignored: []mcpd.Field{"model"}},
		"a stranger's":     {live: &mcpd.Row{ID: "2", Name: "a"}, refusal: "the name is taken"},
		"a virtual row":    {live: &mcpd.Row{ID: "1", Name: "a", Kind: "virtual"}, refusal: "virtual"},
		"a key, no url":    {want: mcpd.Fields{"apiKeyRef": key}, refusal: "public cloud"},
		"url is cleared":   {live: ours, want: mcpd.Fields{"url": nil}, refusal: "url has left the program, and the row has a key. Set url again"},
		"with type stated": {live: ours, want: mcpd.Fields{"url": nil, "type": "vllm"}, write: mcpd.Fields{"url": nil}, trial: true},
	} {
		goal := Goal{Rows: []Want{{Name: "a", Fields: c.want, Ignored: c.ignored}}, Owned: map[string]string{"a": "1"}}
		plan := NewPlan(goal, Live{Rows: map[string]*mcpd.Row{"a": c.live}})
		if c.refusal != "" {
			assert.ErrorContains(t, plan.Refusals(), c.refusal, name)
			continue
		}
		assert.NoError(t, plan.Refusals(), name)
		assert.Equal(t, []any{c.write, c.trial}, []any{plan.Steps[0].Write, plan.Steps[0].NeedsTrial()}, name)
	}
}

func TestOnlyARowThatAKilledRunAnnouncedAndProvedIsItsOwn(t *testing.T) {
	for name, c := range map[string]struct {
		made          mcpd.Row
		urn           string
		adopted, ours bool
	}{
		"as announced":             {made: mcpd.Row{Model: "m"}, urn: "ours", ours: true},
		"with another model":       {made: mcpd.Row{Model: "n"}, urn: "ours"},
		"with another description": {made: mcpd.Row{Model: "m", Description: "theirs"}, urn: "ours"},
		"the run was adopting it":  {made: mcpd.Row{Model: "m"}, urn: "ours", adopted: true},
		"another resource's trial": {made: mcpd.Row{Model: "m"}, urn: "theirs"},
	} {
		c.made.ID, c.made.Name = "9", "new"
		killed := Step{Want: Want{Name: "new"}}
		if c.adopted {
			killed.Before = &c.made
		}
		live := Live{Rows: map[string]*mcpd.Row{"new": &c.made}, Trials: []*mcpd.Row{{Name: killed.trialName(Goal{By: claims.Claim{URN: c.urn}}), Model: "m"}}}
		plan := NewPlan(Goal{By: claims.Claim{URN: "ours"}, Rows: []Want{{Name: "new", Fields: mcpd.Fields{}}}}, live)
		assert.Equal(t, c.ours, plan.Owned["new"] == "9", name)
	}
}
