package provider

import (
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// goal says what the inputs ask for, given the state. A field that is still unknown is left out.
func (o *operation) goal(inputs, state doc, ignore ignored) swap.Goal {
	goal := swap.Goal{
		Owned: ownedIDs(state), Adopt: inputs.flag("adopt"), SkipAuthCheck: inputs.flag("skipAuthCheck"), Verify: inputs.flag("verify"),
	}
	goal.Spared = o.spared(state)
	goal.VerifyTimeout, _ = time.ParseDuration(inputs.text("verifyTimeout")) // check has parsed it
	if v := inputs["gateway"]; v.IsMap() {
		goal.Gateway = o.gateway(flatten(v.AsMap()))
	}
	for _, s := range o.kind.slots {
		want := swap.Want{Name: inputs.text(s.own("name")), Fields: mcpd.Fields{}, ModelFix: s.modelFix}
		if s.tier != "" {
			want.Fields[mcpd.FieldTier] = s.tier
		}
		earlier, wasOwned := o.kind.slotNamed(state, want.Name)
		if name := state.text(s.own("name")); !wasOwned {
			want.Replaces = name
		}
		for _, field := range mcpd.AllFields() {
			path := s.path(field)
			switch v, set := inputs[path]; {
			case set && !v.HasComputed():
				want.Fields[field] = plain(v)
			case !set && wasOwned && !state.flag(importedKey) && earlier.manages(state, field) && field != mcpd.FieldType && field != mcpd.FieldTier:
				want.Fields[field] = nil // it left the program. A type or a tier cannot be cleared
			}
			if ignore.covers(path) {
				want.Ignored = append(want.Ignored, field)
			}
			if inputs[path].HasSecrets() || state[path].HasSecrets() {
				want.Secret = append(want.Secret, field)
			}
		}
		goal.Rows = append(goal.Rows, want)
	}
	return goal
}

func (o *operation) gateway(d doc) *gateway.Gateway {
	return &gateway.Gateway{URL: d.text("url"), Key: d.text("apiKey"), Timeout: o.timeout}
}

// spared returns the owned rows that must not be deleted: all that were adopted, and any that a resource of this
// program adopts. Pulumi deletes an old resource after its successor is made, which would take the rows with it.
func (o *operation) spared(state doc) map[string]bool {
	spared := map[string]bool{}
	for name := range ownedIDs(state) {
		spared[name] = state.flag("adopt") || o.claims.adopts(name)
	}
	return spared
}

// plannable reports whether enough is known, in a preview, to say which rows the inputs mean.
func (k kind) plannable(inputs doc) bool {
	return !inputs["adopt"].IsComputed() && !slices.ContainsFunc(k.slots, func(s slot) bool { return inputs.text(s.own("name")) == "" })
}

func (k kind) slotNamed(d doc, name string) (slot, bool) {
	for _, s := range k.slots {
		if name != "" && d.text(s.own("name")) == name {
			return s, true
		}
	}
	return slot{}, false
}

// manages reports whether the doc has a value for the field of this row.
func (s slot) manages(d doc, field mcpd.Field) bool {
	return d.has(s.path(field)) || d.has(s.own(string(field)))
}

// ignored holds the paths of a resource's ignoreChanges option.
type ignored []string

// covers reports whether a path is ignored. To ignore a shared field, such as url, is to ignore each row's own too.
func (ig ignored) covers(path string) bool {
	key, member, nested := strings.Cut(path, ".")
	if shared(mcpd.Field(member)) && ig.covers(member) {
		return true
	}
	target := property.PathFromSegments(property.NewSegment(key))
	if nested {
		target = property.PathFromSegments(property.NewSegment(key), property.NewSegment(member))
	}
	return slices.ContainsFunc(ig, func(text string) bool {
		var glob property.Glob
		return glob.UnmarshalText([]byte(text)) == nil && glob.Matches(target)
	})
}
