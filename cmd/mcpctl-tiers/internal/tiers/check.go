package tiers

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const (
	// maxProbes bounds the inferences that are under way at once.
	maxProbes = 8
	// maxRows bounds the rows that are being checked at once. One that has failed waits a second for its next try.
	maxRows = 256
)

// CheckReport says whether the rows answer.
type CheckReport struct {
	OK     bool     `json:"ok"`
	Checks []Check  `json:"checks"`
	Notes  []string `json:"notes,omitempty" jsonschema:"what is worth knowing, but fails no check"`
}

// Check says whether one row answers.
type Check struct {
	Check      string   `json:"check" jsonschema:"fast, heavy, or gate for the row that ranks prompts for a project with no pin"`
	Tier       string   `json:"tier,omitempty"`
	OK         bool     `json:"ok"`
	Cause      string   `json:"cause" jsonschema:"ok, or why not, such as starting, unknown_model or empty_tier"`
	Name       string   `json:"name"`
	Model      string   `json:"model"`
	AnsweredBy string   `json:"answeredBy,omitempty" jsonschema:"the model that the reply named, if it is not the row's"`
	Can        []string `json:"can,omitempty" jsonschema:"the abilities that were asked for and shown"`
	LatencyMs  int64    `json:"latencyMs" jsonschema:"how long the inference took"`
	Problem    string   `json:"problem,omitempty"`
	Fix        string   `json:"fix,omitempty"`

	Latency time.Duration `json:"-"`
	problem problem
}

func (c Check) with(p problem) Check {
	c.problem, c.Cause, c.Problem, c.Fix = p, p.cause, p.what, p.fix
	return c
}

// Check lists the rows once, and probes each chosen row once. With all, it also probes every other candidate.
// Its error is a Failure.
func (t *Tiers) Check(ctx context.Context, all bool) (CheckReport, error) {
	choices := t.Resolver.Explain(ctx, Both...)
	var probing errgroup.Group
	probing.SetLimit(maxRows)
	probed := map[string]*Check{}
	probe := func(row resolver.Candidate, tier resolver.Tier, pinned bool) *Check {
		if probed[row.Name] == nil {
			result := new(Check)
			probed[row.Name] = result
			probing.Go(func() error { *result = t.Probe(ctx, row, tier, pinned); return nil })
		}
		return probed[row.Name]
	}
	type entry struct {
		check, tier string
		result      *Check
	}
	var entries []entry
	for i, choice := range choices {
		e := entry{check: string(Both[i])}
		if choice.Found {
			e.result = probe(choice.Rows[0], Both[i], false)
		} else {
			e.result = new(Miss(choice))
		}
		entries = append(entries, e)
	}
	gate := entry{"gate", "", entries[0].result}
	if pin, pinned := t.Resolver.Pin(""); pin.Found {
		gate.result = probe(resolver.Candidate{Name: pin.Name}, "", true)
	} else if pinned {
		gate.result = new(Miss(resolver.Choice{Result: pin.Result}))
	}
	entries = append(entries, gate)
	for i, choice := range choices {
		if !all || !choice.Found {
			continue
		}
		for _, row := range choice.Rows[1:] {
			entries = append(entries, entry{"other", string(Both[i]), probe(row, "", false)})
		}
	}
	_ = probing.Wait() // each result holds its own failure

	var (
		report CheckReport
		wrong  Failure
	)
	for _, e := range entries {
		c := *e.result
		if c.Check, c.Tier = e.check, e.tier; !c.OK {
			wrong.add(c.problem)
		}
		report.Checks = append(report.Checks, c)
	}
	for _, choice := range choices {
		for _, skip := range choice.Skipped {
			if all && (&mcpd.Row{Name: skip.Name}).Trial() {
				report.Notes = append(report.Notes, fmt.Sprintf("%s is a trial row. Unless a pulumi up is running, it was left behind: delete it in mcpd", skip.Name))
			}
		}
	}
	report.OK = wrong.Status == Fine
	return report, wrong.orNil()
}

// Miss is the check of a tier that has no row.
func Miss(choice resolver.Choice) Check {
	return Check{}.with(missProblem(choice.Cause, choice.Reason, choice.Err))
}
