// Package swap moves a set of mcpd rows to what a program asks for. It proves first, and then switches: a row that
// answers is never pointed at anything that has not answered.
package swap

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
)

// Goal is all that one resource asks for. A goal with no rows is a delete.
type Goal struct {
	Rows []Want
	// By is the resource.
	By claims.Claim
	// Folder is where Pulumi runs. It tells apart two stacks of one name, whose resources have the same URNs.
	Folder string
	// RunID is random, and makes the names of trial rows unique. It is "" for a plan that will not be applied.
	RunID string
	// Owned maps the names of the resource's rows to their ids.
	Owned map[string]string
	// OwnedAt is the address of the mcpd that those ids came from, if it is known.
	OwnedAt       string
	OwnedAtSecret bool
	// SecretNames lists the row names that no message may show.
	SecretNames []string
	// Adopt takes over rows that have the wanted names.
	Adopt bool
	// Keep leaves a row in mcpd when its name leaves the program.
	Keep          bool
	SkipAuthCheck bool
	Verify        bool
	// Recheck has the abilities checked although no row needs a trial.
	Recheck       bool
	VerifyTimeout time.Duration
	Gateway       *mcpd.Gateway
}

// Want is one row as the program asks for it.
type Want struct {
	Name string
	// Replaces is the earlier name of a renamed row.
	Replaces string
	// Fields holds the fields that the program manages. The rest are left alone.
	Fields mcpd.Fields
	// Ignored lists fields that are set on a new row only.
	Ignored []mcpd.Field
	// Unknown lists fields whose value a preview does not know.
	Unknown []mcpd.Field
	// Secret lists fields whose value, wanted or live, no message may show.
	Secret []mcpd.Field
	// SetModel tells the user how to change the model, should it turn out not to be served.
	SetModel string
	// Served is the served model, for the row that should be on its thinking route. Guessed says that the row's model is
	// only the default guess at that route.
	Served  string
	Guessed bool
	// Place is the property that holds the row's inputs, or "" if the resource itself does.
	Place string
	// Needs holds the abilities that the program requires or turns off. Could holds what the state says of them.
	Needs, Could ability.Levels
}

func (g Goal) wants(name string) bool {
	return slices.ContainsFunc(g.Rows, func(w Want) bool { return w.Name == name })
}

// Label gives a row's name for a message.
func (g Goal) Label(name string) string {
	if slices.Contains(g.SecretNames, name) {
		return redact.Mask
	}
	return name
}

// Show gives one field of this row for a message, as in: model "glm-4.6".
func (w Want) Show(field mcpd.Field, value any) string {
	plain := clean.Plain(field, value)
	switch ref, isObject := plain.(map[string]any); {
	case plain == nil:
		return "no " + string(field)
	case slices.Contains(w.Secret, field):
		return string(field) + " " + redact.Mask
	case isObject && field == mcpd.FieldAPIKeyRef:
		return fmt.Sprintf("%s %q/%q", field, ref["name"], ref["key"])
	}
	return fmt.Sprintf("%s %#v", field, plain)
}
