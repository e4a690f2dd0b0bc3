package provider

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/users"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// A preview reads mcpd and the gateway only to warn, so it does not wait long for one that the same stack has yet to deploy.
const previewPatience = 2 * time.Second

// previewRows writes nothing and runs no inference. It only warns, since an earlier step of the same run may free a
// name or deploy a model.
func (o *operation) previewRows(l layout, inputs, state model, ignore ignored) model {
	next := inputs.clone()
	next.IDs = value[map[string]string]{Set: true, Unknown: true}
	next.Verified = value[bool]{Set: true, Unknown: inputs.verifies() || inputs.Settings["verify"].Unknown}
	for i, at := range l.places {
		switch can := &next.Rows[i].Can; {
		case !next.Verified.Unknown:
		case at.tier == "":
			can.Unknown = true
		case state.Rows[i].Can.Set: // one unknown member would hide the name and the model in fast and heavy from programs
			*can = state.Rows[i].Can
		default:
			*can = canValue(nil)
		}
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
	for _, warning := range slices.Concat(o.userWarnings(ctx, goal, plan), ownershipWarnings(goal, plan, state)) {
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

// userWarnings names each row that leaves the resource, and whoever will not follow the swap.
func (o *operation) userWarnings(ctx context.Context, goal swap.Goal, plan swap.Plan) (warnings []string) {
	for _, removed := range plan.Removed {
		fate := " will be deleted from mcpd, as the last step"
		if goal.Keep {
			fate = " leaves this resource and will be left behind in mcpd, because it is under adopt: true"
		} else if projects := o.registry.ProjectsOn(ctx, removed.Name); len(projects) > 0 {
			fate = " will not be deleted while it is the llmProvider of " + users.Quote("project", projects) +
				". The update will do the rest, and then fail"
		}
		warnings = append(warnings, goal.Label(removed.Name)+fate)
	}
	for _, step := range plan.Steps {
		if warnings = append(warnings, o.registry.LeftBehind(ctx, goal, plan, step)...); step.Rival != nil {
			warnings = append(warnings, step.RivalWarning(step.Rival.Label, step.Rival.Reason))
		}
	}
	return warnings
}

// ownershipWarnings names each row that an update will take over, or no longer protect.
func ownershipWarnings(goal swap.Goal, plan swap.Plan, state model) (warnings []string) {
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
