package swap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// Reporter tells the user what is going on.
type Reporter interface {
	// Progress replaces the last progress line.
	Progress(line string)
	Warn(message string)
}

// Result is how things stand after Apply, also after one that failed.
type Result struct {
	// Rows holds, for each wanted row, the row that now stands in its place, or nil if there is none.
	// After an undone rename, that is the earlier row.
	Rows []*mcpd.Row
	// Written holds, for each wanted row, the fields that a failure left written.
	Written []mcpd.Fields
	// Owned maps the names of the resource's rows to their ids. A failure adopts no row.
	Owned map[string]string
	// Done is set when every row is as wanted. Only a delete can have failed.
	Done bool
	// Broken is set when a row that needed no write failed verification.
	Broken bool
}

// Mixed reports whether a failure left some write in place.
func (r Result) Mixed() bool {
	return slices.ContainsFunc(r.Written, func(fields mcpd.Fields) bool { return len(fields) > 0 })
}

// change is a step being carried out.
type change struct {
	Step
	now    *mcpd.Row // the row as last seen, or nil for none
	dirty  bool      // mcpd may not hold what it held before
	unsure bool      // now may be out of date
	passed bool      // it answered a probe
	failed bool      // it failed one, and not because it was cut short
	spared bool      // it keeps its write, because its earlier model does not answer
}

type run struct {
	*Registry
	goal    Goal
	say     Reporter
	changes []*change
}

// Apply reads the live rows, asks the gateway, writes the rows that differ, verifies them all, and last deletes
// the rows that left. A failure before the delete undoes the writes, and its error says what mcpd then holds.
func (r *Registry) Apply(ctx context.Context, goal Goal, say Reporter) (Result, error) {
	r.forgetFailure()
	plan, err := r.Plan(ctx, goal)
	if err == nil {
		err = plan.Conflicts()
	}
	if err == nil && goal.Gateway != nil {
		err = askGateway(ctx, goal, plan, say)
	}
	if err != nil {
		return Result{}, fmt.Errorf("%w\nNothing was written", err)
	}

	run := &run{Registry: r, goal: goal, say: say}
	for _, step := range plan {
		run.changes = append(run.changes, &change{Step: step, now: step.Before})
	}
	if err := guard.Recover(func() error { return run.forward(ctx) }); err != nil {
		undoErr := run.undo(ctx)
		return run.result(false), errors.Join(err, undoErr, errors.New(run.describe()))
	}
	result := run.result(true)
	// Past this point there is no way back, so a Ctrl-C no longer stops the run.
	kept, err := r.Release(context.WithoutCancel(ctx), goal, say)
	maps.Copy(result.Owned, kept)
	if err != nil {
		err = fmt.Errorf("%w\nThe rest of the update is done", err)
	}
	return result, err
}

func (r *run) forward(ctx context.Context) error {
	// Creates go first: they are the likeliest to be refused, and until then no row in use has changed.
	for _, creating := range []bool{true, false} {
		for _, c := range r.changes {
			if len(c.Write) > 0 && creating == (c.Before == nil) && ctx.Err() == nil {
				if err := r.write(ctx, c, mcpd.Write{Fields: c.Write, SkipAuthCheck: r.goal.SkipAuthCheck}); err != nil {
					return errors.Join(interrupted(ctx), writeError(c, r.goal, err))
				}
			}
		}
	}
	var err error
	if r.goal.Verify && ctx.Err() == nil {
		err = r.verify(ctx)
	}
	return errors.Join(interrupted(ctx), err)
}

func interrupted(ctx context.Context) error {
	switch err := ctx.Err(); {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the time allowed by customTimeouts ran out (%w)", err)
	case err != nil:
		return fmt.Errorf("the run was interrupted (%w)", err)
	}
	return nil
}

// write creates or updates the row, and records what mcpd may now hold.
func (r *run) write(ctx context.Context, c *change, w mcpd.Write) (err error) {
	var row mcpd.Row
	if c.Before == nil {
		row, err = r.client.Create(ctx, c.Name, w)
	} else {
		row, err = r.client.Update(ctx, c.Before.ID, w)
	}
	if row.ID != "" {
		r.observe(c, row)
	} else if mcpd.MayHaveApplied(err) {
		c.dirty, c.unsure = true, true
	}
	return err
}

func (r *run) observe(c *change, row mcpd.Row) {
	r.saw(row)
	c.now, c.unsure = &row, false
	c.dirty = c.Before == nil || len(row.Differs(c.restore())) > 0
}

func writeError(c *change, goal Goal, err error) error {
	verb, fix := "update", ""
	if c.Before == nil {
		verb = "create"
	}
	ignored, _ := errors.AsType[*mcpd.IgnoredError](err)
	switch status := httpjson.Details(err).Status; {
	case ignored != nil && c.Before != nil && slices.Contains(ignored.Fields, mcpd.FieldType):
		fix = "This mcpd cannot change a row's type. Give the row a new name, or delete it in mcpd and run up to make it afresh"
	case ignored != nil:
		fix = "Take that out of the program, or give it the value that mcpd stores"
	case status == http.StatusConflict && c.Before == nil && goal.Owned[c.Name] != "":
		fix = "This resource's row may be hidden from the token; its id is kept. Use a token that may view the row"
	case status == http.StatusConflict && c.Before == nil:
		fix = "The name is taken by a row that this token may not view, or that was just made. Use a token that may view it, or another name"
	case status == http.StatusUnprocessableEntity && !goal.SkipAuthCheck:
		fix = "If the backend refused the key, mend url or apiKeyRef, or set skipAuthCheck: true"
	default:
		return fmt.Errorf("%s: cannot %s the row: %w", c.Name, verb, err)
	}
	return fmt.Errorf("%s: cannot %s the row: %w\n%s", c.Name, verb, err, fix)
}

func (r *run) result(done bool) Result {
	result := Result{Done: done, Owned: map[string]string{}}
	if !done {
		maps.Copy(result.Owned, r.goal.Owned)
	}
	for _, c := range r.changes {
		row := c.now
		if !done && !c.dirty && c.Earlier != nil {
			row = c.Earlier
		}
		if row != nil && (done || c.Before == nil) {
			result.Owned[row.Name] = row.ID
		}
		var written mcpd.Fields
		if !done && c.dirty {
			written = c.Write
		}
		result.Rows, result.Written = append(result.Rows, row), append(result.Written, written)
		result.Broken = result.Broken || c.failed && len(c.Write) == 0
	}
	return result
}

// Release deletes the goal's leavers, and returns the ids of those that it could not delete.
func (r *Registry) Release(ctx context.Context, goal Goal, say Reporter) (map[string]string, error) {
	kept := map[string]string{}
	var errs []error
	for _, row := range goal.Leavers() {
		if row.Stays {
			say.Warn(fmt.Sprintf("%s is left behind in mcpd, because it is under adopt: true", row.Name))
			continue
		}
		if found, err := r.delete(ctx, row.Name, row.ID); !found {
			say.Warn(fmt.Sprintf("%s (id %s) was not deleted: it is already gone from mcpd, or hidden from this token", row.Name, row.ID))
		} else if err != nil {
			kept[row.Name] = row.ID
			fix := "It stays in ids, and the next run tries again"
			if status := httpjson.Details(err).Status; status == http.StatusConflict || status == http.StatusInternalServerError {
				fix = "mcpd does not delete a row that an agent uses: point each such agent at another row. " + fix
			}
			errs = append(errs, fmt.Errorf("%s: cannot delete the row: %w\n%s", row.Name, err, fix))
		}
	}
	return kept, errors.Join(errs...)
}
