package provider

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// nextState returns the state after an update, or the empty model if the old state is still true. It is pure.
func nextState(inputs, old model, result swap.Result, mcpdURL value[string]) model {
	if !result.Changed || !old.exists() && len(result.Owned) == 0 && !slices.ContainsFunc(result.Written, anyField) {
		return model{}
	}
	// servedModel and the settings are the program's after a success. After a failure they stay as they were, so
	// that the next diff still shows the change. The rows are always as mcpd holds them.
	next := inputs.clone()
	if !result.Done && old.exists() {
		next = old.clone()
	}
	owned := maps.Clone(result.Owned)
	for i, live := range result.Rows {
		switch input := inputs.Rows[i]; {
		case live == nil:
			next.Rows[i] = afterFailure(input, old, input.Name.V, nil)
			next.Rows[i].Name = input.Name
			maps.Copy(next.Rows[i].Fields, fields{mcpd.FieldTier: input.Fields[mcpd.FieldTier], mcpd.FieldModel: known[any]("")})
		case result.Done:
			next.Rows[i] = record(input, live)
		default:
			next.Rows[i] = record(afterFailure(input, old, live.Name, result.Written[i]), live, input, old.Rows[i])
		}
		switch {
		case result.Can != nil:
			next.Rows[i].Can = canValue(result.Can[i])
		case !result.Done || inputs.verifies(): // without verify, what was proved of an earlier model may no longer be true
			next.Rows[i].Can = old.Rows[i].Can
		}
		if live != nil && next.adopts() { // without adopt, a later run could delete a row whose adoption failed
			owned[live.Name] = live.ID
		}
	}
	next.IDs = value[map[string]string]{V: owned, Set: true, Secret: inputs.hasSecretName()}
	if !result.Done || len(owned) > len(next.Rows) { // it may hold earlier names
		next.IDs.Secret = next.IDs.Secret || old.hasSecretName()
	}
	next.Verified, next.McpdURL = known(result.Done && inputs.verifies()), mcpdURL
	next.Imported = false
	return next
}

func anyField(written mcpd.Fields) bool { return len(written) > 0 }

// afterFailure returns the row with the fields that are ours after a failure: those that were before, and those
// whose write has stayed.
func afterFailure(input row, old model, name string, written mcpd.Fields) row {
	r := row{Name: old.rowNamed(name).Name, Fields: fields{}}
	if !old.Imported {
		maps.Copy(r.Fields, old.rowNamed(name).Fields)
	}
	for field := range written {
		if v := input.Fields[field]; v.Set {
			r.Fields[field] = v
		}
	}
	return r
}

// record returns the row with each field that is ours as mcpd holds it. A value is secret if the row's was, or that
// of any of the others.
func record(ours row, live *mcpd.Row, others ...row) row {
	others = append(others, ours)
	r, liveFields := row{Name: known(live.Name), Fields: fields{}, Can: ours.Can}, live.Fields()
	r.Name.Secret = slices.ContainsFunc(others, func(other row) bool { return other.Name.Secret })
	for _, f := range swap.Fields {
		v := ours.Fields[f.Name]
		if !v.Set && !f.Always {
			continue
		}
		if held := liveFields[f.Name]; !v.Set || !clean.Same(f.Name, v.V, held) { // else it stays as the program gave it
			v = known(stateValue(f, held))
		}
		v.Secret = f.Secret || slices.ContainsFunc(others, func(other row) bool { return other.Fields[f.Name].Secret })
		r.Fields[f.Name] = v
	}
	return r
}

// stateValue gives a live field for the state. An empty one is still a value, so that the field stays ours.
func stateValue(f swap.Field, held any) any {
	if plain := clean.Plain(f.Name, held); plain != nil {
		return plain
	} else if f.Empty != nil {
		return f.Empty
	}
	return ""
}

// resourceID is also the import id. An id cannot be secret, so secret names give way to mcpd's ids.
func resourceID(state model) string {
	if state.hasSecretName() {
		return strings.Join(slices.Sorted(maps.Values(state.IDs.V)), ",")
	}
	var names []string
	for _, r := range state.Rows {
		names = append(names, r.Name.V)
	}
	return strings.Join(names, ",")
}
