// Package users answers "who uses this row or this model?" for the provider, check and watch.
//
// Agents are not here. They refer to a row by id and name no model, and mcpd itself refuses to delete their row.
package users

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

const (
	// A message lists at most maxListed names, each of at most maxName bytes.
	maxListed = 50
	maxName   = 100
)

// Pin is a row and a model as someone has written them down. Either may be "".
type Pin struct{ Row, Model string }

// Users is who has written down one Pin. Both lists are sorted.
type Users struct {
	Pin
	Projects, Rows []string
}

// Find groups the projects and the rows by what they name, in the order of the pins. It is pure.
// A project that names a model and no row counts as naming defaultRow. One whose llmProvider is "none" uses nothing.
func Find(projects []mcpd.Project, rows []*mcpd.Row, defaultRow string) []Users {
	byPin := map[Pin]Users{}
	for _, p := range projects {
		pin := Pin{strings.TrimSpace(p.LlmProvider), strings.TrimSpace(p.LlmModel)}
		if pin != (Pin{}) && !strings.EqualFold(pin.Row, "none") {
			pin.Row = cmp.Or(pin.Row, defaultRow)
			byPin[pin] = Users{pin, append(byPin[pin].Projects, p.Name), nil}
		}
	}
	for _, row := range rows {
		// A virtual row's model runs on its owner's machine, which a swap does not touch.
		if pin := (Pin{Model: row.Model}); !row.Virtual() && !row.Trial() {
			byPin[pin] = Users{pin, byPin[pin].Projects, append(byPin[pin].Rows, row.Name)}
		}
	}
	found := make([]Users, 0, len(byPin))
	for _, u := range byPin {
		found = append(found, Users{u.Pin, sorted(u.Projects), sorted(u.Rows)})
	}
	slices.SortFunc(found, func(a, b Users) int { return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(a.Model, b.Model)) })
	return found
}

// Of merges the users of one row, whatever model they name, or else of one model, whatever row they name.
func Of(all []Users, pin Pin) Users {
	merged := Users{Pin: pin}
	for _, u := range all {
		if pin.Row != "" && u.Row == pin.Row || pin.Model != "" && u.Model == pin.Model {
			merged.Projects, merged.Rows = append(merged.Projects, u.Projects...), append(merged.Rows, u.Rows...)
		}
	}
	return Users{pin, sorted(merged.Projects), sorted(merged.Rows)}
}

func sorted(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// Quote lists names for a message, as in: the projects "a", "b". The names are quoted, because users chose them.
func Quote(noun string, names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), maxListed)] {
		quoted = append(quoted, strconv.Quote(redact.Cut(name, maxName)))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > maxListed {
		list += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	if len(names) > 1 {
		noun += "s"
	}
	return "the " + noun + " " + list
}

// Unreadable reports whether an error of [mcpd.Client.Projects] is one that asking again will not fix, such as a
// missing permission or a reply of another shape. Projects that cannot be read fail nothing.
func Unreadable(err error) bool {
	e := mcpd.Details(err)
	return e.Kind != "" && !e.Kind.Temporary() && e.Status < 500
}

// WhyUnreadable words such an error.
func WhyUnreadable(err error) string {
	if mcpd.KindOf(err) == mcpd.Forbidden {
		return "the projects cannot be read, because the token lacks view:projects"
	}
	return "the projects cannot be read: " + err.Error()
}
