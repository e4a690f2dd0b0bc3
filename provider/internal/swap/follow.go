package swap

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// This file keeps the old row of a rename working. It cannot be deleted while a project or an agent uses it, so until
// then it gets the model and the backend of the row that took its place.

// successor returns the index of the step that took a removed row's place, or -1.
func (p Plan) successor(row *mcpd.Row) int {
	if i := slices.IndexFunc(p.Steps, func(s Step) bool { return s.Earlier == row }); i >= 0 {
		return i
	}
	return slices.IndexFunc(p.Steps, func(s Step) bool { return s.tier() == row.Tier || len(p.Steps) == 1 })
}

// follower is what a run has done about one of a step's Followers.
type follower struct {
	row *mcpd.Row
	err error
}

func (f follower) describe(step Step, before *mcpd.Row) string {
	switch {
	case f.row != nil:
		return step.holds(f.row) + " (moved to the new model too)"
	case f.err != nil:
		return fmt.Sprintf("%s (its users fail once that model stops, because it could not be moved: %v)", step.holds(before), f.err)
	}
	return step.holds(before) + " (not written)"
}

// follow gives a step's followers all that was proved of its row. With onlyIfDown, it skips those that are not on the
// very backend that was found to be down.
func (r *run) follow(ctx context.Context, o outcome, onlyIfDown bool) {
	if o.Row == nil {
		return
	}
	proved := provedPart(o.Row.Fields())
	for _, old := range o.Followers {
		changes := old.Differs(proved)
		stated := slices.ContainsFunc(changes, func(field mcpd.Field) bool { _, ok := o.Fields[field]; return ok })
		if !stated || r.followers[old.Name].row != nil || onlyIfDown && len(old.Differs(provedPart(o.InUse().Fields()))) > 0 {
			continue
		}
		if slices.Contains(changes, mcpd.FieldType) { // mcpd may ignore that one field, and leave a row that was never proved
			r.followers[old.Name] = follower{err: fmt.Errorf("its type is not that of %s", o.Label)}
			continue
		}
		write := mcpd.Write{Fields: mcpd.Fields{}, SkipAuthCheck: true} // the new row has passed that check
		for _, field := range changes {
			write.Fields[field] = proved[field]
		}
		now, err := r.client.Update(ctx, old.ID, write)
		if r.followers[old.Name] = (follower{err: err}); err == nil {
			r.followers[old.Name] = follower{row: &now}
			r.saw(now)
		}
	}
}

// whileHeld says what becomes of a row that could not be deleted.
func (r *run) whileHeld(name string) string {
	const stays = "It stays in ids, and the next run tries again"
	for _, o := range r.outcomes {
		if !slices.ContainsFunc(o.Followers, func(row *mcpd.Row) bool { return row.Name == name }) {
			continue
		} else if err := r.followers[name].err; err != nil {
			return fmt.Sprintf("%s. It could not be moved to %s, so its users fail once its own model stops: %v", stays, o.model(), err)
		}
		return fmt.Sprintf("%s. Until then it follows %s, and is on %s", stays, o.Label, o.model())
	}
	return stays
}
