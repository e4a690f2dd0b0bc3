package mcpd

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
)

// Tier is the kind of work that a row is for.
type Tier string

// The tiers.
const (
	Fast  Tier = "fast"
	Heavy Tier = "heavy"
)

// ParseTier reads a tier as a person typed it.
func ParseTier(typed string) (Tier, error) {
	if tier := Tier(strings.ToLower(strings.TrimSpace(typed))); tier == Fast || tier == Heavy {
		return tier, nil
	}
	return "", fmt.Errorf("expected fast or heavy, got %q", typed)
}

// Row is one Llm row. A field that mcpd left out or sent as null has its zero value.
type Row struct {
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Tier        Tier            `json:"tier"`
	Model       string          `json:"model"`
	Type        string          `json:"type"`
	URL         string          `json:"url"`
	APIKeyRef   *KeyRef         `json:"apiKeyRef"`
	Description string          `json:"description"`
	PoolName    string          `json:"poolName"`
	ExtraConfig json.RawMessage `json:"extraConfig"`
	Kind        string          `json:"kind"`
	Status      string          `json:"status"`
}

// KeyRef names one key of an mcpd Secret.
type KeyRef struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

// Virtual reports whether the row is published by someone's own machine.
func (r *Row) Virtual() bool { return r.Kind == "virtual" }

// Active reports whether the row's status is active, which is mcpd's default.
func (r *Row) Active() bool { return r.Status == "" || r.Status == "active" }

// Field is the wire name of a field that a write can set.
type Field string

// The fields.
const (
	FieldTier        Field = "tier"
	FieldModel       Field = "model"
	FieldType        Field = "type"
	FieldURL         Field = "url"
	FieldAPIKeyRef   Field = "apiKeyRef"
	FieldDescription Field = "description"
	FieldPoolName    Field = "poolName"
	FieldExtraConfig Field = "extraConfig"
)

// AllFields lists the fields in the order that messages use.
func AllFields() []Field {
	return []Field{FieldTier, FieldModel, FieldType, FieldURL, FieldAPIKeyRef, FieldDescription, FieldPoolName, FieldExtraConfig}
}

// Fields holds values that marshal to JSON. A nil value clears its field; a missing one leaves it alone.
type Fields map[Field]any

// Fields returns all that the row holds, in a form that can be written back without loss.
func (r *Row) Fields() Fields {
	return Fields{
		FieldTier: r.Tier, FieldModel: r.Model, FieldType: r.Type, FieldURL: r.URL, FieldAPIKeyRef: r.APIKeyRef,
		FieldDescription: r.Description, FieldPoolName: r.PoolName, FieldExtraConfig: r.ExtraConfig,
	}
}

// Differs returns the fields of want that the row does not hold.
func (r *Row) Differs(want Fields) []Field {
	var differs []Field
	held := r.Fields()
	for _, field := range AllFields() {
		if value, ok := want[field]; ok && !field.Same(value, held[field]) {
			differs = append(differs, field)
		}
	}
	return differs
}

// Same reports whether two values of the field mean the same to mcpd.
func (f Field) Same(a, b any) bool { return reflect.DeepEqual(f.Plain(a), f.Plain(b)) }

// Plain gives a value of the field as a string or a map with no null members, or nil if it is empty.
func (f Field) Plain(value any) any {
	var plain any
	if text, err := json.Marshal(value); err != nil || json.Unmarshal(text, &plain) != nil {
		return value // not JSON: it equals nothing that mcpd holds, and a write reports why
	}
	switch v := plain.(type) {
	case string:
		if v == "" {
			return nil
		}
		if f == FieldURL {
			if address, err := httpjson.CleanAddress(v); err == nil {
				return address
			}
		}
	case map[string]any:
		if dropNulls(v); len(v) == 0 {
			return nil
		}
	}
	return plain
}

// dropNulls is there because an mcpd that merges extraConfig can only null a key, not remove it.
func dropNulls(object map[string]any) {
	for key, value := range object {
		if value == nil {
			delete(object, key)
		} else if inner, ok := value.(map[string]any); ok {
			dropNulls(inner)
		}
	}
}
