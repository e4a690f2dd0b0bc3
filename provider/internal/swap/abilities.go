package swap

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// This file is the part of decide that keeps a swap from taking an ability away, and the words for what it finds.

// checkVerdict is what the measurements show of one ability of one row.
type checkVerdict struct {
	ability.Reading
	// Live is the same check on the live row. It is made only for a lack of which the state knows nothing.
	Live *ability.Reading
	// Required is set when needs asks for the ability, and Had when the row had it before.
	Required, Had bool
}

func (c checkVerdict) settled() bool {
	return c.Result != ability.Open && (c.Live == nil || c.Live.Result != ability.Open)
}

func (c checkVerdict) refuses() bool {
	return c.Result == ability.Lacks && (c.Required || c.Had) || c.Result == ability.Unclear && c.Required
}

// expects reports whether the row must not lose the ability when needs says nothing of it.
func (s Step) expects(a *ability.Ability) bool { return !a.FastOnly || s.tier() == mcpd.Fast }

// readChecks reads each check that the step's needs do not turn off.
func (e *evidence) readChecks(i int) (checks []checkVerdict) {
	for n := range ability.All {
		a, step := &ability.All[n], e.steps[i]
		_, stated := step.Needs[a.Name]
		// An ability that is read from another's reply costs that request only if it could refuse the update.
		if step.Needs.Off(a.Name) || !stated && !step.expects(a) && step.Needs.Off(a.From) {
			continue
		}
		checks = append(checks, e.readCheck(i, a))
	}
	return checks
}

func (e *evidence) readCheck(i int, a *ability.Ability) checkVerdict {
	step := e.steps[i]
	before, known := step.Could[a.Name]
	c, check := checkVerdict{Required: step.Needs[a.Name] > 0, Had: before > 0 && step.expects(a)}, a.At(before)
	if c.Required {
		check = a.At(step.Needs[a.Name])
	}
	read := func() {
		tries := 1
		// A first result is tried as often as a refusal is, since later swaps are held to it.
		if c.Required || c.Had || !known && a.From == "" {
			tries = ability.Tries
		}
		c.Reading = check.Read(e.log, step.proving(), e.waiting(false), tries)
	}
	read()
	old := step.replaced()
	if c.Result == ability.Lacks && !c.Required && !known && step.expects(a) && old != nil && old.Name != step.proving() {
		live := check.Read(e.log, old.Name, measure.Rule{Limit: e.goal.VerifyTimeout, Patience: min(measure.ShortTry, e.goal.VerifyTimeout)}, ability.Tries)
		if c.Had = live.Result == ability.Has; c.Had {
			read()
		}
		if !e.Rows[i].Live.Down && !e.begun(step.moving()) {
			c.Live = &live
		}
	}
	return c
}

// checkFaults adds the checks that fail the update. A refusal waits for the other checks, so that one error names every loss.
func (e *evidence) checkFaults() {
	settled := !slices.ContainsFunc(e.Rows, func(row rowVerdict) bool { return len(row.checking()) > 0 })
	for i, row := range e.Rows {
		if broken := slices.IndexFunc(row.Checks, func(c checkVerdict) bool { return c.Result == ability.Broken }); broken >= 0 {
			e.fault(row.Checks[broken].Last, true)
		} else if settled && slices.ContainsFunc(row.Checks, checkVerdict.refuses) {
			e.fault(measure.Measurement{Ended: row.checkedAt(), Err: &loss{i}}, true)
		}
	}
}

// checking names the checks that are not settled.
func (row rowVerdict) checking() (names []string) {
	for _, c := range row.Checks {
		if !c.settled() {
			names = append(names, c.Check.Name)
		}
	}
	return names
}

// checkedAt is when the last of the checks ended.
func (row rowVerdict) checkedAt() (at time.Time) {
	for _, c := range row.Checks {
		if at = later(at, c.Last.Ended); c.Live != nil {
			at = later(at, c.Live.Last.Ended)
		}
	}
	return at
}

// can is what the checks have proved. An ability that they say nothing of has no level.
func (row rowVerdict) can(step Step) ability.Levels {
	levels := ability.Levels{}
	for _, a := range ability.All {
		if step.Needs.Off(a.Name) && a.Size > 0 {
			levels[a.Name] = 0
		}
	}
	for _, c := range row.Checks {
		switch c.Result {
		case ability.Has:
			levels[c.Check.Name] = c.Check.Level
		case ability.Lacks:
			levels[c.Check.Name] = 0
		}
	}
	return levels
}

// loss is the fault of a row whose checks refuse the update.
type loss struct{ row int }

func (*loss) Error() string { return "the model lacks an ability" }

func lossError(ctx context.Context, step Step, row rowVerdict) error {
	var lines, accepting []string
	for _, c := range row.Checks {
		if !c.refuses() {
			if c.Required {
				accepting = append(accepting, fmt.Sprintf("%s: %s", c.Check.Name, levelText(c.Check.Ability, c.Check.Level)))
			}
			continue
		}
		accepting = append(accepting, fmt.Sprintf("%s: %s", c.Check.Name, levelText(c.Check.Ability, 0)))
		verb, why, fix := "lacks", "which the row had before", "Likely fix: "+c.Fix()
		if c.Required {
			why = "which needs requires"
		}
		if c.Result == ability.Unclear {
			verb, fix = "has not shown", "Run pulumi up again or, if the model is only slow, raise verifyTimeout"
		}
		lines = append(lines, fmt.Sprintf("%s: %s %s %s, %s: %s\n%s", step.Label, step.model(), verb, c.Check, why, c.Evidence(ctx), fix))
	}
	for n := range ability.All { // the line replaces the one in the program, so it keeps what that has turned off
		if step.Needs.Off(ability.All[n].Name) {
			accepting = append(accepting, fmt.Sprintf("%s: %s", ability.All[n].Name, levelText(&ability.All[n], 0)))
		}
	}
	needs := fmt.Sprintf("needs: {%s}", strings.Join(accepting, ", "))
	if step.Place != "" {
		needs += " under " + step.Place
	}
	return fmt.Errorf("%s\nOr, to accept the loss, set %s", strings.Join(lines, "\n"), needs)
}

func levelText(a *ability.Ability, level int) string {
	if a.Size == 0 {
		return fmt.Sprint(level > 0)
	}
	return fmt.Sprint(level)
}

// reportAbilities says in one line what each model can do, and warns of what it cannot or has not shown.
func (r *run) reportAbilities(ctx context.Context, v verdict) {
	var parts []string
	for i, step := range r.plan.Steps {
		var has []string
		for _, c := range v.Rows[i].Checks {
			switch {
			case c.Result == ability.Has:
				has = append(has, c.Check.String())
			case c.Result == ability.Lacks && step.expects(c.Check.Ability):
				r.say.Warn(fmt.Sprintf("%s: %s lacks %s, which the row was not known to have before: %s\nLikely fix: %s",
					step.Label, step.model(), c.Check, c.Evidence(ctx), c.Fix()))
			case c.Result == ability.Unclear && c.Check.From == "":
				r.say.Warn(fmt.Sprintf("%s: the check of %s decided nothing: %s", step.Label, c.Check, c.Evidence(ctx)))
			}
		}
		if len(has) == 0 {
			has = []string{"only answer"}
		}
		parts = append(parts, step.Label+" can do: "+strings.Join(has, ", "))
	}
	r.say.Info(strings.Join(parts, "; "))
}
