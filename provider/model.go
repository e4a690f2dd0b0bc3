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

	ServedModel                  value[string]
	Gateway                      value[gatewayModel]
	Verify, Adopt, SkipAuthCheck value[bool]
	VerifyTimeout                value[string]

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
}

type fields map[mcpd.Field]value[any]

type gatewayModel struct{ URL, APIKey value[string] }

func (r row) modelName() value[string] {
	v := r.Fields[mcpd.FieldModel]
	text, _ := v.V.(string)
	return value[string]{text, v.Set, v.Unknown, v.Secret}
}

func (m model) exists() bool { return m.IDs.Set }

func (m model) clone() model {
	m.Rows, m.Shared = slices.Clone(m.Rows), maps.Clone(m.Shared)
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
	return !m.Adopt.Unknown && !slices.ContainsFunc(m.Rows, func(r row) bool { return r.Name.V == "" })
}

func (m model) hasSecretName() bool {
	return m.IDs.Secret || slices.ContainsFunc(m.Rows, func(r row) bool { return r.Name.Secret })
}

func (m model) withDefaults() model {
	m.Verify, m.Adopt, m.SkipAuthCheck = m.Verify.or(true), m.Adopt.or(false), m.SkipAuthCheck.or(false)
	m.VerifyTimeout = m.VerifyTimeout.or(defaultVerifyTimeout)
	return m
}
