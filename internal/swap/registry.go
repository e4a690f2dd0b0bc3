package swap

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// One list serves every resource that asks within this time, so that the lists of a run do not grow with its
// resources. mcpd has no way to guard a write against an edit made after a read, however fresh the read.
const listLife = 2 * time.Second

// Registry is one run's view of mcpd. It is safe for concurrent use.
type Registry struct {
	client *mcpd.Client

	turn   *semaphore.Weighted // a lock that a cancelled caller can stop waiting for
	rows   map[string]mcpd.Row // by name: the last list, and our writes since
	err    error               // of the last list
	listed time.Time
}

// NewRegistry returns a view that has read nothing yet.
func NewRegistry(client *mcpd.Client) *Registry {
	return &Registry{client: client, turn: semaphore.NewWeighted(1)}
}

// View calls read with the live rows by name, which it must not keep.
func (r *Registry) View(ctx context.Context, read func(live map[string]mcpd.Row)) error {
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.turn.Release(1)
	if time.Since(r.listed) > listLife {
		rows, err := r.client.List(ctx)
		if err != nil {
			err = fmt.Errorf("cannot list the rows: %w", err)
			// A caller in a hurry gives up early, and its failure is not the others'.
			if _, hurried := ctx.Deadline(); hurried || ctx.Err() != nil {
				return err
			}
		} else {
			r.rows = make(map[string]mcpd.Row, len(rows))
			for _, row := range rows {
				r.rows[row.Name] = row
			}
		}
		r.err, r.listed = err, time.Now()
	}
	if r.err == nil {
		read(r.rows)
	}
	return r.err
}

// Plan plans a goal against the live rows.
func (r *Registry) Plan(ctx context.Context, goal Goal) (Plan, error) {
	var plan Plan
	err := r.View(ctx, func(live map[string]mcpd.Row) { plan = NewPlan(goal, live) })
	for _, step := range plan {
		for _, row := range []*mcpd.Row{step.Before, step.Earlier} {
			if row != nil {
				for _, field := range append(slices.Clone(step.Secret), mcpd.FieldExtraConfig) {
					redact.Add(ctx, field.Plain(row.Fields()[field]))
				}
			}
		}
	}
	return plan, err
}

func (r *Registry) locked(f func()) {
	_ = r.turn.Acquire(context.Background(), 1) // cannot fail without a deadline
	defer r.turn.Release(1)
	f()
}

// forgetFailure has the next view try mcpd again: the same run may just have deployed it.
func (r *Registry) forgetFailure() {
	r.locked(func() {
		if r.err != nil {
			r.listed = time.Time{}
		}
	})
}

// saw records what a write left in mcpd.
func (r *Registry) saw(row mcpd.Row) { r.locked(func() { r.rows[row.Name] = row }) }

// delete removes a row from mcpd and from the view.
func (r *Registry) delete(ctx context.Context, name, id string) error {
	err := r.client.Delete(ctx, id)
	r.locked(func() {
		if err == nil && r.rows[name].ID == id {
			delete(r.rows, name)
		}
	})
	return err
}

// Pick resolves a tier on the rows last seen, with no request.
func (r *Registry) Pick(tier mcpd.Tier, prefer []string) resolver.Result {
	var rows []mcpd.Row
	r.locked(func() {
		for row := range maps.Values(r.rows) {
			if row.Tier == tier {
				rows = append(rows, row)
			}
		}
	})
	return resolver.Pick(rows, tier, prefer).Result
}
