package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// A preview reads mcpd and the gateway only to warn, so it does not wait long for one that the same stack has yet to deploy.
const previewPatience = 2 * time.Second

// updateRows is an update from end to end: the goal, carrying it out, and the next state.
func (o *operation) updateRows(l layout, inputs, state model, ignore ignored) (_ model, err error) {
	goal := o.goal(l, inputs, state, ignore)
	if inputs.gateway().URL.Set {
		if goal.Gateway, err = o.gateway(inputs.gateway()); err != nil {
			return model{}, err
		}
	}
	result, err := o.registry.Apply(o.ctx, goal, o)
	return nextState(inputs, state, result, o.url), err
}

// deleteRows is an update to no rows.
func (o *operation) deleteRows(state model) error {
	result, err := o.registry.Apply(o.ctx, o.goal(layout{}, model{}, state, nil), o)
	if err != nil && !result.Done && state.adopts() && !errors.Is(err, swap.ErrOtherMcpd) {
		o.Warn(fmt.Sprintf("%v\nThe rows are under adopt: true and stay in any case, but a trial row may be left", err))
		return nil
	}
	return withStoredTokenHint(err)
}

func withStoredTokenHint(err error) error {
	if mcpd.Details(err).Status == http.StatusUnauthorized {
		return fmt.Errorf("%w\nrefresh and destroy use the token stored in the stack's state until a plain pulumi up stores the new one", err)
	}
	return err
}

// previewRows writes nothing and runs no inference. It only warns, since an earlier step of the same run may free a
// name or deploy a model.
func (o *operation) previewRows(l layout, inputs, state model, ignore ignored) model {
	next := inputs.clone()
	next.IDs = value[map[string]string]{Set: true, Unknown: true}
	next.Verified = value[bool]{Set: true, Unknown: inputs.verifies() || inputs.Settings["verify"].Unknown}
	for i := range next.Rows {
		next.Rows[i].Can.Unknown = next.Verified.Unknown
	}
	if !inputs.plannable() {
		return next
	}
	goal := o.goal(l, inputs, state, ignore)
	goal.By.Preview = true
	ctx, cancel := context.WithTimeout(o.ctx, previewPatience)
	defer cancel()
	plan, err := o.registry.Plan(ctx, goal)
	if err != nil {
		if !state.exists() { // for an update, diff has said so
			o.Warn(fmt.Sprintf("%v\nThis preview could not check that the row names are free", err))
		}
		plan = swap.NewPlan(goal, swap.Live{}) // it still knows which rows leave, and which models are wanted
	} else if err := plan.Refusals(); err != nil {
		o.Warn(err.Error())
	}
	for _, warning := range ownershipWarnings(goal, plan, state) {
		o.Warn(warning)
	}
	for i := range next.Rows {
		if goal.Verify && !plan.Checks && !inputs.hasUnknown() {
			next.Rows[i].Can = state.Rows[i].Can
		}
	}
	o.previewGateway(goal, plan, inputs.gateway())

	if !slices.ContainsFunc(plan.Steps, func(s swap.Step) bool { return s.Before == nil || s.Refusal != nil }) {
		next.IDs = value[map[string]string]{V: map[string]string{}, Set: true, Secret: inputs.hasSecretName()}
		for _, step := range plan.Steps {
			next.IDs.V[step.Name] = step.Before.ID
		}
	}
	return next
}

func (o *operation) previewGateway(goal swap.Goal, plan swap.Plan, g gatewayModel) {
	if g.URL.V == "" || g.APIKey.Unknown {
		return
	}
	ctx, cancel := context.WithTimeout(o.ctx, previewPatience)
	defer cancel()
	var err error
	if goal.Gateway, err = o.gateway(g); err == nil {
		err = goal.Unlisted(ctx, plan)
	}
	if err != nil {
		o.Warn(err.Error())
	}
}

// ownershipWarnings names each row that an update will delete, leave behind, take over or no longer protect.
func ownershipWarnings(goal swap.Goal, plan swap.Plan, state model) (warnings []string) {
	for _, removed := range plan.Removed {
		if label := goal.Label(removed.Name); goal.Keep {
			warnings = append(warnings, label+" leaves this resource and will be left behind in mcpd, because it is under adopt: true")
		} else {
			warnings = append(warnings, label+" will be deleted from mcpd, as the last step")
		}
	}
	for _, step := range plan.Steps {
		if dropped := step.Dropped(); len(dropped) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s will not have the %v of the row that it replaces, since the program does not set them",
				goal.Label(step.Name), dropped))
		}
		if id := plan.Owned[step.Name]; id != goal.Owned[step.Name] {
			warnings = append(warnings, fmt.Sprintf("%s (id %s) was made by a run of this resource that was killed, and will be its own", goal.Label(step.Name), id))
		}
		if step.Before != nil && step.Refusal == nil && step.Before.ID != plan.Owned[step.Name] {
			warnings = append(warnings, fmt.Sprintf("%s (id %s) will be adopted. If a resource of another stack or another kind owns it, "+
				"run pulumi state delete on that one first, or the row may be deleted with it", goal.Label(step.Name), step.Before.ID))
		}
	}
	if state.adopts() && !goal.Adopt {
		warnings = append(warnings, "adopt: true leaves the program, so the rows can now be deleted: by a destroy, by a rename, or with the resource")
	}
	return warnings
}
