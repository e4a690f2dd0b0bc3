package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// readAgain brings the steps up to date after a wait. It refuses to go on if someone else has changed what was
// proved, or a field that this run would write over.
func (r *run) readAgain(ctx context.Context, rows []*rowRun) error {
	var errs []error
	err := r.viewAfresh(ctx, func(live Live) {
		for _, row := range r.rows {
			now := live.Rows[row.Name]
			if row.now = now; !slices.Contains(rows, row) {
				continue
			}
			if changed := row.changedBy(now); changed != "" {
				errs = append(errs, row.changedError(changed))
				continue
			}
			step := newStep(row.Want, now)
			row.Before, row.Differs, row.Write = step.Before, step.Differs, step.Write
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

func (row *rowRun) changedError(change string) error {
	return fmt.Errorf("%s: someone else %s while this run waited. Their change stays", row.label, change)
}

// switchAll writes every row or, if a write fails, undoes the others.
func (r *run) switchAll(ctx context.Context) error {
	err := guard.Recover(ctx, func() error {
		// Creates go first: they are the likeliest to be refused, and until then no row in use has changed.
		for _, creating := range []bool{true, false} {
			for _, row := range r.rows {
				if creating == (row.Before == nil) && ctx.Err() == nil {
					if err := r.move(ctx, row); err != nil {
						return errors.Join(interrupted(ctx), err)
					}
				}
			}
		}
		return interrupted(ctx)
	})
	if err == nil {
		return nil
	}
	for _, row := range slices.Backward(r.rows) {
		if row.written {
			if undoErr := r.undo(context.WithoutCancel(ctx), row); undoErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: the undo failed: %w", row.label, undoErr))
			}
		}
	}
	return err
}

// moveEach writes rows that have nothing to lose, so none is undone for another's failure.
func (r *run) moveEach(ctx context.Context, rows []*rowRun) error {
	var errs []error
	for _, row := range rows {
		if ctx.Err() == nil {
			errs = append(errs, r.move(ctx, row))
		}
	}
	return errors.Join(errs...)
}

func (r *run) move(ctx context.Context, row *rowRun) error {
	if len(row.Write) == 0 {
		return nil
	}
	verb := "update the row"
	if row.Before == nil {
		verb = "create the row"
	}
	if err := r.write(ctx, row, mcpd.Write{Fields: row.Write, SkipAuthCheck: r.goal.SkipAuthCheck}); err != nil {
		return r.writeError(row, verb, err)
	}
	if unproved := row.now.Differs(provedPart(row.Target())); r.goal.Verify && len(unproved) > 0 {
		return row.changedError("gave it " + row.Show(unproved[0], row.now.Fields()[unproved[0]]))
	}
	return nil
}

// write creates or updates the row, and records what mcpd may now hold.
func (r *run) write(ctx context.Context, row *rowRun, w mcpd.Write) (err error) {
	var now mcpd.Row
	if row.Before == nil {
		now, err = r.client.Create(ctx, row.Name, w)
	} else {
		now, err = r.client.Update(ctx, row.Before.ID, w)
	}
	if now.ID != "" {
		r.observe(row, now)
	}
	if e := mcpd.Details(err); e.MayHaveApplied && e.Kind != mcpd.Ignored {
		row.written, row.unsure = true, true
	}
	return err
}

func (r *run) observe(row *rowRun, now mcpd.Row) {
	r.saw(now)
	row.now, row.unsure = &now, false
	row.written = row.Before == nil || len(now.Differs(row.earlierValues())) > 0
}

// earlierValues returns what the written fields held before.
func (row *rowRun) earlierValues() mcpd.Fields {
	before, fields := row.Before.Fields(), mcpd.Fields{}
	for field := range row.Write {
		fields[field] = before[field]
	}
	if row.Before.Tier == "" {
		delete(fields, mcpd.FieldTier) // a tier cannot be cleared
	}
	return fields
}

func (r *run) undo(ctx context.Context, row *rowRun) error {
	if row.Before == nil {
		return r.undoCreate(ctx, row)
	}
	earlier := row.earlierValues()
	if !row.unsure {
		// The failure may have taken a while, and what someone else has written since is not ours to undo.
		if now, err := r.client.Get(ctx, row.Before.ID); err == nil {
			for _, field := range now.Differs(row.now.Fields()) {
				delete(earlier, field)
				delete(row.Write, field)
			}
			r.observe(row, now)
		}
	}
	var err error
	if row.written {
		// The earlier backend may be stopped, and a check of its key must not block the way back.
		err = r.write(ctx, row, mcpd.Write{Fields: earlier, SkipAuthCheck: true})
	}
	if err != nil && row.unsure {
		if now, readErr := r.client.Get(ctx, row.Before.ID); readErr == nil {
			r.observe(row, now)
		}
	}
	if !row.written {
		return nil
	}
	return err
}

func (r *run) undoCreate(ctx context.Context, row *rowRun) error {
	if row.now == nil {
		now, err := r.client.Get(ctx, row.Name)
		switch {
		case mcpd.IsNotFound(err):
			row.written, row.unsure = false, false
			return nil
		case err != nil:
			return err
		case now.Virtual() || len(now.Differs(row.Write)) > 0:
			return fmt.Errorf("the row of that name (id %s) is not as it was sent, so it may be someone else's and is left alone", now.ID)
		}
		r.observe(row, now)
	}
	if _, err := r.delete(ctx, row.Name, row.now.ID); err != nil {
		return err
	}
	row.now, row.written, row.unsure = nil, false, false
	return nil
}
