package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// undo takes back every write, but never trades a row that answers for one that does not.
func (r *run) undo(ctx context.Context) error {
	var errs []error
	// Rows that did not pass go first, since callers may be failing on them now.
	for _, passed := range []bool{false, true} {
		for _, c := range slices.Backward(r.changes) {
			if !c.dirty || c.passed != passed {
				continue
			}
			r.say.Progress("undoing the write to " + c.Name)
			if err := guard.Recover(func() error { return r.undoOrSpare(ctx, c) }); err != nil {
				errs = append(errs, fmt.Errorf("%s: the undo failed: %w", c.Name, err))
			}
		}
	}
	return errors.Join(errs...)
}

func (r *run) undoOrSpare(ctx context.Context, c *change) error {
	// Undo goes on after a Ctrl-C. The client's timeout bounds each request.
	steady := context.WithoutCancel(ctx)
	remade := c.Before == nil && r.goal.Owned[c.Name] != "" && ctx.Err() == nil
	if c.passed && (remade || c.Earlier != nil && r.dead(ctx, c.Earlier.Name)) {
		c.spared = true
		return nil
	}
	if err := r.takeBack(steady, c); err != nil {
		return err
	}
	// A row is called with its own model and backend, so the earlier ones can be tried only once they are back.
	if c.passed && c.Earlier == nil && c.Before != nil && r.dead(ctx, c.Name) {
		if err := r.write(steady, c, mcpd.Write{Fields: c.Write, SkipAuthCheck: true}); err != nil {
			return fmt.Errorf("its earlier model does not answer, and the new one could not be put back: %w", err)
		}
		c.spared = true
	}
	return nil
}

// dead gives a row one try. A try that never reached the model proves nothing.
func (r *run) dead(ctx context.Context, name string) bool {
	if ctx.Err() != nil {
		return false
	}
	r.say.Progress("trying the earlier model of " + name)
	try, cancel := context.WithTimeout(ctx, r.goal.VerifyTimeout)
	defer cancel()
	err := r.client.ProbeOnce(try, name)
	return err != nil && ctx.Err() == nil && (try.Err() != nil || !mcpd.StoppedShort(err) && !httpjson.Denied(err))
}

// restore returns the earlier values of the fields that were written.
func (c *change) restore() mcpd.Fields {
	earlier, fields := c.Before.Fields(), mcpd.Fields{}
	for field := range c.Write {
		fields[field] = earlier[field]
	}
	if c.Before.Tier == "" {
		delete(fields, mcpd.FieldTier) // a tier cannot be cleared
	}
	return fields
}

func (r *run) takeBack(ctx context.Context, c *change) error {
	if c.Before != nil {
		// The earlier backend may be stopped, and a check of its key must not block the way back.
		err := r.write(ctx, c, mcpd.Write{Fields: c.restore(), SkipAuthCheck: true})
		if err != nil && c.unsure {
			if row, readErr := r.client.Get(ctx, c.Before.ID); readErr == nil {
				r.observe(c, row)
			}
		}
		if !c.dirty {
			return nil
		}
		return err
	}
	if c.now == nil {
		row, err := r.client.Get(ctx, c.Name)
		switch {
		case mcpd.IsNotFound(err):
			c.dirty, c.unsure = false, false
			return nil
		case err != nil:
			return err
		case !mcpd.Write{Fields: c.Write}.Made(row):
			return fmt.Errorf("the row of that name (id %s) is not as it was sent, so it may be someone else's and is left alone", row.ID)
		}
		r.observe(c, row)
	}
	if _, err := r.delete(ctx, c.Name, c.now.ID); err != nil {
		return err
	}
	c.now, c.dirty, c.unsure = nil, false, false
	return nil
}

// describe says what mcpd holds after a failure, and what to do next.
func (r *run) describe() string {
	lines := []string{"mcpd is as it was before this run:"}
	next := "Mend the cause and run pulumi up again"
	for _, c := range r.changes {
		if c.dirty {
			lines[0] = "The rows are mixed. mcpd holds:"
			next = "Mend the cause and run pulumi up: with this program it finishes the change, and with the earlier one it goes back"
		}
		lines = append(lines, "  "+c.Name+": "+c.describe())
		if c.Earlier != nil {
			lines = append(lines, "  "+c.Earlier.Name+": "+holds(c.Earlier, nil)+" (not written)")
		}
	}
	return strings.Join(append(lines, next), "\n")
}

func (c *change) describe() string {
	switch {
	case c.unsure && c.now == nil:
		return "not known. If the row was made, this resource does not own it: delete it in mcpd, or set adopt: true"
	case c.unsure:
		return fmt.Sprintf("not known: either its earlier model %q or the new %q", c.Before.Model, c.model())
	case c.now == nil:
		return "no row that this token may view"
	case c.spared && c.Before == nil && c.Earlier == nil:
		return holds(c.now, nil) + " (kept on the new model, which answers, because the row was gone)"
	case c.spared:
		return holds(c.now, c.Differs) + " (kept on the new model, which answers, because its earlier model does not)"
	case c.dirty:
		return holds(c.now, c.Differs) + " (written by this run)"
	case len(c.Write) > 0:
		return holds(c.now, c.Differs) + " (as before)"
	}
	return holds(c.now, nil) + " (not written)"
}

func holds(row *mcpd.Row, also []mcpd.Field) string {
	var parts []string
	for _, field := range mcpd.AllFields() {
		if field == mcpd.FieldTier || field == mcpd.FieldModel || slices.Contains(also, field) {
			parts = append(parts, Show(row, field))
		}
	}
	return strings.Join(parts, ", ")
}

// Show gives one field of a row for a message.
func Show(row *mcpd.Row, field mcpd.Field) string {
	switch value := field.Plain(row.Fields()[field]); {
	case value == nil:
		return "no " + string(field)
	case field == mcpd.FieldExtraConfig:
		return "extraConfig " + redact.Mask
	case field == mcpd.FieldAPIKeyRef:
		return fmt.Sprintf("apiKeyRef %q/%q", row.APIKeyRef.Name, row.APIKeyRef.Key)
	default:
		return fmt.Sprintf("%s %q", field, value)
	}
}
