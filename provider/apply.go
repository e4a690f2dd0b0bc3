package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// A preview reads mcpd only to warn, so it does not wait long for one that the same stack has yet to deploy.
const previewPatience = 2 * time.Second

func (o *operation) create(req p.CreateRequest) (p.CreateResponse, error) {
	state, err := o.apply(flatten(req.Properties), doc{}, nil, req.DryRun)
	resp := p.CreateResponse{Properties: state.nest(), PartialState: o.partial(state, err)}
	if state != nil && !req.DryRun {
		resp.ID = o.kind.id(state)
	}
	return resp, err
}

func (o *operation) update(req p.UpdateRequest) (p.UpdateResponse, error) {
	state, err := o.apply(flatten(req.Inputs), flatten(req.State), req.IgnoreChanges, req.DryRun)
	return p.UpdateResponse{Properties: state.nest(), PartialState: o.partial(state, err)}, err
}

// partial has the engine store the state that comes with an error.
func (o *operation) partial(state doc, err error) *p.InitializationFailed {
	if err == nil || state == nil {
		return nil
	}
	return &p.InitializationFailed{Reasons: []string{redact.Text(o.ctx, err.Error())}}
}

// apply is both create and update. Beside an error it returns a state only if the old one is no longer true.
func (o *operation) apply(inputs, old doc, ignore ignored, preview bool) (doc, error) {
	goal := o.goal(inputs, old, ignore)
	if preview {
		return o.preview(inputs, old, goal), nil
	}
	result, err := o.registry.Apply(o.ctx, goal, o)
	var state doc
	switch {
	case result.Done:
		state = o.kind.record(inputs, nil, result.Rows)
		o.warnOfOtherPicks(result)
	case len(old) > 0 && (result.Mixed() || result.Broken):
		state = o.kind.record(o.kind.managing(old, inputs, result.Written), inputs, result.Rows)
	case len(old) == 0 && result.Mixed() && (len(result.Owned) > 0 || goal.Adopt):
		state = o.kind.record(inputs, nil, result.Rows)
	default:
		return nil, err
	}
	for i, s := range o.kind.slots {
		if row := result.Rows[i]; row == nil {
			state[s.own("name")], state[s.own("model")] = inputs[s.own("name")], property.New("")
		} else if state.flag("adopt") { // without it, a later run could delete a row whose adoption failed
			result.Owned[row.Name] = row.ID
		}
	}
	state["verified"] = property.New(result.Done && goal.Verify)
	if err == nil {
		o.kind.setIDs(state, result.Owned, inputs)
	} else {
		o.kind.setIDs(state, result.Owned, inputs, old)
	}
	return state, err
}

// preview writes nothing and runs no inference.
func (o *operation) preview(inputs, old doc, goal swap.Goal) doc {
	state := maps.Clone(inputs)
	state["ids"], state["verified"] = property.New(property.Computed), property.New(property.Computed)
	if !goal.Verify && !inputs["verify"].IsComputed() {
		state["verified"] = property.New(false)
	}
	if !o.kind.plannable(inputs) {
		return state
	}
	for _, row := range goal.Leavers() {
		if row.Stays {
			o.Warn(fmt.Sprintf("%s leaves this resource and will be left behind in mcpd, because it is under adopt: true", row.Name))
		} else {
			o.Warn(fmt.Sprintf("%s will be deleted from mcpd, as the last step", row.Name))
		}
	}
	ctx, cancel := context.WithTimeout(o.ctx, previewPatience)
	defer cancel()
	plan, err := o.registry.Plan(ctx, goal)
	if err != nil {
		if len(old) == 0 { // for an update, diff has said so
			o.Warn(fmt.Sprintf("%v\nThis preview could not check that the row names are free", err))
		}
		return state
	}
	// Only a warning: an earlier step of the same run may free the name.
	if err := plan.Conflicts(); err != nil {
		o.Warn(err.Error())
	}
	for _, step := range plan {
		if step.Before != nil && step.Before.ID != goal.Owned[step.Name] {
			o.Warn(fmt.Sprintf("%s (id %s) will be adopted. If another Pulumi resource owns it, run pulumi state delete on that one "+
				"first, or the row may be deleted with it", step.Name, step.Before.ID))
		}
	}
	if !slices.ContainsFunc(plan, func(s swap.Step) bool { return s.Before == nil }) {
		ids := map[string]string{}
		for _, step := range plan {
			ids[step.Name] = step.Before.ID
		}
		o.kind.setIDs(state, ids, inputs)
	}
	return state
}

func (o *operation) warnOfOtherPicks(result swap.Result) {
	for _, row := range result.Rows {
		switch pick := o.registry.Pick(row.Tier, o.prefer[row.Tier]); {
		case !pick.Found:
			o.Warn(fmt.Sprintf("services will not resolve to %s: %s", row.Name, pick.Reason))
		case pick.ID != row.ID:
			o.Warn(fmt.Sprintf("services resolve the %s tier to %s (%s), not to %s. If that is not what you want, "+
				"put %[4]s first in their preference list and the provider's", row.Tier, pick.Name, pick.Reason, row.Name))
		}
	}
}

func (o *operation) delete(req p.DeleteRequest) (struct{}, error) {
	state := flatten(req.Properties)
	_, err := o.registry.Release(o.ctx, swap.Goal{Owned: ownedIDs(state), Spared: o.spared(state)}, o)
	return struct{}{}, withStoredTokenHint(err)
}
