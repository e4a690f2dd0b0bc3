package swap

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/advice"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

const progressEvery = 5 * time.Second

// showProgress says what is being waited for, until stop is called. The line is short, since Pulumi puts the
// resource and its status before it.
func (r *run) showProgress(what func() string) (stop func()) {
	start, done := time.Now(), make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for next := time.Second; ; next = progressEvery - time.Since(start)%progressEvery {
			select {
			case <-done:
				return
			case <-time.After(next):
				r.say.Progress(fmt.Sprintf("waiting for %s (%s of %s)", redact.Cut(what(), 24), short(time.Since(start)), short(r.goal.VerifyTimeout)))
			}
		}
	})
	return func() { close(done); showing.Wait() }
}

// short gives 10m0s as 10m.
func short(d time.Duration) string {
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	return strings.Replace(d.String(), "m0s", "m", 1)
}

func (r *run) waitingFor() string {
	waiting := slices.DeleteFunc(slices.Clone(r.rows), func(row *rowRun) bool { return row.trial.ended.Load() })
	switch len(waiting) {
	case 0:
		return "the live rows"
	case 1:
		return waiting[0].label
	}
	return "both rows"
}

func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] }

func (r *run) probeError(row *rowRun, err error, timedOut bool) error {
	model := row.Show(mcpd.FieldModel, row.text(mcpd.FieldModel))
	problem := model + " does not answer"
	switch kind := mcpd.KindOf(err); {
	case kind == "":
		return fmt.Errorf("%s: %s was not probed: %w", row.label, model, err)
	case timedOut:
		problem = model + " did not answer within " + short(r.goal.VerifyTimeout)
	case kind == mcpd.Forbidden, kind == mcpd.TokenRefused:
		problem = "cannot verify the row"
	}
	fix := sentence(advice.For(err, advice.Ways{
		SetModel: row.SetModel, WaitLonger: "raise verifyTimeout", Permit: "give the token run:llms, or set verify: false",
	}))
	if dropped := row.Dropped(); len(dropped) > 0 {
		fix += fmt.Sprintf(". A renamed row holds only what the program sets, and that leaves out the %v of the row that it replaces", dropped)
	}
	return fmt.Errorf("%s: %s: %w\n%s", row.label, problem, err, fix)
}

func (r *run) writeError(row *rowRun, verb string, err error) error {
	var fix string
	switch e := mcpd.Details(err); {
	case e.Kind == mcpd.Ignored && row.Before != nil && slices.Contains(e.Fields, mcpd.FieldType):
		fix = "This mcpd cannot change a row's type. Give the row a new name, or delete it in mcpd and run up to make it afresh"
	case e.Kind == mcpd.Ignored:
		fix = "Take that out of the program, or give it the value that mcpd stores"
	case e.Kind == mcpd.Conflict && row.Before == nil && r.goal.Owned[row.Name] != "":
		fix = "This resource's row may be hidden from the token; its id is kept. Use a token that may view the row"
	case e.Kind == mcpd.Conflict && row.Before == nil:
		fix = "The name is taken by a row that this token may not view, or that was just made. Use a token that may view it, or another name"
	case e.Kind == mcpd.BadKey:
		fix = "The backend refused the key. Check url and apiKeyRef, or set skipAuthCheck: true"
	case e.Kind == mcpd.Forbidden && row.trial.name == "" && r.goal.Verify && row.HasTrial:
		fix = "A change is proved on a trial row, so the token needs the permission to create and delete rows (edit:llms). Give it that, or set verify: false"
	default:
		return fmt.Errorf("%s: cannot %s: %w", row.label, verb, err)
	}
	return fmt.Errorf("%s: cannot %s: %w\n%s", row.label, verb, err, fix)
}

// reportSuccess says which models answered, and warns when services would use another row.
func (r *run) reportSuccess() {
	var answers []string
	for _, row := range r.rows {
		answer := row.label + " on " + row.now.Model
		if slices.Contains(row.Secret, mcpd.FieldModel) {
			answer = row.label + " on " + redact.Mask
		} else if by := row.trial.answeredBy; by != "" && by != row.now.Model {
			answer += " (answered by " + by + ")"
		}
		answers = append(answers, answer)

		switch pick := r.pick(row.now.Tier); {
		case !pick.Found:
			r.say.Warn(fmt.Sprintf("services will not resolve to %s, which is %s", row.label, row.now.Status))
		case pick.Name != row.Name:
			other := pick.Name
			if !slices.Contains(r.prefer[row.now.Tier], other) {
				other = "the row with id " + pick.ID // its name may be another resource's secret
			}
			r.say.Warn(fmt.Sprintf("services resolve the %s tier to %s (%s), not to %s. If that is not what you want, "+
				"put %[4]s first in their preference list and the provider's", row.now.Tier, other, pick.Reason, row.label))
		}
	}
	if r.goal.Verify {
		r.say.Info("answered: " + strings.Join(answers, ", "))
	}
}

// describe says what mcpd holds after a failure, which tiers are down, and what to do next.
func (r *run) describe() string {
	heading, next := "This run changed no row. mcpd holds:", "Fix the cause and run pulumi up again"
	var rows, down []string
	for _, row := range r.rows {
		if row.written {
			heading = "This run changed some rows. mcpd holds:"
			next = "Fix the cause and run pulumi up: with this program it finishes the change, and with the earlier one it goes back"
		}
		rows = append(rows, "  "+row.label+": "+row.describe())
		if row.Earlier != nil {
			rows = append(rows, "  "+r.goal.Label(row.Earlier.Name)+": "+row.holds(row.Earlier)+" (not written)")
		}
		if row.Down() {
			down = append(down, r.outage(row)...)
		} else if tier := mcpd.Tier(row.text(mcpd.FieldTier)); row.now == nil && len(r.goal.Owned) > 0 && !r.pick(tier).Found {
			down = append(down, "The "+string(tier)+" tier is down: it has no row")
		}
	}
	return strings.Join(slices.Concat(down, []string{heading}, rows, []string{next}), "\n")
}

// outage says what is still down, of a row whose live try failed.
func (r *run) outage(row *rowRun) []string {
	live := row.live()
	pick := r.pick(live.Tier).Name
	what := "The " + string(live.Tier) + " tier"
	if pick != live.Name && pick != row.Name {
		what = "The row " + r.goal.Label(live.Name)
	}
	switch moved := row.written && !row.unsure && (row.Earlier == nil || pick != live.Name); {
	case !moved:
		return []string{what + " is down: its model does not answer"}
	case row.Wanted != Answered:
		return []string{what + " is down until the new model has loaded"}
	}
	return nil
}

func (row *rowRun) describe() string {
	switch {
	case row.unsure && row.now == nil:
		return "not known. If the row was made, this resource does not own it: delete it in mcpd, or set adopt: true"
	case row.unsure:
		return fmt.Sprintf("not known: either its earlier %s or the new %s",
			row.Show(mcpd.FieldModel, row.Before.Model), row.Show(mcpd.FieldModel, row.text(mcpd.FieldModel)))
	case row.now == nil:
		return "no row that this token may view"
	case row.written && row.Down():
		return row.holds(row.now) + " (moved to the new model, because its earlier one does not answer)"
	case row.written:
		return row.holds(row.now) + " (written by this run)"
	}
	return row.holds(row.now)
}

func (row *rowRun) holds(held *mcpd.Row) string {
	var parts []string
	for _, f := range Fields {
		if row.touches(f) {
			parts = append(parts, row.Show(f.Name, held.Fields()[f.Name]))
		}
	}
	return strings.Join(parts, ", ")
}
