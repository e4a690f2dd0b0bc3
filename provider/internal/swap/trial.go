package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// madeTrial is what a run knows of a trial row that it has tried to make.
type madeTrial struct {
	// made is set when mcpd has accepted the create, and unclear when its answer was lost.
	made, unclear bool
	// id is "" if the row could not be read back.
	id string
}

const trialPermission = "The token needs view:llms, run:llms and edit:llms for the rows whose names start with " + mcpd.TrialPrefix

func (r *run) makeTrialRow(ctx context.Context, i int) error {
	step := r.plan.Steps[i]
	tier, err := r.trialTier(step)
	if err != nil {
		return err
	}
	r.locked(func() { r.ours[step.TrialName] = true })
	// mcpd tries the key here only if it will for the real write.
	newKey := step.Before == nil || slices.Contains(step.Differs, mcpd.FieldURL) || slices.Contains(step.Differs, mcpd.FieldAPIKeyRef)
	write := mcpd.Write{Fields: step.trialFields(r.goal, tier, r.planned), SkipAuthCheck: r.goal.SkipAuthCheck || !newKey, Private: step.private()}
	// mcpd may ignore a change of type. The trial row goes through that change too, so that no real row is the first to meet it.
	newType := slices.Contains(step.Differs, mcpd.FieldType)
	if newType {
		write.Fields[mcpd.FieldType], write.SkipAuthCheck = step.Before.Type, true
	}
	row, err := r.client.Create(ctx, step.TrialName, write)
	failure := mcpd.Details(err)
	unreadable := hidden(failure.Unwrap()) // mcpd took the create, and then would not show the row
	r.trials[i] = madeTrial{made: row.ID != "" || unreadable, unclear: failure.MayHaveApplied, id: row.ID}
	if err != nil {
		return r.writeError(step, createTrial, err)
	}
	if newType {
		if _, err := r.client.Update(ctx, row.ID, mcpd.Write{Fields: mcpd.Fields{mcpd.FieldType: step.Write[mcpd.FieldType]}}); err != nil {
			return r.writeError(step, "change the type of its trial row", err)
		}
	}
	return nil
}

// hidden reports whether err is one of mcpd's two ways to keep a row from a token.
func hidden(err error) bool { return mcpd.IsNotFound(err) || mcpd.KindOf(err) == mcpd.Forbidden }

// trialTier is the row's own tier, unless the trial row would come first there. Our resolver never picks a trial row,
// but mcpctl's own would.
func (r *run) trialTier(step Step) (mcpd.Tier, error) {
	tiers := []mcpd.Tier{mcpd.Fast, mcpd.Heavy}
	if step.tier() == mcpd.Heavy {
		slices.Reverse(tiers)
	}
	for _, tier := range tiers {
		if pick := r.pick(tier); pick.Name < step.TrialName || slices.Contains(r.prefer[tier], pick.Name) {
			return tier, nil
		}
	}
	return "", fmt.Errorf("%s: mcpctl's own services would pick a trial row, since the rows that fill both tiers have names that sort after %q\n"+
		"Put one of them in the services' preference list and the provider's, or set verify: false", step.Label, mcpd.TrialPrefix)
}

// deleteTrials deletes this run's trial rows, and those that a killed run left. answered says that ours have all answered.
func (r *run) deleteTrials(ctx context.Context, answered bool) error {
	var errs []error
	// Those that announce a new row go last: after a kill, nothing else says whose that row is.
	for _, newRow := range []bool{false, true} {
		for i, step := range r.plan.Steps {
			if t := r.trials[i]; (t.made || t.unclear) && newRow == (step.Before == nil) {
				errs = append(errs, r.deleteTrial(ctx, step.TrialName, t.id, t.made && !answered))
			}
		}
	}
	for _, old := range r.plan.OldTrials {
		errs = append(errs, r.deleteTrial(ctx, old.Name, old.ID, false))
	}
	return errors.Join(errs...)
}

// deleteTrial deletes one trial row. If the row must be there, mcpd's not finding it means that it is hidden from the token.
func (r *run) deleteTrial(ctx context.Context, name, id string, mustBeThere bool) (err error) {
	found := true
	if id == "" {
		var row mcpd.Row
		row, err = r.client.Get(ctx, name)
		id, found = row.ID, !mcpd.IsNotFound(err)
	}
	if err == nil {
		found, err = r.delete(ctx, name, id)
	}
	switch {
	case !found && mustBeThere:
		return fmt.Errorf("%s: this trial row is left behind, unless someone else has deleted it: mcpd made it, and now does not find it\n"+
			"%s. Delete it in mcpd", name, trialPermission)
	case !found || err == nil:
		return nil
	case hidden(err):
		return fmt.Errorf("%s: cannot delete this trial row, so it is left behind: %w\n%s. The next up tries again, or delete it in mcpd", name, err, trialPermission)
	}
	return fmt.Errorf("%s: cannot delete this trial row, so it is left behind: %w\nThe next up tries again, or delete it in mcpd", name, err)
}
