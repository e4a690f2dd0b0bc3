package provider

import (
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// importedKey marks the state of an import until its first update. That state shows every field of the rows,
// though no program has set them, so none may be cleared for missing from the program.
const importedKey = "__imported"

func ownedIDs(state doc) map[string]string {
	owned := map[string]string{}
	ids, _ := plain(state["ids"]).(map[string]any)
	for name, id := range ids {
		owned[name], _ = id.(string)
	}
	return owned
}

// setIDs stores the ids, as a secret if a row's name is one in any of the docs.
func (k kind) setIDs(state doc, owned map[string]string, sources ...doc) {
	ids := map[string]any{}
	for name, id := range owned {
		ids[name] = id
	}
	state["ids"] = wrap(ids).WithSecret(slices.ContainsFunc(sources, k.secretNames))
}

func (k kind) secretNames(d doc) bool {
	return d["ids"].HasSecrets() || slices.ContainsFunc(k.slots, func(s slot) bool { return d[s.own("name")].Secret() })
}

// id is the resource's id, which is also its import id. An id cannot be secret, so secret names give way to mcpd's ids.
func (k kind) id(state doc) string {
	if k.secretNames(state) {
		return strings.Join(slices.Sorted(maps.Values(ownedIDs(state))), ",")
	}
	var names []string
	for _, s := range k.slots {
		names = append(names, state.text(s.own("name")))
	}
	return strings.Join(names, ",")
}

// record returns base with the rows, one for each slot, as mcpd holds them. A nil row leaves its slot as it is.
// Only the fields that base manages are recorded, each as a secret if it is one in base or in also.
func (k kind) record(base, also doc, rows []*mcpd.Row) doc {
	state := maps.Clone(base)
	for i, s := range k.slots {
		row := rows[i]
		if row == nil {
			continue
		}
		name := s.own("name")
		state[name] = property.New(row.Name).WithSecret(base[name].Secret() || also[name].Secret())
		for _, field := range mcpd.AllFields() {
			if field != mcpd.FieldTier && field != mcpd.FieldModel && !s.manages(base, field) {
				continue
			}
			path, own, held := s.path(field), s.own(string(field)), row.Fields()[field]
			delete(state, own)
			if field == mcpd.FieldTier && row.Tier == s.tier {
				continue
			}
			// A field that the rows share stays in one place while they agree. Else each that strays shows its own.
			agreed := !slices.ContainsFunc(rows, func(r *mcpd.Row) bool { return r == nil || !field.Same(r.Fields()[field], held) }) &&
				!slices.ContainsFunc(k.slots, func(other slot) bool { return !other.manages(base, field) })
			target, value := own, valueOf(field, held)
			if base.has(path) && field.Same(plain(base[path]), held) {
				target, value = path, base[path]
			} else if agreed {
				target = path
			}
			state[target] = value
			if field == mcpd.FieldExtraConfig || !state[target].HasSecrets() &&
				(base[path].HasSecrets() || base[own].HasSecrets() || also[path].HasSecrets()) {
				state[target] = state[target].WithSecret(true)
			}
		}
	}
	return state
}

// managing returns the state with each field that a failed update left written marked as managed, so that going
// back to the earlier program clears it. A field whose write was undone is still not ours.
func (k kind) managing(state, inputs doc, written []mcpd.Fields) doc {
	state = maps.Clone(state)
	for i, s := range k.slots {
		for field := range written[i] {
			if v, set := inputs[s.path(field)]; set && !s.manages(state, field) {
				state[s.own(string(field))] = v
			}
		}
	}
	return state
}

// valueOf gives a live field as a property. An empty one is still a value, so that the field stays managed.
func valueOf(field mcpd.Field, held any) property.Value {
	switch value := field.Plain(held); {
	case value != nil:
		return wrap(value)
	case field == mcpd.FieldExtraConfig:
		return property.New(property.Map{})
	case field == mcpd.FieldAPIKeyRef:
		return wrap(map[string]any{"name": "", "key": ""})
	}
	return property.New("")
}
