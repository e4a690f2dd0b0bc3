package swap

import (
	"context"
	"fmt"
	"maps"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// earlierValues returns what the written fields held before.
func (s Step) earlierValues() mcpd.Fields {
	before, fields := s.Before.Fields(), mcpd.Fields{}
	for field := range s.Write {
		fields[field] = before[field]
	}
	if s.Before.Tier == "" {
		delete(fields, mcpd.FieldTier) // a tier cannot be cleared
	}
	return fields
}

// undo puts a row back as it was before this run wrote it.
func (r *run) undo(ctx context.Context, o outcome) (_ outcome, err error) {
	switch {
	case o.Effect == untouched:
		return o, nil
	case o.Before == nil:
		return r.undoCreate(ctx, o)
	case o.Effect == written:
		// The failure may have taken a while, and what someone else has written since is not ours to undo.
		if now, err := r.client.Get(ctx, o.Before.ID); err == nil {
			o.Write = maps.Clone(o.Write)
			for _, field := range now.Differs(o.Row.Fields()) {
				delete(o.Write, field)
			}
			o = r.observe(o, now)
		}
	}
	if o.Effect != untouched {
		// The earlier backend may be stopped, and a check of its key must not block the way back.
		o, err = r.write(ctx, o, mcpd.Write{Fields: o.earlierValues(), SkipAuthCheck: true})
	}
	if err != nil && o.Effect == inDoubt {
		if now, readErr := r.client.Get(ctx, o.Before.ID); readErr == nil {
			o = r.observe(o, now)
		}
	}
	if o.Effect == untouched {
		return o, nil
	}
	return o, err
}

func (r *run) undoCreate(ctx context.Context, o outcome) (outcome, error) {
	if o.Row == nil {
		now, err := r.client.Get(ctx, o.Name)
		switch {
		case mcpd.IsNotFound(err):
			return outcome{Step: o.Step}, nil
		case err != nil:
			return o, err
		case now.Virtual() || len(now.Differs(o.Write)) > 0:
			return o, fmt.Errorf("the row of that name (id %s) is not as it was sent, so it may be someone else's and is left alone", now.ID)
		}
		o = r.observe(o, now)
	}
	if _, err := r.delete(ctx, o.Name, o.Row.ID); err != nil {
		return o, err
	}
	return outcome{Step: o.Step}, nil
}
