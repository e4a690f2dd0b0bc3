package users

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

func TestFind(t *testing.T) {
	found := Find([]mcpd.Project{
		{Name: "b", LlmProvider: " think\n"}, {Name: "a", LlmProvider: "think"}, {Name: "both", LlmProvider: "think", LlmModel: "old"},
		{Name: "model only", LlmModel: "old"}, {Name: "off", LlmProvider: "None", LlmModel: "old"}, {Name: "unset"},
	}, []*mcpd.Row{
		{Name: "third", Model: "old"}, {Name: "laptop", Model: "old", Kind: "virtual"}, {Name: mcpd.TrialPrefix + "x", Model: "old"},
	}, "fast")
	assert.Equal(t, []Users{
		{Pin{"", "old"}, nil, []string{"third"}}, {Pin{"fast", "old"}, []string{"model only"}, nil},
		{Pin{"think", ""}, []string{"a", "b"}, nil}, {Pin{"think", "old"}, []string{"both"}, nil},
	}, found)
	assert.Equal(t, []string{"a", "b", "both"}, Of(found, Pin{Row: "think"}).Projects)
	assert.Equal(t, Users{Pin{Model: "old"}, []string{"both", "model only"}, []string{"third"}}, Of(found, Pin{Model: "old"}))
}

func TestTheUsersOfARowAreExactlyTheProjectsThatNameIt(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		names := []string{"", "none", "a", "b"}
		var projects []mcpd.Project
		var want []string
		for i := range r.IntN(30) {
			p := mcpd.Project{Name: fmt.Sprintf("%02d", i), LlmProvider: names[r.IntN(4)], LlmModel: names[r.IntN(4)]}
			if projects = slices.Insert(projects, r.IntN(i+1), p); p.LlmProvider == "a" {
				want = append(want, p.Name)
			}
		}
		assert.Equal(t, want, Of(Find(projects, nil, ""), Pin{Row: "a"}).Projects, "seed %d", seed)
	}
}

func TestQuoteKeepsNamesAsTextAndTheListShort(t *testing.T) {
	assert.Equal(t, `the project "a\"\n\x1b[2J%s"`, Quote("project", []string{"a\"\n\x1b[2J%s"}))
	long := Quote("row", slices.Repeat([]string{strings.Repeat("x", 1<<20)}, 60))
	assert.True(t, strings.HasPrefix(long, "the rows ") && strings.HasSuffix(long, " and 10 more"))
	assert.Less(t, len(long), 6000)
}
