package swap_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

func TestDecide(t *testing.T) {
	const ok = swap.Answered
	trial := func(wanted, live mcpd.Kind) swap.Outcome {
		return swap.Outcome{HasTrial: true, Wanted: wanted, Live: live}
	}
	typo := trial(mcpd.UnknownModel, ok)
	for name, c := range map[string]struct {
		row, other        swap.Outcome
		interrupted       bool
		moves, otherMoves bool
	}{
		"both pass":                        {row: trial(ok, ""), other: swap.Outcome{Wanted: ok}, moves: true, otherMoves: true},
		"both pass, and then a Ctrl-C":     {row: trial(ok, ""), other: trial(ok, ""), interrupted: true},
		"the live row answers":             {row: trial(ok, ok), other: typo},
		"and the trial is starting":        {row: trial(mcpd.Starting, ok), other: typo},
		"there is no live row":             {row: trial(ok, ""), other: typo},
		"it is down":                       {row: trial(ok, mcpd.Starting), other: typo, moves: true},
		"its model is gone":                {row: trial(ok, mcpd.UnknownModel), other: typo, moves: true},
		"down, and the trial is starting":  {row: trial(mcpd.Starting, mcpd.Failed), other: typo, moves: true},
		"down, and the trial is silent":    {row: trial(mcpd.NoAnswer, mcpd.BadKey), other: typo, moves: true},
		"down, and the trial failed":       {row: trial(mcpd.Failed, mcpd.Starting), other: typo},
		"down, and mcpd stopped the trial": {row: trial(mcpd.RateLimited, mcpd.Starting), other: typo},
		"down, and no trial was made":      {row: trial("", mcpd.Starting), other: typo},
		"down, with nothing new to try":    {row: swap.Outcome{Wanted: mcpd.Starting, Live: mcpd.Starting}, other: typo},
		"down, and a Ctrl-C":               {row: trial(ok, mcpd.Starting), other: typo, interrupted: true},
		"its try timed out":                {row: trial(ok, mcpd.NoAnswer), other: typo},
		"it is only overloaded":            {row: trial(ok, mcpd.Unavailable), other: typo},
		"mcpd limited its try":             {row: trial(ok, mcpd.RateLimited), other: typo},
		"mcpd refused its try":             {row: trial(ok, mcpd.Forbidden), other: typo},
		"mcpd was unreachable":             {row: trial(ok, mcpd.Unreachable), other: typo},
	} {
		write := swap.Decide([]swap.Outcome{c.row, c.other}, c.interrupted)
		assert.Equal(t, []bool{c.moves, c.otherMoves}, write, name)
	}
}
