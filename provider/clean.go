package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

// maxInput bounds one string, list or extraConfig, as JSON.
const maxInput = 256 << 10

// cleaner checks inputs against a type of this package and gives them their one form. It works on property values
// because infer's decoder turns unknowns into zero values, and can move a secret mark to the wrong key.
type cleaner struct {
	ctx      context.Context
	failures []p.CheckFailure
}

// fail records a failure. The engine prints the raw value of a top-level property that a failure names,
// so one that may hold a secret not yet marked as such is named in the reason alone.
func (c *cleaner) fail(path, format string, args ...any) {
	failure := p.CheckFailure{Reason: redact.Cut(path+": "+fmt.Sprintf(format, args...), 1000)}
	if strings.Contains(path, ".") || slices.Contains(printable, path) {
		failure.Property = path
	}
	c.failures = append(c.failures, failure)
}

// refuse is fail for an error that quotes what was typed.
func (c *cleaner) refuse(path string, err error, typed string, secret bool) {
	reason := err.Error()
	if secret {
		reason = strings.NewReplacer(strconv.Quote(typed), redact.Mask, strconv.Quote(strings.TrimSpace(typed)), redact.Mask).Replace(reason)
	}
	c.fail(path, "%s", reason)
}

var printable = []string{
	"servedModel", "name", "model", "tier", "type", "poolName", "verify", "verifyTimeout", "adopt", "skipAuthCheck",
	"requestTimeout", "preferFast", "preferHeavy", "prefer", "allowUnreachable", "match",
}

func (c *cleaner) failed(path string) bool {
	return slices.ContainsFunc(c.failures, func(f p.CheckFailure) bool { return strings.HasPrefix(f.Reason, path+":") })
}

// err joins the failures, for the log and for calls that cannot return them one by one.
func (c *cleaner) err() error {
	var errs []error
	for _, f := range c.failures {
		errs = append(errs, errors.New(f.Reason))
	}
	return guard.As(guard.BadArgument, errors.Join(errs...))
}

// object cleans the properties of a struct type. What is null or invalid is left out.
func (c *cleaner) object(prefix string, t reflect.Type, given property.Map, secret bool) property.Map {
	cleaned, names := map[string]property.Value{}, map[string]bool{}
	for _, field := range reflect.VisibleFields(t) {
		name, optional := propertyName(field)
		if name == "" {
			continue
		}
		names[name] = true
		v := given.Get(name)
		if secret || field.Tag.Get("provider") == "secret" {
			v = v.WithSecret(true)
		}
		if v.IsNull() {
			if !optional {
				c.fail(prefix+name, "missing; expected %s", expected(field))
			}
		} else if v, ok := c.value(prefix+name, field, v); ok {
			cleaned[name] = v
		}
	}
	for name := range given.AllStable {
		if !names[name] && !strings.HasPrefix(name, "__") {
			c.fail(prefix+name, "no such property; expected one of %s", strings.Join(slices.Sorted(maps.Keys(names)), ", "))
		}
	}
	return property.NewMap(cleaned)
}

func propertyName(field reflect.StructField) (name string, optional bool) {
	return strings.CutSuffix(field.Tag.Get("pulumi"), ",optional")
}

func elem(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func expected(field reflect.StructField) string {
	switch elem(field.Type).Kind() {
	case reflect.String:
		return rules[field.Tag.Get("check")].expected
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return fmt.Sprintf("a whole number of tokens from 0 to %d", ability.MaxContext)
	case reflect.Slice:
		return "a list of names"
	default:
		return "an object"
	}
}

func (c *cleaner) value(path string, field reflect.StructField, v property.Value) (property.Value, bool) {
	t := elem(field.Type)
	if t.Kind() == reflect.Struct && v.IsMap() {
		return property.New(c.object(path+".", t, v.AsMap(), v.Secret())), true
	}
	hide(c.ctx, v)
	secret, value := v.HasSecrets(), plain(v)
	if text, err := json.Marshal(value); err != nil {
		c.fail(path, "expected %s, got a value that is not JSON", expected(field))
		return v, false
	} else if len(text) > maxInput {
		c.fail(path, "expected at most %d KiB, got %d KiB", maxInput>>10, len(text)>>10)
		return v, false
	}

	var cleaned property.Value
	switch kind := t.Kind(); {
	case v.IsComputed(), v.HasComputed() && (kind == reflect.Map || kind == reflect.Slice):
		cleaned = property.New(property.Computed)
	case kind == reflect.String && v.IsString():
		text, err := rules[field.Tag.Get("check")].clean(v.AsString())
		if err != nil {
			c.refuse(path, err, v.AsString(), secret)
			return v, false
		}
		cleaned = property.New(text)
	case kind == reflect.Bool && v.IsBool(), kind == reflect.Map && v.IsMap():
		cleaned = wrap(value)
	case kind == reflect.Int && v.IsNumber():
		if n := v.AsNumber(); n == math.Trunc(n) && 0 <= n && n <= ability.MaxContext {
			cleaned = property.New(n)
		}
	case kind == reflect.Slice:
		cleaned = names(value)
	}
	if cleaned.IsNull() {
		c.fail(path, "expected %s, got %s", expected(field), describe(v))
		return v, false
	}
	cleaned = cleaned.WithSecret(secret)
	hide(c.ctx, cleaned)
	return cleaned, true
}

// names reads a list of names, or returns null. Stack configuration gives one as a string of JSON, and people
// type one with commas.
func names(value any) property.Value {
	if text, ok := value.(string); ok {
		if !strings.HasPrefix(strings.TrimSpace(text), "[") {
			return wrap(strings.Split(text, ","))
		}
		if json.Unmarshal([]byte(text), &value) != nil {
			return property.Value{}
		}
	}
	items, ok := value.([]any)
	if !ok || slices.ContainsFunc(items, func(item any) bool { _, isText := item.(string); return !isText }) {
		return property.Value{}
	}
	return wrap(items)
}

func describe(v property.Value) string {
	switch {
	case v.IsMap():
		return `an object (in YAML, a value that starts with "{" needs quotes to be a string)`
	case v.IsArray():
		return "a list"
	case v.Secret():
		return "a secret of another type"
	case v.IsString():
		return "a string" // not quoted: where an object belongs, it may be a key
	case v.IsNumber():
		return strconv.FormatFloat(v.AsNumber(), 'f', -1, 64)
	default:
		return fmt.Sprint(plain(v))
	}
}
