package swap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// After a wait longer than this, the rows are read again before any is written.
const moment = time.Second

// Reporter tells the user what is going on.
type Reporter interface {
	// Progress replaces the last progress line.
	Progress(line string)
	Info(line string)
	Warn(message string)
}

// Result is how things stand after Apply, also after one that failed.
type Result struct {
	// Done is set when every row is as wanted. Only a delete can have failed.
	Done bool
	// Changed is set when what the resource knew before is no longer true: a row was written, found or is down.
	Changed bool
	// Rows holds, for each wanted row, the row that now stands in its place, or nil if there is none.
	// After a rename that did not happen, that is the earlier row.
	Rows []*mcpd.Row
	// Written holds, for each wanted row, the fields whose write has stayed.
	Written []mcpd.Fields
	// Owned maps the names of the resource's rows to their ids. A failure adopts no row.
	Owned map[string]string
}

// run is one Apply.
type run struct {
	*Registry
	goal Goal
	plan Plan
	say  Reporter
	rows []*rowRun
}

// rowRun is a step being carried out.
type rowRun struct {
	Step
	label string // its name, for messages

	trial trial
	Outcome

	now     *mcpd.Row // the real row as last seen, or nil for none
	written bool      // mcpd may not hold what it held before
	unsure  bool      // now may be out of date
}

// Apply plans, proves, switches and cleans up. The error of a failure says what mcpd then holds.
func (reg *Registry) Apply(ctx context.Context, goal Goal, say Reporter) (Result, error) {
	reg.forgetFailure()
	plan, err := reg.Plan(ctx, goal)
	if err != nil {
		return Result{}, err
	}
	planned := time.Now()
	r := &run{Registry: reg, goal: goal, plan: plan, say: say}
	for _, step := range plan.Steps {
		r.rows = append(r.rows, &rowRun{Step: step, label: goal.Label(step.Name), now: step.Before})
	}
	if err := plan.Refusals(); err != nil {
		return Result{}, fmt.Errorf("%w\nNothing was written", err)
	}

	err = guard.Recover(ctx, func() error { return r.proveAndSwitch(ctx, planned) })
	// The clean-up goes on after a Ctrl-C. The client's timeout bounds each request.
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		return r.result(false), errors.Join(err, r.deleteTrials(ctx), errors.New(r.describe()))
	}
	result := r.result(true)
	// The trial rows go last: should the run be killed, they tell the next one which rows it made.
	if err = errors.Join(r.deleteRemoved(ctx, result.Owned), r.deleteTrials(ctx)); err != nil && len(r.rows) > 0 {
		err = fmt.Errorf("%w\nThe rest of the update is done", err)
	}
	r.reportSuccess()
	return result, err
}

func (r *run) proveAndSwitch(ctx context.Context, planned time.Time) error {
	failure := r.askGateway(ctx)
	if failure != nil {
		// A gateway that is still starting has refused no model: on one GPU, it may be the new model itself.
		r.findOutage(ctx, mcpd.KindOf(failure).Temporary())
	} else if r.goal.Verify {
		failure = r.runTrial(ctx)
	}

	rows := r.rows
	if r.goal.Verify || failure != nil {
		rows = r.decide(ctx)
	}
	if len(rows) > 0 && time.Since(planned) > moment {
		if err := r.readAgain(ctx, rows); err != nil {
			return errors.Join(failure, err)
		}
	}
	if failure = errors.Join(interrupted(ctx), failure); failure != nil {
		return errors.Join(failure, r.moveEach(ctx, rows))
	}
	if failure = r.switchAll(ctx); failure != nil {
		r.findOutage(ctx, false)
	}
	return failure
}

// decide returns the rows to write.
func (r *run) decide(ctx context.Context) (rows []*rowRun) {
	var outcomes []Outcome
	for _, row := range r.rows {
		outcomes = append(outcomes, row.Outcome)
	}
	for i, write := range Decide(outcomes, ctx.Err() != nil) {
		if write {
			rows = append(rows, r.rows[i])
		}
	}
	return rows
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

func (r *run) result(done bool) Result {
	result := Result{Done: done, Changed: done || !maps.Equal(r.plan.Owned, r.goal.Owned), Owned: map[string]string{}}
	if !done {
		maps.Copy(result.Owned, r.plan.Owned)
	}
	for _, row := range r.rows {
		now, written := row.now, mcpd.Fields{}
		if row.written && now != nil {
			maps.Copy(written, row.Write)
			for _, field := range now.Differs(written) {
				delete(written, field)
			}
		} else if !done && row.Earlier != nil {
			now = row.Earlier
		}
		if now != nil && (done || len(written) > 0 && row.Before == nil) {
			result.Owned[now.Name] = now.ID
		}
		result.Rows, result.Written = append(result.Rows, now), append(result.Written, written)
	}
	result.Changed = result.Changed || slices.ContainsFunc(r.rows, func(row *rowRun) bool { return row.written || row.Down() })
	return result
}
