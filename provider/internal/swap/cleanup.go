package swap

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/users"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// deleteRemoved deletes the rows whose names have left the program. One that it cannot delete goes back into owned.
func (r *run) deleteRemoved(ctx context.Context, owned map[string]string) error {
	var errs []error
	r.waitForCaches()
	for _, row := range r.plan.Removed {
		if err := r.deleteOne(ctx, row); err != nil {
			owned[row.Name] = row.ID
			errs = append(errs, fmt.Errorf("%s: %w", r.goal.Label(row.Name), err))
		}
	}
	return errors.Join(errs...)
}

// waitForCaches gives services, which may have cached a renamed row's old name, the time to learn the new one.
func (r *run) waitForCaches() {
	if slices.ContainsFunc(r.outcomes, func(o outcome) bool { return len(o.Followers) > 0 }) {
		r.say.Progress("waiting for services to learn the new name")
		time.Sleep(resolver.DefaultMaxAge)
	}
}

func (r *run) deleteOne(ctx context.Context, row Removed) error {
	label := r.goal.Label(row.Name)
	// Pulumi deletes an old resource after its successor's step, even a failed one, which would take the rows with it.
	failed, unseen := r.claims.On(claims.Unseen)
	switch claim, declared := r.claimOn(row.Name, row.ID); {
	case r.goal.Keep || claim.Adopts:
		r.say.Warn(label + " is left behind in mcpd, because it is under adopt: true")
		return nil
	case unseen && !declared && row.Listed:
		return fmt.Errorf("the row is not deleted, because the resource %q did not get through this run, and it or one that "+
			"depends on it may declare the name\nFix that and run pulumi up again", failed.Resource)
	case declared && row.Listed:
		return fmt.Errorf("the row is not deleted, because the resource %q of this program declares its name\n"+
			"If that is this resource renamed, give its old name in the aliases option. To hand the row over, set adopt: true there. "+
			"If you asked for a replacement, drop --replace", claim.Resource)
	}
	if err := r.claims.Shared(); err != nil && row.Listed {
		return fmt.Errorf("the row is not deleted, because another provider of this program may declare its name: %w\n"+
			"Set TMPDIR to a folder that can be written, and run pulumi again", err)
	}
	if err := r.keptForProjects(ctx, row); err != nil {
		return err
	}
	found, err := r.delete(ctx, row.Name, row.ID)
	if !found {
		r.say.Warn(fmt.Sprintf("%s (id %s) was not deleted: it is already gone from mcpd, or hidden from this token", label, row.ID))
	}
	if err == nil {
		return nil
	}
	fix := r.whileHeld(row.Name)
	if status := mcpd.Details(err).Status; status == http.StatusConflict || status == http.StatusInternalServerError {
		fix = "mcpd does not delete a row that an agent uses: point each such agent at another row. " + fix
	}
	return fmt.Errorf("cannot delete the row: %w\n%s", err, fix)
}

// keptForProjects refuses to delete a row that a project names. mcpd itself would allow it, and the project's calls would fail.
func (r *run) keptForProjects(ctx context.Context, row Removed) error {
	if !row.Listed {
		return nil
	}
	all, err := r.projectUsers(ctx, true)
	switch projects := users.Of(all, users.Pin{Row: row.Name}).Projects; {
	case users.Unreadable(err):
		r.say.Warn(fmt.Sprintf("%s will be deleted although a project may name it: %s", r.goal.Label(row.Name), users.WhyUnreadable(err)))
	case err != nil:
		return fmt.Errorf("the row is not deleted, because a project may name it, and the list of projects failed: %w\n%s", err, r.whileHeld(row.Name))
	case len(projects) > 0:
		return fmt.Errorf("the row is not deleted, because it is the llmProvider of %s\nPoint llmProvider at another row, or unset it. %s",
			users.Quote("project", projects), r.whileHeld(row.Name))
	}
	return nil
}
