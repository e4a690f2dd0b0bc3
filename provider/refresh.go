package provider

import (
	"fmt"
	"reflect"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// refreshRows never drops the resource: a row that is hidden from the token can look just like a deleted one, and
// its id is the only proof that it is ours. An update makes a deleted row again.
func (o *operation) refreshRows(l layout, inputs, old model) (model, model, error) {
	goal := newGoal(l, old, old, nil)
	plan, err := o.registry.Plan(o.ctx, goal)
	if err != nil {
		return model{}, model{}, withStoredTokenHint(err)
	}
	rows := make([]*mcpd.Row, len(plan.Steps))
	for i, step := range plan.Steps {
		switch id, label := goal.Owned[step.Name], goal.Label(step.Name); {
		case id == "":
		case step.Before == nil:
			o.Warn(fmt.Sprintf("%s is gone from mcpd, or hidden from this token. Its id, %s, is kept, and an update makes it again", label, id))
		case step.Before.ID != id:
			o.Warn(fmt.Sprintf("%s was made again by someone else (id %s). This resource keeps its own id, %s, "+
				"and will neither write nor delete that row unless adopt is true", label, step.Before.ID, id))
		default:
			rows[i] = step.Before
		}
	}
	inputs, state := refreshed(inputs, old, rows, o.url)
	return inputs, state, nil
}

// refreshed returns the inputs and the state with the live rows in them. A nil row stays as it was. It is pure.
func refreshed(inputs, old model, rows []*mcpd.Row, mcpdURL value[string]) (model, model) {
	inputs, state := inputs.clone(), old.clone()
	for i, live := range rows {
		if live == nil {
			state.Verified = known(false)
		} else {
			state.Rows[i], state.McpdURL = record(old.Rows[i], live, inputs.Rows[i]), mcpdURL
		}
	}
	shared := state.sharedByRows()
	for i, r := range state.Rows {
		for _, f := range swap.Fields {
			now := r.Fields[f.Name]
			if reflect.DeepEqual(now.V, old.Rows[i].Fields[f.Name].V) {
				continue
			}
			state.Verified = known(false)
			// Inputs can show only what a program could say.
			if f.Shared {
				now = shared[f.Name]
			}
			if now.Set && inputs.Rows[i].Fields[f.Name].Set && (f.Name != mcpd.FieldTier || len(rows) == 1) {
				inputs.Rows[i].Fields[f.Name] = now
			}
		}
	}
	return inputs, state
}
