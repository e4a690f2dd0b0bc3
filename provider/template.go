package provider

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
)

// errNoServedModel is a template that needs a served model when there is none.
var errNoServedModel = errors.New("the model uses {served} or {family}, and servedModel is not set")

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\{\s*(served|family)\s*\}`) })

// usesServedModel reports whether a model template depends on the served model.
func usesServedModel(template string) bool { return placeholder().MatchString(template) }

// expand fills {served} and {family} into a model template.
func expand(template, served string) (string, error) {
	if strings.ContainsAny(placeholder().ReplaceAllString(template, ""), "{}") {
		return "", fmt.Errorf("expected no placeholder but {served} and {family}, got %q", template)
	}
	if served == "" && usesServedModel(template) {
		return "", errNoServedModel
	}
	return placeholder().ReplaceAllStringFunc(template, func(found string) string {
		if strings.Contains(strings.ToLower(found), "family") {
			return gateway.Family(served)
		}
		return served
	}), nil
}

// fillModel is expand with the marks carried across: a model made from a secret or an unknown is one too.
func fillModel(template, served value[string]) (value[string], error) {
	uses := usesServedModel(template.V)
	filled := value[string]{Set: true, Unknown: template.Unknown || uses && served.Unknown, Secret: template.Secret || uses && served.Secret}
	model, err := expand(template.V, served.V)
	if errors.Is(err, errNoServedModel) && served.Unknown {
		return filled, nil
	}
	filled.V = model
	return filled, err
}
