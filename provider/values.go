package provider

import (
	"context"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

// value is one property with its marks. The zero value is a property that is not set.
type value[T any] struct {
	V                    T // zero while unknown
	Set, Unknown, Secret bool
}

func known[T any](v T) value[T] { return value[T]{V: v, Set: true} }

// decode reads a property. A mark anywhere inside it goes to the whole, so that none can be lost.
func decode[T any](v property.Value) value[T] {
	decoded := value[T]{Set: !v.IsNull(), Unknown: v.HasComputed(), Secret: v.HasSecrets()}
	if !decoded.Unknown {
		decoded.V, _ = plain(v).(T)
	}
	return decoded
}

// encode is the reverse of decode, for a value that is set.
func (v value[T]) encode() property.Value {
	if v.Unknown {
		return property.New(property.Computed).WithSecret(v.Secret)
	}
	return wrap(v.V).WithSecret(v.Secret)
}

func (v value[T]) put(into map[string]property.Value, key string) {
	if v.Set || v.Unknown {
		into[key] = v.encode()
	}
}

// or gives a value that is not set its default.
func (v value[T]) or(fallback T) value[T] {
	if v.Set {
		return v
	}
	return known(fallback)
}

func (v value[T]) untyped() value[any] { return value[any]{v.V, v.Set, v.Unknown, v.Secret} }

// members returns the properties of an object, each with the object's secret mark.
func members(object property.Value) property.Map {
	all := map[string]property.Value{}
	if object.IsMap() {
		for key, member := range object.AsMap().All {
			all[key] = member.WithSecret(member.Secret() || object.Secret())
		}
	}
	return property.NewMap(all)
}

func text(v property.Value) string { return decode[string](v).V }

func texts(v property.Value) (all []string) {
	for _, item := range decode[[]any](v).V {
		s, _ := item.(string)
		all = append(all, s)
	}
	return all
}

// plain gives a value as JSON would hold it, with no marks. What is unknown is nil.
func plain(v property.Value) any { return convert(v, false) }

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
		object := make(map[string]any, v.AsMap().Len())
		for key, member := range v.AsMap().All {
			object[key] = convert(member, mask)
		}
		return object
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
		object := make(map[string]property.Value, len(v))
		for key, member := range v {
			object[key] = wrap(member)
		}
		return property.New(object)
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

// hide keeps the secrets inside a value out of any server's text that the call prints.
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
