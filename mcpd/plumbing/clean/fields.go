package clean

import (
	"encoding/json"
	"reflect"
)

// Same reports whether two values of a row's field mean the same to mcpd.
func Same[Field ~string](field Field, a, b any) bool {
	return reflect.DeepEqual(Plain(field, a), Plain(field, b))
}

// Plain gives a value of a row's field as a string or a map with no null members, or nil if it is empty.
func Plain[Field ~string](field Field, value any) any {
	var plain any
	if text, err := json.Marshal(value); err != nil || json.Unmarshal(text, &plain) != nil {
		return value // not JSON: it equals nothing that mcpd holds, and a write reports why
	}
	switch v := plain.(type) {
	case string:
		if v == "" {
			return nil
		}
		if field == "url" {
			if address, err := Address(v); err == nil {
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

// dropNulls makes a null key the same as a missing one, since an mcpd that merges cannot remove a key.
func dropNulls(object map[string]any) {
	for key, value := range object {
		if value == nil {
			delete(object, key)
		} else if inner, ok := value.(map[string]any); ok {
			dropNulls(inner)
		}
	}
}
