package provider

import (
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// A setting is an input that is not sent to mcpd, such as verify or fast.needs.tools. Declaring it in a type of this
// package is enough to have it checked, given its default, compared and stored. newGoal is what gives it an effect.
type setting struct {
	path string
	// parent is the path of the object that holds the setting, if that is a setting too.
	parent   string
	isObject bool
	// fallback comes from the default tag, and is nil without one.
	fallback any
}

// settings holds the settings that are set, by path. The entry of an object only says that it is there, or unknown.
type settings map[string]value[any]

func get[T any](s settings, path string) value[T] {
	v := s[path]
	typed, _ := v.V.(T)
	return value[T]{typed, v.Set, v.Unknown, v.Secret}
}

func (s settings) flag(path string) bool { return get[bool](s, path).V }

// declaredSettings lists the settings of a type, each object before its members.
func declaredSettings(t reflect.Type, prefix, parent string) (all []setting) {
	for _, field := range reflect.VisibleFields(t) {
		name, _ := propertyName(field)
		s := setting{path: prefix + name, parent: parent, isObject: elem(field.Type).Kind() == reflect.Struct}
		if text, ok := field.Tag.Lookup("default"); ok && elem(field.Type).Kind() == reflect.Bool {
			s.fallback = text == "true"
		} else if ok {
			s.fallback = text
		}
		switch {
		case name == "" || parent == "" && isRowField(name):
		case elem(field.Type) == reflect.TypeFor[RowSpec]():
			all = append(all, declaredSettings(elem(field.Type), s.path+".", "")...)
		case s.isObject:
			all = slices.Concat(all, []setting{s}, declaredSettings(elem(field.Type), s.path+".", s.path))
		default:
			all = append(all, s)
		}
	}
	return all
}

func isRowField(name string) bool {
	return name == "name" || slices.ContainsFunc(swap.Fields, func(f swap.Field) bool { return string(f.Name) == name })
}

func (l layout) decodeSettings(props property.Map) settings {
	found := settings{}
	for _, s := range l.settings {
		v := property.New(props)
		for key := range strings.SplitSeq(s.path, ".") {
			v = members(v).Get(key)
		}
		if !v.IsNull() && s.isObject {
			found[s.path] = value[any]{Set: true, Unknown: v.IsComputed()}
		} else if !v.IsNull() {
			found[s.path] = decode[any](v)
		}
	}
	return found
}

func (l layout) encodeSettings(props property.Map, given settings) property.Map {
	for _, s := range l.settings {
		v := given[s.path]
		if s.isObject {
			v.V = property.Map{}
		}
		if v.Set {
			props = withPath(props, s.path, v.encode())
		}
	}
	return props
}

// withPath sets a member of an object that is there, at any depth.
func withPath(object property.Map, path string, v property.Value) property.Map {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		return object.Set(key, v)
	} else if inner := object.Get(key); inner.IsMap() {
		return object.Set(key, property.New(withPath(inner.AsMap(), rest, v)))
	}
	return object
}

// setDefaults fills in the defaults, so that every language gets the same ones.
func (l layout) setDefaults(given settings) {
	for _, s := range l.settings {
		if s.fallback != nil {
			given[s.path] = given[s.path].or(s.fallback)
		}
	}
}
