package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// effect is what a run has done to a real row.
type effect int

const (
	untouched effect = iota
	written
	// inDoubt is a write with no clear answer. The row may hold the old values or the new.
	inDoubt
)

// outcome is how one step stands. Each write gives a new one.
type outcome struct {
	// Step is the plan's step, or the one that took its place when the rows were read again.
	Step
	// Row is the real row as last seen, or nil for none.
	Row    *mcpd.Row
	Effect effect
}

// switchAll writes every row that has not moved yet. If a write fails, it undoes the others.
func (r *run) switchAll(ctx context.Context) error {
	var rows []int
	// Creates go first: they are the likeliest to be refused, and until then no row in use has changed.
	for _, creating := range []bool{true, false} {
		for i, o := range r.outcomes {
			if o.Effect == untouched && creating == (o.Before == nil) {
				rows = append(rows, i)
			}
		}
	}
	if err := r.readAgain(ctx, rows...); err != nil {
		return err
	}
	err := guard.Recover(ctx, func() (err error) {
		for _, i := range rows {
			if err == nil && ctx.Err() == nil {
				r.outcomes[i], err = r.move(ctx, r.outcomes[i])
			}
		}
		return errors.Join(interrupted(ctx), err)
	})
	if err == nil {
		return nil
	}
	for _, i := range slices.Backward(rows) {
		var undoErr error
		if r.outcomes[i], undoErr = r.undo(context.WithoutCancel(ctx), r.outcomes[i]); undoErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: the undo failed: %w", r.outcomes[i].Label, undoErr))
		}
	}
	return err
}

// moveOne writes a row that is down. It has nothing to lose, so no later failure undoes it.
func (r *run) moveOne(ctx context.Context, i int) (err error) {
	if r.outcomes[i].Effect != untouched {
		return nil // a switch has failed, and so has its undo
	}
	if err = r.readAgain(ctx, i); err == nil {
		r.outcomes[i], err = r.move(ctx, r.outcomes[i])
	}
	if err == nil {
		r.follow(ctx, r.outcomes[i], true)
	}
	return err
}

// readAgain plans these rows anew after a wait. It refuses to go on if someone else has changed what was proved,
// or a field that this run would write over.
func (r *run) readAgain(ctx context.Context, rows ...int) error {
	if len(rows) == 0 || time.Since(r.planned) <= moment {
		return nil
	}
	var errs []error
	err := r.viewAfresh(ctx, func(live Live) {
		for _, i := range rows {
			step := r.plan.Steps[i]
			now := live.Rows[step.Name]
			if changed := step.changedBy(now); changed != "" {
				errs = append(errs, step.changedError(changed))
			} else {
				step = step.against(now)
			}
			r.outcomes[i] = outcome{Step: step, Row: now}
		}
	})
	return errors.Join(append(errs, err)...)
}

// changedBy says how someone else's change stands in the way of the step, or returns "".
func (s Step) changedBy(now *mcpd.Row) string {
	switch {
	case now == nil && s.Before == nil:
		return ""
	case now == nil:
		return "deleted it"
	case s.Before == nil || now.ID != s.Before.ID:
		return "made a row of that name"
	}
	target := s.Target()
	proved, away := provedPart(target), now.Differs(target)
	for _, field := range now.Differs(s.Before.Fields()) {
		_, isProved := proved[field]
		_, isOurs := s.Fields[field]
		if slices.Contains(away, field) && (isProved || isOurs && !slices.Contains(s.Ignored, field)) {
			return "gave it " + s.Show(field, now.Fields()[field])
		}
	}
	return ""
}

func (s Step) changedError(change string) error {
	return fmt.Errorf("%s: someone else %s while this run waited. Their change stays", s.Label, change)
}

func (r *run) move(ctx context.Context, o outcome) (outcome, error) {
	if len(o.Write) == 0 {
		return o, nil
	}
	verb := "update the row"
	if o.Before == nil {
		verb = "create the row"
	}
	o, err := r.write(ctx, o, mcpd.Write{Fields: o.Write, SkipAuthCheck: r.goal.SkipAuthCheck, Private: o.Before == nil && o.private()})
	if err != nil {
		return o, r.writeError(o.Step, verb, err)
	}
	if unproved := o.Row.Differs(provedPart(o.Target())); r.goal.Verify && len(unproved) > 0 {
		return o, o.changedError("gave it " + o.Show(unproved[0], o.Row.Fields()[unproved[0]]))
	}
	return o, nil
}

// write creates or updates the row, and returns what mcpd may now hold.
func (r *run) write(ctx context.Context, o outcome, w mcpd.Write) (_ outcome, err error) {
	var now mcpd.Row
	if o.Before == nil {
		now, err = r.client.Create(ctx, o.Name, w)
	} else {
		now, err = r.client.Update(ctx, o.Before.ID, w)
	}
	if now.ID != "" {
		o = r.observe(o, now)
	}
	if e := mcpd.Details(err); e.MayHaveApplied && e.Kind != mcpd.Ignored {
		o.Effect = inDoubt
	}
	return o, err
}

func (r *run) observe(o outcome, now mcpd.Row) outcome {
	r.saw(now)
	if o.Row, o.Effect = &now, untouched; o.Before == nil || len(now.Differs(o.earlierValues())) > 0 {
		o.Effect = written
	}
	return o
}
