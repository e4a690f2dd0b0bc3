package swap

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/users"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// This file finds the projects and the other rows that name a row or a model of ours.

const (
	// projectsLife is the age of the oldest list of projects that may allow a delete. A warning takes a list of any age.
	projectsLife = 10 * time.Second
	// warningPatience is how long an update waits for the projects when they can only give a warning.
	warningPatience = 5 * time.Second
)

// projectList is the last list of projects, which all the resources of a run share.
type projectList struct {
	sync.Mutex
	users []users.Users
	err   error
	at    time.Time
	// warned holds the outgoing models that have been looked into.
	warned sync.Map
}

func (r *Registry) projectUsers(ctx context.Context, forDelete bool) ([]users.Users, error) {
	p := &r.projects
	p.Lock()
	defer p.Unlock()
	if p.at.IsZero() || forDelete && (time.Since(p.at) > projectsLife || p.err != nil && !users.Unreadable(p.err)) {
		projects, err := r.client.Projects(ctx)
		p.users, p.err, p.at = users.Find(projects, nil, ""), err, time.Now()
	}
	return p.users, p.err
}

// ProjectsOn returns the projects that name a row. It is for a preview, so it is empty if they cannot be read.
func (r *Registry) ProjectsOn(ctx context.Context, row string) []string {
	all, _ := r.projectUsers(ctx, false)
	return users.Of(all, users.Pin{Row: row}).Projects
}

// outgoing returns the model that the step moves away from, or "" if there is none or one of the plan's rows keeps it.
func (p Plan) outgoing(step Step) string {
	old := step.replaced()
	if old == nil || step.Refusal != nil || slices.ContainsFunc(p.Steps, func(s Step) bool {
		return s.text(mcpd.FieldModel) == old.Model || slices.Contains(s.Unknown, mcpd.FieldModel)
	}) {
		return ""
	}
	return old.Model
}

// LeftBehind warns of each project, and each row outside the program, that stays on the model which a step moves away from.
func (r *Registry) LeftBehind(ctx context.Context, goal Goal, plan Plan, step Step) (warnings []string) {
	model := plan.outgoing(step)
	if _, done := r.projects.warned.LoadOrStore(model, true); done || model == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, warningPatience)
	defer cancel()
	projects, err := r.projectUsers(ctx, false)
	staying, shown := users.Of(slices.Concat(projects, r.rowUsers(goal, plan, model)), users.Pin{Model: model}), step.Show(mcpd.FieldModel, model)
	if err != nil && mcpd.KindOf(err) != mcpd.Forbidden { // a token without that permission would hear of it at every swap
		warnings = append(warnings, fmt.Sprintf("a project may still name the outgoing %s: %s", shown, users.WhyUnreadable(err)))
	}
	if len(staying.Projects) > 0 {
		warnings = append(warnings, fmt.Sprintf("the outgoing %s is still the llmModel of %s\n"+
			"Unset llmModel there, so that it follows the row, or set it to the new model", shown, users.Quote("project", staying.Projects)))
	}
	if len(staying.Rows) > 0 {
		for i, name := range staying.Rows {
			staying.Rows[i] = goal.Label(name)
		}
		warnings = append(warnings, fmt.Sprintf("the outgoing %s is still the model of %s\n"+
			"Unless another resource moves it, such a row fails once that model stops: change or delete it in mcpd", shown, users.Quote("row", staying.Rows)))
	}
	return warnings
}

// rowUsers finds the rows on a model that are outside the program.
func (r *Registry) rowUsers(goal Goal, plan Plan, model string) []users.Users {
	var rows []*mcpd.Row
	r.locked(func() {
		for _, row := range r.live.Rows {
			if row.Model == model && !goal.wants(row.Name) && (goal.Keep || plan.Owned[row.Name] != row.ID) && !r.declared(row) && !r.moving(row) {
				rows = append(rows, row)
			}
		}
	})
	return users.Find(nil, rows, "")
}

// warnOfUsers is LeftBehind for the rows that this run has written, also if it has then failed.
func (r *run) warnOfUsers(ctx context.Context) {
	for i, o := range r.outcomes {
		if o.Effect != untouched && ctx.Err() == nil {
			for _, warning := range r.LeftBehind(ctx, r.goal, r.plan, r.plan.Steps[i]) {
				r.say.Warn(warning)
			}
		}
	}
}
