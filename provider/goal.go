package provider

import (
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// newGoal says what the inputs ask for, given the state. It is pure.
func newGoal(l layout, inputs, state model, ignore ignored) swap.Goal {
	goal := swap.Goal{
		Owned: state.IDs.V, OwnedAt: state.McpdURL.V, OwnedAtSecret: state.McpdURL.Secret, SecretNames: secretNames(inputs, state),
		Adopt: inputs.adopts(), Keep: inputs.adopts() || state.adopts(), SkipAuthCheck: inputs.Settings.flag("skipAuthCheck"), Verify: inputs.verifies(),
	}
	goal.VerifyTimeout, _ = time.ParseDuration(get[string](inputs.Settings, "verifyTimeout").V) // check has parsed it
	for i, at := range l.places {
		r, stored := inputs.Rows[i], state.rowNamed(inputs.Rows[i].Name.V)
		want := swap.Want{Name: r.Name.V, Fields: mcpd.Fields{}, SetModel: at.setModel, Place: string(at.tier), Needs: inputs.needs(at), Could: state.Rows[i].can()}
		needed := state.needs(at)
		// A check that was turned off shows nothing of the old model, though can.context is then 0.
		maps.DeleteFunc(want.Could, func(name string, _ int) bool { return needed.Off(name) })
		goal.Recheck = goal.Recheck || !state.Verified.V || !maps.Equal(want.Needs, needed)
		if served := inputs.servedModel(); at.tier == mcpd.Heavy && !served.Secret {
			byDefault, _ := expand(at.template, served.V)
			want.Served, want.Guessed = served.V, byDefault == r.modelName().V
		}
		if !stored.Name.Set {
			want.Replaces = state.Rows[i].Name.V
		}
		for _, f := range swap.Fields {
			switch v := r.Fields[f.Name]; {
			case v.Unknown:
				want.Unknown = append(want.Unknown, f.Name)
			case v.Set:
				want.Fields[f.Name] = v.V
			case stored.Fields[f.Name].Set && !state.Imported && f.Empty != nil:
				want.Fields[f.Name] = nil // it was ours, and has left the program
			}
			if ignore.covers(at.path(f)) {
				want.Ignored = append(want.Ignored, f.Name)
			}
			if f.Secret || r.Fields[f.Name].Secret || stored.Fields[f.Name].Secret || state.Rows[i].Fields[f.Name].Secret {
				want.Secret = append(want.Secret, f.Name)
			}
		}
		goal.Rows = append(goal.Rows, want)
	}
	return goal
}

// secretNames returns the row names that are marked secret, or that only secret ids hold.
func secretNames(inputs, state model) (names []string) {
	for _, r := range slices.Concat(inputs.Rows, state.Rows) {
		if r.Name.Secret {
			names = append(names, r.Name.V)
		}
	}
	for name := range state.IDs.V {
		if state.IDs.Secret && !state.rowNamed(name).Name.Set {
			names = append(names, name)
		}
	}
	return names
}

// ignored holds the paths of a resource's ignoreChanges option.
type ignored []string

func (ig ignored) covers(path string) bool {
	var segments []property.PathSegment
	for key := range strings.SplitSeq(path, ".") {
		segments = append(segments, property.NewSegment(key))
	}
	return slices.ContainsFunc(ig, func(text string) bool {
		var glob property.Glob
		return glob.UnmarshalText([]byte(text)) == nil && glob.Matches(property.PathFromSegments(segments...))
	})
}

// goal is newGoal for the resource of this operation.
func (o *operation) goal(l layout, inputs, state model, ignore ignored) swap.Goal {
	goal := newGoal(l, inputs, state, ignore)
	goal.By = o.claimant(inputs)
	goal.Folder, _ = os.Getwd() // without one, the URN alone names the resource
	return goal
}
