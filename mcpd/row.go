package mcpd

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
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
// A write can set each field that has a write tag, which holds the JSON that clears it.
type Row struct {
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Tier        Tier            `json:"tier" write:"null"`
	Model       string          `json:"model" write:"null"`
	Type        string          `json:"type" write:"null"`
	URL         string          `json:"url" write:"\"\""`
	APIKeyRef   *KeyRef         `json:"apiKeyRef" write:"null"`
	Description string          `json:"description" write:"\"\""`
	PoolName    string          `json:"poolName" write:"null"`
	ExtraConfig json.RawMessage `json:"extraConfig" write:"{}"`
	Kind        string          `json:"kind"`
	Status      string          `json:"status"`
	Visibility  string          `json:"visibility"`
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

// Private reports whether only the row's owner may see it.
func (r *Row) Private() bool { return r.Visibility == "private" }

// TrialPrefix starts the name of each row that the provider makes for a short while, to prove a change.
// It sorts after the names of real rows, because mcpctl's own resolver knows nothing of trial rows.
const TrialPrefix = "zz-trial-"

// Trial reports whether the row is one of those.
func (r *Row) Trial() bool { return strings.HasPrefix(r.Name, TrialPrefix) }

// CanInfer returns an [Error] if rows of this type run no inference.
func CanInfer(rowType string) error {
	if rowType == "gemini-cli" {
		return &Error{Kind: CannotInfer, Message: "mcpd runs no inference on a row of type gemini-cli"}
	}
	return nil
}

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
	// FieldVisibility is set only on a new row, by [Write.Private].
	FieldVisibility Field = "visibility"
)

// writable lists the fields of Row that a write can set, in their order.
var writable = sync.OnceValue(func() []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[Row]()), func(f reflect.StructField) bool { return f.Tag.Get("write") == "" })
})

func wireName(f reflect.StructField) Field { return Field(f.Tag.Get("json")) }

// Fields holds values that marshal to JSON. A nil value clears its field; a missing one leaves it alone.
type Fields map[Field]any

// Fields returns all that the row holds, in a form that can be written back without loss.
func (r *Row) Fields() Fields {
	fields := Fields{}
	for _, f := range writable() {
		fields[wireName(f)] = reflect.ValueOf(r).Elem().FieldByIndex(f.Index).Interface()
	}
	return fields
}

// Differs returns the fields of want that the row does not hold.
func (r *Row) Differs(want Fields) []Field {
	var differs []Field
	held := r.Fields()
	for _, f := range writable() {
		field := wireName(f)
		if value, ok := want[field]; ok && !clean.Same(field, value, held[field]) {
			differs = append(differs, field)
		}
	}
	return differs
}
