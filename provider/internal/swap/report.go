package swap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

// reportSuccess says which models answered, and warns when services would use another row.
func (r *run) reportSuccess(v verdict) {
	var answers []string
	for i, o := range r.outcomes {
		answer := o.Label + " on " + o.Row.Model
		if slices.Contains(o.Secret, mcpd.FieldModel) {
			answer = o.Label + " on " + redact.Mask
		} else if by := v.Rows[i].Wanted.Last.Reply.Model; by != "" && by != o.Row.Model {
			answer += " (answered by " + by + ")"
		}
		answers = append(answers, answer)

		switch pick := r.pick(o.Row.Tier); {
		case !pick.Found:
			r.say.Warn(fmt.Sprintf("services will not resolve to %s, which is %s", o.Label, o.Row.Status))
		case pick.Name != o.Name:
			other := r.goal.Label(pick.Name)
			if o.Rival != nil && o.Rival.Name == pick.Name {
				other = o.Rival.Label
			} else if !slices.Contains(r.prefer[o.Row.Tier], pick.Name) {
				other = rowWithID(pick.ID)
			}
			r.say.Warn(o.RivalWarning(other, pick.Reason))
		}
		if rival := v.Rows[i].Rival; rival != nil && rival.Last.Err != nil {
			r.say.Warn(fmt.Sprintf("%s: its probe decided nothing: %v", o.Rival.Label, rival.Last.Err))
		}
	}
	if r.goal.Verify {
		r.say.Info("answered: " + strings.Join(answers, ", "))
	}
}

// describe says what mcpd holds after a failure, which tiers are down, and what to do next.
func (r *run) describe(v verdict) string {
	heading, next := "This run changed no row. mcpd holds:", "Fix the cause and run pulumi up again"
	var rows, down []string
	for i, o := range r.outcomes {
		if o.Effect != untouched {
			heading = "This run changed some rows. mcpd holds:"
			next = "Fix the cause and run pulumi up: with this program it finishes the change, and with the earlier one it goes back"
		}
		rows = append(rows, "  "+o.Label+": "+o.describe(v.Rows[i].Live.Down))
		for _, old := range o.Followers {
			rows = append(rows, "  "+r.goal.Label(old.Name)+": "+r.followers[old.Name].describe(o.Step, old))
		}
		if o.Earlier != nil && !slices.Contains(o.Followers, o.Earlier) {
			rows = append(rows, "  "+r.goal.Label(o.Earlier.Name)+": "+follower{}.describe(o.Step, o.Earlier))
		}
		if v.Rows[i].Live.Down {
			down = append(down, r.outage(o, v.Rows[i])...)
		}
		if (o.Row == nil || o.Row.Tier != o.tier()) && len(r.goal.Owned) > 0 && !r.pick(o.tier()).Found {
			down = append(down, "The "+string(o.tier())+" tier is down: it has no row")
		}
	}
	return strings.Join(slices.Concat(down, []string{heading}, rows, []string{next}), "\n")
}

// outage says what is still down, of a row that was down before this run wrote anything.
func (r *run) outage(o outcome, row rowVerdict) []string {
	live := o.InUse()
	pick := r.pick(live.Tier).Name
	what := "The " + string(live.Tier) + " tier"
	if pick != live.Name && pick != o.Name {
		what = "The row " + r.goal.Label(live.Name)
	}
	switch moved := o.Effect == written && (o.Earlier == nil || pick != o.Earlier.Name || r.followers[pick].row != nil); {
	case moved && row.Wanted.Last.Err == nil && !row.Wanted.Last.Ended.IsZero():
		return nil
	case moved && (row.Wanted.Last.Err == nil || row.Wanted.Last.Kind().Temporary()):
		return []string{what + " is down until the new model has loaded"}
	}
	return []string{what + " is down: its model does not answer"}
}

func (o outcome) describe(wasDown bool) string {
	switch {
	case o.Effect == inDoubt && o.Before == nil:
		return "not known. If the row was made, this resource does not own it: delete it in mcpd, or set adopt: true"
	case o.Effect == inDoubt:
		return fmt.Sprintf("not known: either its earlier %s or the new %s",
			o.Show(mcpd.FieldModel, o.Before.Model), o.model())
	case o.Row == nil:
		return "no row that this token may view"
	case o.Effect == written && wasDown:
		return o.holds(o.Row) + " (moved to the new model, because its earlier one does not answer)"
	case o.Effect == written:
		return o.holds(o.Row) + " (written by this run)"
	}
	return o.holds(o.Row)
}

func (s Step) holds(row *mcpd.Row) string {
	var parts []string
	for _, f := range Fields {
		if s.touches(f) {
			parts = append(parts, s.Show(f.Name, row.Fields()[f.Name]))
		}
	}
	return strings.Join(parts, ", ")
}
