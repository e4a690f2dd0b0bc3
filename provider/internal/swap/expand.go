package swap

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// ErrNoServedModel is a template that needs a served model when there is none.
var ErrNoServedModel = errors.New("the model uses {served} or {family}, and servedModel is not set")

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\{\s*(served|family)\s*\}`) })

// Family is a served model without its last "-" segment, or all of it when it has none.
func Family(served string) string {
	if i := strings.LastIndex(served, "-"); i > 0 {
		return served[:i]
	}
	return served
}

// Derived reports whether a model template depends on the served model.
func Derived(template string) bool { return placeholder().MatchString(template) }

// Expand fills {served} and {family} into a model template.
func Expand(template, served string) (string, error) {
	if strings.ContainsAny(placeholder().ReplaceAllString(template, ""), "{}") {
		return "", fmt.Errorf("expected no placeholder but {served} and {family}, got %q", template)
	}
	if served == "" && Derived(template) {
		return "", ErrNoServedModel
	}
	return placeholder().ReplaceAllStringFunc(template, func(found string) string {
		if strings.Contains(strings.ToLower(found), "family") {
			return Family(served)
		}
		return served
	}), nil
}
