package swap

import (
	"context"
	"fmt"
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

	turn *semaphore.Weighted  // a lock that a cancelled caller can stop waiting for
	rows map[string]*mcpd.Row // by name: the last list, and our writes since. A row is replaced, never changed
	// Of the last list:
	err          error
	began, ended time.Time
}

// NewRegistry returns a view that has read nothing yet.
func NewRegistry(client *mcpd.Client) *Registry {
	return &Registry{client: client, turn: semaphore.NewWeighted(1)}
}

// View calls read with the live rows by name. It may keep a row, but not the map.
func (r *Registry) View(ctx context.Context, read func(live map[string]*mcpd.Row)) error {
	return r.view(ctx, func() bool { return time.Since(r.ended) <= listLife }, read)
}

// Resolve picks from a list that begins after this call, since the caller may depend on a change that another
// provider has just made. Callers that wait together share one list.
func (r *Registry) Resolve(ctx context.Context, tier mcpd.Tier, prefer []string) (choice resolver.Choice, err error) {
	asked := time.Now()
	err = r.view(ctx, func() bool { return r.began.After(asked) }, func(map[string]*mcpd.Row) { choice = r.pick(tier, prefer) })
	return choice, err
}

func (r *Registry) view(ctx context.Context, fresh func() bool, read func(map[string]*mcpd.Row)) error {
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.turn.Release(1)
	if !fresh() {
		began := time.Now()
		rows, err := r.client.List(ctx)
		if err != nil {
			err = fmt.Errorf("cannot list the rows: %w", err)
			// A caller in a hurry gives up early, and its failure is not the others'.
			if _, hurried := ctx.Deadline(); hurried || ctx.Err() != nil {
				return err
			}
		} else {
			r.rows = make(map[string]*mcpd.Row, len(rows))
			for i := range rows {
				r.rows[rows[i].Name] = &rows[i]
			}
		}
		r.err, r.began, r.ended = err, began, time.Now()
	}
	if r.err == nil {
		read(r.rows)
	}
	return r.err
}

// Plan plans a goal against the live rows.
func (r *Registry) Plan(ctx context.Context, goal Goal) (Plan, error) {
	var plan Plan
	err := r.View(ctx, func(live map[string]*mcpd.Row) { plan = NewPlan(goal, live) })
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
			r.ended = time.Time{}
		}
	})
}

// saw records what a write left in mcpd.
func (r *Registry) saw(row mcpd.Row) { r.locked(func() { r.rows[row.Name] = &row }) }

// delete removes a row from mcpd and from the view.
func (r *Registry) delete(ctx context.Context, name, id string) (found bool, err error) {
	found, err = r.client.Delete(ctx, id)
	r.locked(func() {
		if row := r.rows[name]; err == nil && row != nil && row.ID == id {
			delete(r.rows, name)
		}
	})
	return found, err
}

// Pick resolves a tier on the rows last seen, with no request.
func (r *Registry) Pick(tier mcpd.Tier, prefer []string) (result resolver.Result) {
	r.locked(func() { result = r.pick(tier, prefer).Result })
	return result
}

func (r *Registry) pick(tier mcpd.Tier, prefer []string) resolver.Choice {
	rows := make([]mcpd.Row, 0, len(r.rows)/2)
	for _, row := range r.rows {
		if row.Tier == tier {
			rows = append(rows, *row)
		}
	}
	return resolver.Pick(rows, tier, prefer)
}
