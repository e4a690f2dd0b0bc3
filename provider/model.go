package provider

import (
	"maps"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// model is a resource's inputs or its state. The state of a resource that does not exist yet is the empty model.
type model struct {
	// Rows has one row for each place of the resource's layout.
	Rows []row
	// Shared holds the shared fields as the resource gives them. Each row has its own copy, which is the one that counts.
	Shared fields

	Settings settings

	// The rest is in a state only.

	// IDs maps the names of the resource's rows to their ids, at the mcpd whose address is McpdURL.
	IDs      value[map[string]string]
	McpdURL  value[string]
	Verified value[bool]
	// Imported is set from an import until the first update. That state shows every field of the rows, though no
	// program has set them, so none of them is ours to clear.
	Imported bool
}

type row struct {
	// Unknown is set when a preview knows nothing of the row.
	Unknown bool
	Name    value[string]
	// Fields holds the fields that are ours: those that the program sets or, in a state, that it had set.
	Fields fields
	// Can is in a state only.
	Can value[map[string]any]
}

type fields map[mcpd.Field]value[any]

type gatewayModel struct{ URL, APIKey value[string] }

func (m model) gateway() gatewayModel {
	return gatewayModel{get[string](m.Settings, "gateway.url"), get[string](m.Settings, "gateway.apiKey")}
}

func (m model) servedModel() value[string] { return get[string](m.Settings, "servedModel") }
func (m model) verifies() bool             { return m.Settings.flag("verify") }
func (m model) adopts() bool               { return m.Settings.flag("adopt") }

func (r row) modelName() value[string] {
	v := r.Fields[mcpd.FieldModel]
	text, _ := v.V.(string)
	return value[string]{text, v.Set, v.Unknown, v.Secret}
}

func (m model) exists() bool { return m.IDs.Set }

func (m model) clone() model {
	m.Rows, m.Shared, m.Settings = slices.Clone(m.Rows), maps.Clone(m.Shared), maps.Clone(m.Settings)
	for i := range m.Rows {
		m.Rows[i].Fields = maps.Clone(m.Rows[i].Fields)
	}
	return m
}

// rowNamed returns the row of this name, whatever its place, or the zero row.
func (m model) rowNamed(name string) row {
	if i := slices.IndexFunc(m.Rows, func(r row) bool { return r.Name.V == name }); i >= 0 && name != "" {
		return m.Rows[i]
	}
	return row{}
}

// plannable reports whether a preview knows enough to say which rows are meant.
func (m model) plannable() bool {
	return !m.Settings["adopt"].Unknown && !slices.ContainsFunc(m.Rows, func(r row) bool { return r.Name.V == "" })
}

func (m model) hasSecretName() bool {
	return m.IDs.Secret || slices.ContainsFunc(m.Rows, func(r row) bool { return r.Name.Secret })
}

func (m model) hasUnknown() bool {
	values := slices.Collect(maps.Values(m.Settings))
	for _, r := range m.Rows {
		values = slices.AppendSeq(values, maps.Values(r.Fields))
	}
	return slices.ContainsFunc(values, func(v value[any]) bool { return v.Unknown })
}
