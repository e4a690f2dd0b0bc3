package provider

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// changes maps a property's path to how it changes. None is ever a replacement.
type changes map[string]p.DiffKind

func (c changes) add(path string, kind p.DiffKind) {
	if _, ok := c[path]; !ok {
		c[path] = kind
	}
}

func (c changes) compare(path string, input, stored value[any]) {
	switch {
	case input.Unknown:
		c.add(path, p.Update)
	case input.Set && !stored.Set:
		c.add(path, p.Add)
	case !input.Set && stored.Set:
		c.add(path, p.Delete)
	case input.Set && !reflect.DeepEqual(input.V, stored.V), input.Secret && !stored.Secret: // a new secret must be stored anew
		c.add(path, p.Update)
	}
}

func (c changes) response() p.DiffResponse {
	resp := p.DiffResponse{HasChanges: len(c) > 0, DetailedDiff: map[string]p.PropertyDiff{}}
	for path, kind := range c {
		resp.DetailedDiff[path] = p.PropertyDiff{Kind: kind}
	}
	return resp
}

// diffRows compares the inputs with the state and with the live rows, so that a plain up repairs drift.
func (o *operation) diffRows(l layout, inputs, state model, ignore ignored) (changes, error) {
	found := diffState(l, inputs, state, ignore)
	if inputs.plannable() {
		goal := o.goal(l, inputs, state, ignore)
		switch plan, err := o.registry.Plan(o.ctx, goal); {
		case err == nil:
			for _, warning := range diffLive(found, l, goal, plan, state) {
				o.Warn(warning)
			}
		case unreachable(err) && o.ctx.Err() == nil:
			// Not an error, or the stack that deploys mcpd could never bring it back.
			o.Warn(fmt.Sprintf("%v\nThis diff goes by Pulumi's state alone, so it misses any change made in mcpd", err))
		default:
			return nil, err
		}
	}
	if len(found) == 0 && (inputs.verifies() && !state.Verified.V || state.Imported) {
		found.add("verified", p.Update)
	}
	return found, nil
}

func unreachable(err error) bool {
	return mcpd.KindOf(err) == mcpd.Unreachable || mcpd.KindOf(err) == mcpd.Unavailable
}

// diffState compares the inputs with the state. It is pure.
func diffState(l layout, inputs, state model, ignore ignored) changes {
	found := changes{}
	compare := func(path string, input, stored value[any]) {
		if !ignore.covers(path) && (input.Set || !state.Imported) {
			found.compare(path, input, stored)
		}
	}
	for _, s := range l.settings {
		// An object that is new, gone or unknown is one change, and so is a row that is unknown.
		tier, _, _ := strings.Cut(s.path, ".")
		i := slices.IndexFunc(l.places, func(at place) bool { return string(at.tier) == tier })
		parent := inputs.Settings[s.parent]
		if (i < 0 || !inputs.Rows[i].Unknown) && (s.parent == "" || parent.Set && !parent.Unknown && state.Settings[s.parent].Set) {
			compare(s.path, inputs.Settings[s.path], state.Settings[s.path])
		}
	}
	for i, at := range l.places {
		input, stored := inputs.Rows[i], state.Rows[i]
		if input.Unknown {
			compare(string(at.tier), value[any]{Set: true, Unknown: true}, value[any]{})
			continue
		}
		compare(at.own("name"), input.Name.untyped(), stored.Name.untyped())
		for _, f := range swap.Fields {
			compare(at.path(f), input.Fields[f.Name], stored.Fields[f.Name])
		}
	}
	for name := range state.IDs.V {
		switch {
		case !inputs.plannable() || inputs.rowNamed(name).Name.Set:
		case state.hasSecretName():
			found.add("ids", p.Update)
		default:
			found.add("ids["+strconv.Quote(name)+"]", p.Delete)
		}
	}
	return found
}

// diffLive adds what the live rows need. The engine shows a change against the state, so drift gets a warning too.
func diffLive(found changes, l layout, goal swap.Goal, plan swap.Plan, state model) (warnings []string) {
	for i, step := range plan.Steps {
		at, label, ownedID := l.places[i], goal.Label(step.Name), goal.Owned[step.Name]
		if step.Before == nil || step.Before.ID != ownedID {
			found.add(at.own("name"), p.Update)
			if ownedID != "" && step.Before == nil {
				warnings = append(warnings, fmt.Sprintf("%s (id %s) is gone from mcpd, or hidden from this token. An update makes it again", label, ownedID))
			}
			continue
		}
		var drifted []string
		for _, f := range step.Changes() {
			found.add(at.path(f), p.Update)
			if stored, held := state.rowNamed(step.Name).Fields[f.Name], step.Before.Fields()[f.Name]; stored.Set && !clean.Same(f.Name, stored.V, held) {
				drifted = append(drifted, step.Show(f.Name, held))
			}
		}
		if len(drifted) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s has changed in mcpd, and now has %s. An update repairs it", label, strings.Join(drifted, ", ")))
		}
	}
	for _, trial := range plan.OldTrials {
		found.add("verified", p.Update)
		warnings = append(warnings, trial.Name+" is a trial row that another run left behind. An update deletes it")
	}
	return warnings
}
