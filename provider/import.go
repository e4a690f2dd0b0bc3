package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// importRows reads the rows that an import id names. It returns the empty state if one does not exist.
func (o *operation) importRows(l layout, id string) (inputs, state model, _ error) {
	names := strings.SplitN(id, ",", len(l.places))
	if len(names) != len(l.places) {
		return model{}, model{}, guard.As(guard.BadArgument,
			fmt.Errorf("expected %d row names joined by a comma, such as vllm-current,vllm-think", len(l.places)))
	}
	named := make([]*mcpd.Row, len(names))
	err := o.registry.View(o.ctx, func(live swap.Live) {
		for i, name := range names {
			named[i] = byNameOrID(live, strings.TrimSpace(name))
		}
	})
	if err != nil {
		return model{}, model{}, err
	}
	if i := slices.Index(named, nil); i >= 0 {
		o.Warn(strings.TrimSpace(names[i]) + ": mcpd has no such row that this token may view")
		return model{}, model{}, nil
	}
	var rows []*mcpd.Row
	for _, at := range l.places {
		i := slices.IndexFunc(named, func(row *mcpd.Row) bool { return at.tier == "" || row.Tier == at.tier })
		if i < 0 {
			return model{}, model{}, fmt.Errorf("expected one fast and one heavy row, but neither is %s. "+
				"To take them over and set the tier, declare the resource with adopt: true", at.tier)
		} else if named[i].Virtual() {
			return model{}, model{}, fmt.Errorf("%s is a virtual row, which someone's own machine publishes", named[i].Name)
		}
		rows = append(rows, named[i])
	}
	inputs, state = imported(l, rows, o.url)
	return inputs, state, nil
}

func byNameOrID(live swap.Live, name string) *mcpd.Row {
	if row, ok := live.Rows[name]; ok {
		return row
	}
	for _, row := range live.Rows {
		if row.ID == name {
			return row
		}
	}
	return nil
}

// imported shows every field that the rows hold. It is pure.
func imported(l layout, rows []*mcpd.Row, mcpdURL value[string]) (inputs, state model) {
	state, ids := model{Settings: settings{}}, map[string]string{}
	l.setDefaults(state.Settings)
	for _, live := range rows {
		held := row{Fields: fields{}}
		for field, v := range live.Fields() {
			if plain := clean.Plain(field, v); plain != nil {
				held.Fields[field] = known(plain)
			}
		}
		state.Rows, ids[live.Name] = append(state.Rows, record(held, live)), live.ID
	}
	inputs, shared := state.clone(), state.sharedByRows()
	for _, r := range inputs.Rows {
		for _, f := range swap.Fields {
			if f.Shared && !shared[f.Name].Set {
				delete(r.Fields, f.Name) // a program cannot give the rows different backends
			}
		}
	}
	state.IDs, state.McpdURL, state.Verified, state.Imported = known(ids), mcpdURL, known(false), true
	return inputs, state
}
