package provider

import (
	"context"
	"reflect"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
)

// doc is a resource's inputs or outputs, keyed by path: the members of fast and heavy stand beside the top-level
// properties, as "fast.model". Each value keeps its own secret and unknown marks.
type doc map[string]property.Value

func flatten(m property.Map) doc {
	d := doc{}
	for key, v := range m.All {
		if (key == "fast" || key == "heavy") && v.IsMap() {
			for member, inner := range v.AsMap().All {
				d[key+"."+member] = inner.WithSecret(inner.Secret() || v.Secret())
			}
		} else if !v.IsNull() {
			d[key] = v
		}
	}
	return d
}

func (d doc) nest() property.Map {
	m := map[string]property.Value{}
	for path, v := range d {
		if key, member, nested := strings.Cut(path, "."); nested {
			var members property.Map
			if m[key].IsMap() {
				members = m[key].AsMap()
			}
			m[key] = property.New(members.Set(member, v))
		} else {
			m[key] = v
		}
	}
	return property.NewMap(m)
}

func (d doc) has(path string) bool { _, ok := d[path]; return ok }

// text and flag give the zero value for what is missing or unknown.
func (d doc) text(path string) string { s, _ := plain(d[path]).(string); return s }
func (d doc) flag(path string) bool   { b, _ := plain(d[path]).(bool); return b }

func (d doc) texts(path string) (texts []string) {
	items, _ := plain(d[path]).([]any)
	for _, item := range items {
		text, _ := item.(string)
		texts = append(texts, text)
	}
	return texts
}

// plain gives a value as JSON would hold it, with no marks. What is unknown is nil.
func plain(v property.Value) any { return convert(v, false) }

// same reports whether two values are equal but for their marks.
func same(a, b property.Value) bool { return reflect.DeepEqual(plain(a), plain(b)) }

// shown is plain with each secret masked, for the log.
func shown(m property.Map) any { return convert(property.New(m), true) }

func convert(v property.Value, mask bool) any {
	switch {
	case mask && v.Secret():
		return redact.Mask
	case v.IsNull(), v.IsComputed():
		return nil
	case v.IsString():
		return v.AsString()
	case v.IsBool():
		return v.AsBool()
	case v.IsNumber():
		return v.AsNumber()
	case v.IsArray():
		items := make([]any, 0, v.AsArray().Len())
		for _, item := range v.AsArray().All {
			items = append(items, convert(item, mask))
		}
		return items
	case v.IsMap():
		members := make(map[string]any, v.AsMap().Len())
		for key, member := range v.AsMap().All {
			members[key] = convert(member, mask)
		}
		return members
	}
	return notJSON{}
}

// notJSON stands for an asset, an archive or a resource, which mcpd cannot hold.
type notJSON struct{ C chan int }

// wrap is the reverse of plain.
func wrap(value any) property.Value {
	switch v := value.(type) {
	case []any:
		return wrapList(v)
	case []string:
		return wrapList(v)
	case map[string]any:
		members := make(map[string]property.Value, len(v))
		for key, member := range v {
			members[key] = wrap(member)
		}
		return property.New(members)
	}
	v, _ := property.Any(value) // what is left always converts
	return v
}

func wrapList[T any](list []T) property.Value {
	items := make([]property.Value, len(list))
	for i, item := range list {
		items[i] = wrap(item)
	}
	return property.New(items)
}

// hide keeps the secrets inside a value out of all that the call prints.
func hide(ctx context.Context, v property.Value) {
	switch {
	case v.Secret():
		redact.Add(ctx, plain(v))
	case v.IsArray():
		for _, item := range v.AsArray().All {
			hide(ctx, item)
		}
	case v.IsMap():
		for _, member := range v.AsMap().All {
			hide(ctx, member)
		}
	}
}
