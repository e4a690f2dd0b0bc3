package redact

import (
	"context"
	"regexp"
	"sync"
)

const maxName = 200

var secretField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(key|token|secret|password|authorization|credentials?|cookie)$`)
})

// JSON returns a copy of a decoded JSON value in which every string has been through mask, and every field's name
// through [Text]. A field with a name such as "api_key" is masked whatever it holds.
func JSON(ctx context.Context, value any, mask func(string) string) any {
	switch v := value.(type) {
	case string:
		return mask(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = JSON(ctx, item, mask)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(v))
		for name, item := range v {
			if item != nil && secretField().MatchString(name) {
				item = Mask
			}
			fields[Text(ctx, name, maxName)] = JSON(ctx, item, mask)
		}
		return fields
	}
	return value
}
