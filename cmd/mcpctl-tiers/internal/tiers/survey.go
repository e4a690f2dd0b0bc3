package tiers

import (
	"context"
	"fmt"

	"github.com/mcpctl/pulumi-mcpctl/internal/users"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// This file decides what a check probes.

// The values of Check.Check, beside the names of the tiers.
const (
	Gate     = "gate"
	Other    = "other"
	Project  = "project"
	Projects = "projects"
)

// target is one thing to probe. Entries with the same target share one probe.
type target struct {
	row resolver.Candidate
	// override is a project's llmModel, or "" for the row's own model.
	override string
	// fills is the tier that the row fills, if any.
	fills resolver.Tier
}

// entry is one line of a report, before it has a result.
type entry struct {
	check, tier string
	users       users.Users // of a project's entry
	target      target
	// problem is set, and target is not, when there is no row to probe.
	problem problem
}

// survey lists the rows once and, with all, the projects once.
func (t *Tiers) survey(ctx context.Context, all bool) (entries []entry, notes []string) {
	choices, known := t.Resolver.Explain(ctx, Both...), map[string]target{}
	var others []entry
	for i, choice := range choices {
		e := entry{check: string(Both[i])}
		if !choice.Found {
			e.problem = missProblem(choice.Cause, choice.Reason, choice.Err)
		}
		for place, row := range choice.Rows {
			probed := target{row: row}
			if place == 0 {
				probed.fills = Both[i]
				e.target = probed
			} else {
				others = append(others, entry{check: Other, tier: string(Both[i]), target: probed})
			}
			known[row.Name] = probed
		}
		for _, skip := range choice.Skipped {
			if (&mcpd.Row{Name: skip.Name}).Trial() {
				notes = append(notes, skip.Name+" is a trial row. Unless a pulumi up is running, it was left behind: delete it in mcpd")
			}
		}
		entries = append(entries, e)
	}
	targetOf := func(pin users.Pin) target {
		row, ok := known[pin.Row]
		if !ok { // it may be virtual, or hidden from the list, so only a call can tell whether it answers
			row.row.Name = pin.Row
		}
		if pin.Model == "" || pin.Model == row.row.Model {
			return row
		}
		return target{row: row.row, override: pin.Model}
	}

	gate := entries[0]
	if pin, pinned := t.Resolver.Pin(""); pin.Found {
		gate = entry{target: targetOf(users.Pin{Row: pin.Name})}
	} else if pinned {
		gate = entry{problem: missProblem(pin.Cause, pin.Reason, nil)}
	}
	gate.check = Gate
	if entries = append(entries, gate); !all || choices[0].Err != nil {
		return entries, nil
	}

	entries = append(entries, others...)
	projects, err := t.Client.Projects(ctx)
	if users.Unreadable(err) {
		notes = append(notes, "no project was checked: "+users.WhyUnreadable(err))
	} else if err != nil {
		entries = append(entries, entry{check: Projects, problem: missProblem(resolver.Unreachable, fmt.Sprint("cannot list the projects: ", err), err)})
	}
	for _, u := range users.Find(projects, nil, choices[0].Name) {
		if u.Row != "" { // with no fast tier, a project that names only a model has no row
			entries = append(entries, entry{check: Project, users: u, target: targetOf(u.Pin)})
		}
	}
	return entries, notes
}

// result is the entry's line of the report, given the probe of its target. When a pin is at fault, the fix names the pin.
func (e entry) result(c Check) Check {
	c.Check, c.Tier, c.Projects = e.check, e.tier, e.users.Projects
	p, kind := c.problem, mcpd.KindOf(c.problem.err)
	switch {
	case p.status != Drift || e.target.fills != "" || e.target == (target{}):
		return c
	case e.check == Gate && !kind.Temporary():
		p.fix = pinFix
	case e.check == Project && e.target.override != "" && kind != mcpd.NotFound && kind != mcpd.CannotInfer:
		p.what = fmt.Sprintf("%s\n  That model is the llmModel of %s", p.what, users.Quote("project", e.users.Projects))
		p.fix = "unset llmModel, so that the project follows its row, or set it to a model that is served"
	case e.check == Project:
		p.what = fmt.Sprintf("%s\n  It is the llmProvider of %s", p.what, users.Quote("project", e.users.Projects))
		if kind == mcpd.NotFound || kind == mcpd.CannotInfer {
			p.fix = "point llmProvider at a row that answers and that this token may use, or unset it"
		}
	}
	return c.with(p)
}
