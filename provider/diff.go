package provider

import (
	"fmt"
	"strconv"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

type changes map[string]p.PropertyDiff

func (c changes) add(path string, kind p.DiffKind) {
	if _, ok := c[path]; !ok {
		c[path] = p.PropertyDiff{Kind: kind}
	}
}

// diff compares the inputs with the state and with the live rows, so that a plain up mends drift.
// It never asks for a replacement.
func (o *operation) diff(req p.DiffRequest) (p.DiffResponse, error) {
	inputs, state, ignore := flatten(req.Inputs), flatten(req.State), ignored(req.IgnoreChanges)
	found := diffState(inputs, state, ignore)
	if o.kind.plannable(inputs) {
		goal := o.goal(inputs, state, ignore)
		for _, row := range goal.Leavers() {
			if o.kind.secretNames(state) {
				found.add("ids", p.Update)
			} else {
				found.add("ids["+strconv.Quote(row.Name)+"]", p.Delete)
			}
		}
		plan, err := o.registry.Plan(o.ctx, goal)
		if err != nil && o.ctx.Err() == nil {
			// Not an error, or the stack that deploys mcpd could never bring it back.
			o.Warn(fmt.Sprintf("%v\nThis diff goes by Pulumi's state alone, so it misses any change made in mcpd", err))
		} else if err != nil {
			return p.DiffResponse{}, err
		}
		for i, step := range plan {
			o.diffRow(found, o.kind.slots[i], step, state, goal.Owned[step.Name])
		}
	}
	if len(found) == 0 && (inputs.flag("verify") && !state.flag("verified") || state.flag(importedKey)) {
		found.add("verified", p.Update)
	}
	return p.DiffResponse{HasChanges: len(found) > 0, DetailedDiff: found}, nil
}

func diffState(inputs, state doc, ignore ignored) changes {
	found := changes{}
	for path, v := range inputs {
		old, had := state[path]
		switch {
		case ignore.covers(path):
		case v.HasComputed():
			found.add(path, p.Update)
		case !had:
			found.add(path, p.Add)
		case !same(v, old), v.HasSecrets() && !old.HasSecrets(): // it must be stored anew
			found.add(path, p.Update)
		}
	}
	for path := range state {
		parent, _, _ := strings.Cut(path, ".")
		output := path == "ids" || path == "verified" || state.flag(importedKey)
		if !output && !inputs.has(path) && !inputs.has(parent) && !ignore.covers(path) {
			found.add(path, p.Delete)
		}
	}
	return found
}

// diffRow adds what the live row needs. The engine shows a change against the state, so drift gets a warning too.
func (o *operation) diffRow(found changes, s slot, step swap.Step, state doc, ownedID string) {
	if step.Before == nil || step.Before.ID != ownedID {
		found.add(s.own("name"), p.Update)
		if ownedID != "" && step.Before == nil && step.Conflict == nil {
			o.Warn(fmt.Sprintf("%s (id %s) is gone from mcpd, or hidden from this token. An update makes it again", step.Name, ownedID))
		}
		return
	}
	var drifted []string
	for _, field := range step.Differs {
		path := s.path(field)
		recorded := plain(state[path])
		if own := s.own(string(field)); state.has(own) {
			recorded = plain(state[own])
		} else if field == mcpd.FieldTier {
			recorded = s.tier
		}
		found.add(path, p.Update)
		if !field.Same(recorded, step.Before.Fields()[field]) && (field == mcpd.FieldTier || s.manages(state, field)) {
			drifted = append(drifted, swap.Show(step.Before, field))
		}
	}
	if len(drifted) > 0 {
		o.Warn(fmt.Sprintf("%s has changed in mcpd, and now has %s. An update mends it", step.Name, strings.Join(drifted, ", ")))
	}
}
