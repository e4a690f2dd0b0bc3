package provider

import (
	"reflect"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// The state's keys that are not in the schema.
const (
	importedKey = "__imported"
	mcpdURLKey  = "__mcpdUrl"
)

// layout says where a resource type's properties put each row. It is the edge: properties are decoded here once,
// and encoded once.
type layout struct {
	args     reflect.Type
	settings []setting
	places   []place
}

func newLayout[Args any](places ...place) layout {
	args := reflect.TypeFor[Args]()
	return layout{args, declaredSettings(args, "", ""), places}
}

// place is where one row stands in a resource.
type place struct {
	// tier is the row's tier, and also the property that holds the row. It is "" when the resource is the row itself.
	tier           mcpd.Tier
	name, template string // the defaults of the name and the model
	// setModel tells the user how to change the row's model.
	setModel string
}

// own is the path of a property of this row alone.
func (at place) own(member string) string {
	if at.tier == "" {
		return member
	}
	return string(at.tier) + "." + member
}

// path is where the program sets a field.
func (at place) path(f swap.Field) string {
	if f.Shared {
		return string(f.Name)
	}
	return at.own(string(f.Name))
}

func (l layout) decode(props property.Map) model {
	m := model{
		Shared:   fields{},
		Settings: l.decodeSettings(props),
		McpdURL:  decode[string](props.Get(mcpdURLKey)),
		Verified: decode[bool](props.Get("verified")),
		Imported: decode[bool](props.Get(importedKey)).V,
	}
	if ids := props.Get("ids"); !ids.IsNull() {
		m.IDs = value[map[string]string]{V: map[string]string{}, Set: true, Secret: ids.HasSecrets()}
		for name, id := range members(ids).All {
			m.IDs.V[name] = text(id)
		}
	}
	for _, f := range swap.Fields {
		if v := decode[any](props.Get(string(f.Name))); f.Shared && v.Set {
			m.Shared[f.Name] = v
		}
	}
	for _, at := range l.places {
		m.Rows = append(m.Rows, at.decodeRow(props, m.Shared))
	}
	return m
}

func (at place) decodeRow(props property.Map, shared fields) row {
	r := row{Fields: fields{}}
	if at.tier != "" {
		v := props.Get(string(at.tier))
		props, r.Unknown, r.Fields[mcpd.FieldTier] = members(v), v.IsComputed(), known[any](string(at.tier))
	}
	r.Name, r.Can = decode[string](props.Get("name")), decode[map[string]any](props.Get("can"))
	for _, f := range swap.Fields {
		if own := decode[any](props.Get(string(f.Name))); own.Set {
			r.Fields[f.Name] = own
		} else if shared[f.Name].Set {
			r.Fields[f.Name] = shared[f.Name]
		}
	}
	return r
}

func (l layout) encode(m model) property.Map {
	props := map[string]property.Value{}
	m.McpdURL.put(props, mcpdURLKey)
	m.Verified.put(props, "verified")
	value[bool]{V: true, Set: m.Imported}.put(props, importedKey)

	ids := map[string]any{}
	for name, id := range m.IDs.V {
		ids[name] = id
	}
	value[any]{ids, m.IDs.Set, m.IDs.Unknown, m.IDs.Secret}.put(props, "ids")

	shared := m.sharedByRows()
	for field, v := range shared {
		v.put(props, string(field))
	}
	for i, at := range l.places {
		at.encodeRow(props, m.Rows[i], shared)
	}
	return l.encodeSettings(property.NewMap(props), m.Settings)
}

// sharedByRows returns the shared fields that can stand once for all rows: those that are ours in every row.
// While the rows disagree, the resource's own value stands, and a row that differs shows its own beside it.
func (m model) sharedByRows() fields {
	shared := fields{}
	for _, f := range swap.Fields {
		first := m.Rows[0].Fields[f.Name]
		switch {
		case !f.Shared || slices.ContainsFunc(m.Rows, func(r row) bool { return !r.Fields[f.Name].Set }):
		case !slices.ContainsFunc(m.Rows, func(r row) bool { return !reflect.DeepEqual(r.Fields[f.Name], first) }):
			shared[f.Name] = first
		case m.Shared[f.Name].Set:
			shared[f.Name] = m.Shared[f.Name]
		}
	}
	return shared
}

func (at place) encodeRow(props map[string]property.Value, r row, shared fields) {
	own := props
	if at.tier != "" {
		own = map[string]property.Value{}
	}
	r.Name.put(own, "name")
	r.Can.put(own, "can")
	for field, v := range r.Fields {
		if placesTier := field == mcpd.FieldTier && at.tier != "" && v.V == string(at.tier); !placesTier && !reflect.DeepEqual(v, shared[field]) {
			v.put(own, string(field))
		}
	}
	if at.tier != "" {
		value[property.Map]{V: property.NewMap(own), Set: true, Unknown: r.Unknown}.put(props, string(at.tier))
	}
}
