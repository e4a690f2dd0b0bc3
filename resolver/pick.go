package resolver

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
)

// Tier is the kind of work that a row is for.
type Tier = mcpd.Tier

// The tiers.
const (
	Fast  = mcpd.Fast
	Heavy = mcpd.Heavy
)

// The values of Result.Cause. They are kinds of failure like any other, so [mcpd.KindOf] finds them in an error too.
const (
	// EmptyTier means that mcpd was read, and no row can fill the tier.
	EmptyTier mcpd.Kind = "empty_tier"
	// Unreachable means that mcpd gave no usable list in time.
	Unreachable = mcpd.Unreachable
	// Refused means that mcpd refused the token.
	Refused = mcpd.TokenRefused
	// UnknownTier means that the tier asked for is neither Fast nor Heavy.
	UnknownTier mcpd.Kind = "unknown_tier"
	// Canceled means that the caller's context ended first.
	Canceled mcpd.Kind = "canceled"
	// RankingOff means that a gate's pin is "none".
	RankingOff mcpd.Kind = "ranking_off"
)

// Result is the row that fills a tier, or why there is none.
type Result struct {
	Found bool
	// Stale is set when mcpd's rate limit has kept the resolver from reading the rows within the age limit.
	Stale bool
	// Cause is for code to switch on when Found is false.
	Cause mcpd.Kind
	// Name, Model and ID are the row's.
	Name, Model, ID string
	// Reason tells a person why this row, or why none.
	Reason string
}

// Choice is a Result with the rows that lost.
type Choice struct {
	Result
	// Rows holds the rows that can fill the tier, best first.
	Rows []Candidate
	// Skipped holds each row of the tier that was not chosen, by name.
	Skipped []Skip
	// Err is why the rows could not be listed, if they could not.
	Err error
}

// Names returns the names of Rows.
func (c Choice) Names() []string {
	names := []string{}
	for _, row := range c.Rows {
		names = append(names, row.Name)
	}
	return names
}

// Candidate is a row that can fill a tier.
type Candidate struct{ Name, Model, Type, ID string }

// Skip is a row that was passed over.
type Skip struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Preference returns the preference list in force for a tier: the given names, else those of
// MCPCTL_LLM_PREFER_FAST or MCPCTL_LLM_PREFER_HEAVY, else the default. Spaces and empty items are dropped.
func Preference(tier Tier, given ...string) []string {
	fallback := []string{"vllm-fast", "vllm-current"}
	if tier == Heavy {
		fallback = []string{"vllm-think", "vllm-thinking"}
	}
	fromEnv := strings.Split(os.Getenv("MCPCTL_LLM_PREFER_"+strings.ToUpper(string(tier))), ",")
	return clean.FirstList(given, fromEnv, fallback)
}

// Pick applies the resolution rules. It is pure, and the order of rows does not matter.
func Pick(rows []mcpd.Row, tier Tier, prefer []string) Choice {
	places := make(map[string]int, len(prefer))
	for i, name := range slices.Backward(prefer) {
		places[name] = i - len(prefer) // below 0, where the unlisted stand
	}
	choice := Choice{Skipped: []Skip{}}
	var candidates []*mcpd.Row
	for i := range rows {
		switch row := &rows[i]; {
		case row.Tier != tier:
		case row.Virtual():
			choice.Skipped = append(choice.Skipped, Skip{row.Name, "it is virtual"})
		case row.Trial():
			choice.Skipped = append(choice.Skipped, Skip{row.Name, "it is a trial row"})
		case !row.Active():
			choice.Skipped = append(choice.Skipped, Skip{row.Name, "it is " + row.Status})
		default:
			candidates = append(candidates, row)
		}
	}
	slices.SortFunc(candidates, func(a, b *mcpd.Row) int {
		return cmp.Or(cmp.Compare(places[a.Name], places[b.Name]), strings.Compare(a.Name, b.Name))
	})

	if len(candidates) > 0 {
		best := candidates[0]
		choice.Result = Result{Found: true, Name: best.Name, Model: best.Model, ID: best.ID}
		lost := best.Name + " is preferred"
		switch {
		case places[best.Name] < 0:
			choice.Reason = fmt.Sprintf("first in the preference list among the %s rows", tier)
		case len(candidates) == 1:
			choice.Reason = fmt.Sprintf("the only row that can fill the %s tier", tier)
		default:
			choice.Reason = fmt.Sprintf("first by name among the %s rows, none of which is in the preference list", tier)
			lost = best.Name + " comes first by name"
		}
		for _, row := range candidates {
			if choice.Rows = append(choice.Rows, Candidate{row.Name, row.Model, row.Type, row.ID}); row != best {
				choice.Skipped = append(choice.Skipped, Skip{row.Name, lost})
			}
		}
	}
	slices.SortFunc(choice.Skipped, func(a, b Skip) int { return strings.Compare(a.Name, b.Name) })
	if !choice.Found {
		choice.Result = emptyTier(tier, choice.Skipped)
	}
	return choice
}

func emptyTier(tier Tier, skipped []Skip) Result {
	why := "no row that this token may view has that tier"
	if len(skipped) > 0 {
		why = fmt.Sprintf("%s is passed over because %s", skipped[0].Name, skipped[0].Reason)
	}
	if len(skipped) > 1 {
		why += fmt.Sprintf(", and %d more cannot fill it either", len(skipped)-1)
	}
	return Result{Cause: EmptyTier, Reason: fmt.Sprintf("the %s tier is empty: %s", tier, why)}
}
