package swap

import "github.com/mcpctl/pulumi-mcpctl/mcpd"

// Field is all that is particular to one field of a row.
type Field struct {
	// Name is the field's name on the wire, and the property's in the schema.
	Name mcpd.Field
	// Always marks a field that every resource manages. These go in one request, so that no reader sees one without the other.
	Always bool
	// Shared marks a field that the program gives once for all of a resource's rows.
	Shared bool
	// NeedsTrial marks a field whose change can stop the row from answering.
	NeedsTrial bool
	// Secret marks a field that is always a secret.
	Secret bool
	// Empty is how the state shows the field with no value. It is nil for a field that cannot be cleared.
	Empty any
}

// Fields lists the fields that a program can set, in the order that messages use.
var Fields = []Field{
	{Name: mcpd.FieldTier, Always: true},
	{Name: mcpd.FieldModel, Always: true, NeedsTrial: true},
	{Name: mcpd.FieldType, Shared: true, NeedsTrial: true},
	{Name: mcpd.FieldURL, Shared: true, NeedsTrial: true, Empty: ""},
	{Name: mcpd.FieldAPIKeyRef, Shared: true, NeedsTrial: true, Empty: map[string]any{"name": "", "key": ""}},
	{Name: mcpd.FieldDescription, Empty: ""},
	{Name: mcpd.FieldPoolName, Empty: ""},
	{Name: mcpd.FieldExtraConfig, NeedsTrial: true, Secret: true, Empty: map[string]any{}},
}

// provedPart returns the fields that a trial proves.
func provedPart(fields mcpd.Fields) mcpd.Fields {
	part := mcpd.Fields{}
	for _, f := range Fields {
		if value, ok := fields[f.Name]; ok && f.NeedsTrial {
			part[f.Name] = value
		}
	}
	return part
}
