package swap

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// One list serves every resource that asks within this time, so that the lists of a run do not grow with its
// resources. mcpd has no way to guard a write against an edit made after a read, however fresh the read.
const listLife = 2 * time.Second

// ErrOtherMcpd marks a goal whose rows are not at this address.
var ErrOtherMcpd = errors.New("this is another mcpd")

// Mcpd is what a swap needs of mcpd. An [mcpd.Client] is one.
type Mcpd interface {
	URL() string
	List(ctx context.Context) ([]mcpd.Row, error)
	Get(ctx context.Context, idOrName string) (mcpd.Row, error)
	Create(ctx context.Context, name string, w mcpd.Write) (mcpd.Row, error)
	Update(ctx context.Context, id string, w mcpd.Write) (mcpd.Row, error)
	Delete(ctx context.Context, id string) (found bool, err error)
	Projects(ctx context.Context) ([]mcpd.Project, error)
	Try(ctx context.Context, name string, q mcpd.Question) (mcpd.Reply, error)
}

// Registry is one run's view of mcpd. It is safe for concurrent use.
type Registry struct {
	client Mcpd
	prefer map[mcpd.Tier][]string
	claims *claims.Book
	turns  *measure.Turns // for the probes of all resources, which may share a server

	projects projectList

	lock *semaphore.Weighted // a lock that a cancelled caller can stop waiting for
	live Live                // the last list, and our writes since. A row is replaced, never changed
	ours map[string]bool     // the names of this run's trial rows, which live leaves out
	// Of the last list:
	err          error
	began, ended time.Time
}

// NewRegistry returns a view that has read nothing yet.
func NewRegistry(client Mcpd, prefer map[mcpd.Tier][]string, book *claims.Book) *Registry {
	return &Registry{
		client: client, prefer: prefer, claims: book,
		turns: measure.NewTurns(math.MaxInt32), lock: semaphore.NewWeighted(1), ours: map[string]bool{},
	}
}

// View calls read with the live rows. It may keep a row, but nothing else of them.
func (r *Registry) View(ctx context.Context, read func(Live)) error {
	return r.view(ctx, func() bool { return time.Since(r.ended) <= listLife }, read)
}

// viewAfresh is View on a list that begins after this call. Callers that wait together share one.
func (r *Registry) viewAfresh(ctx context.Context, read func(Live)) error {
	asked := time.Now()
	return r.view(ctx, func() bool { return r.began.After(asked) }, read)
}

func (r *Registry) view(ctx context.Context, fresh func() bool, read func(Live)) error {
	if err := r.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.lock.Release(1)
	if !fresh() {
		began := time.Now()
		rows, err := r.client.List(ctx)
		if err != nil {
			err = fmt.Errorf("cannot list the rows: %w", err)
			// Do not cache an error that this caller's own deadline may have caused.
			if _, hurried := ctx.Deadline(); hurried || ctx.Err() != nil {
				return err
			}
		} else {
			r.store(rows)
		}
		r.err, r.began, r.ended = err, began, time.Now()
	}
	if r.err == nil {
		read(r.live)
	}
	return r.err
}

func (r *Registry) store(rows []mcpd.Row) {
	r.live = Live{Rows: make(map[string]*mcpd.Row, len(rows)), At: time.Now(), Prefer: r.prefer, Declared: r.declared, Moving: r.moving}
	for i := range rows {
		row := &rows[i]
		if _, trial := parseTrialName(row.Name); !trial {
			r.live.Rows[row.Name] = row
		} else if !r.ours[row.Name] {
			r.live.Trials = append(r.live.Trials, row)
		}
	}
}

// Plan plans a goal against the live rows.
func (r *Registry) Plan(ctx context.Context, goal Goal) (plan Plan, _ error) {
	var other error
	if err := r.View(ctx, func(live Live) { plan, other = NewPlan(goal, live), r.checkAddress(ctx, goal, live) }); err != nil {
		return Plan{}, err
	}
	for _, step := range plan.Steps {
		// The row's owner may reach mcpd at another address, or delete the row before this resource's turn.
		if row := step.Before; row != nil && row.ID != plan.Owned[row.Name] && goal.By.URN != "" {
			r.claims.Add(claims.Row(row.Name, row.ID), goal.By)
		}
		if step.NeedsTrial() && goal.By.URN != "" {
			claim := goal.By
			// An LlmRow may depend on the Llm, whose update must then know from the preview that this row will follow.
			claim.Preview = claim.Preview && step.Place == ""
			r.claims.Add(claims.Moving(r.client.URL(), step.Name), claim)
		}
		for _, row := range append([]*mcpd.Row{step.Before, step.Earlier}, step.Followers...) {
			step.hideSecrets(ctx, row)
		}
	}
	return plan, other
}

func (r *Registry) claimOn(name, id string) (claims.Claim, bool) {
	return r.claims.On(claims.Name(r.client.URL(), name), claims.Row(name, id))
}

func (r *Registry) declared(row *mcpd.Row) bool {
	_, ok := r.claimOn(row.Name, row.ID)
	return ok
}

func (r *Registry) moving(row *mcpd.Row) bool {
	_, ok := r.claims.On(claims.Moving(r.client.URL(), row.Name))
	return ok
}

// hideSecrets notes the secret fields of a live row, if there is one, since mcpd's errors may quote them.
func (w Want) hideSecrets(ctx context.Context, row *mcpd.Row) {
	if row == nil {
		return
	}
	held := row.Fields()
	for _, field := range w.Secret {
		redact.Add(ctx, clean.Plain(field, held[field]))
	}
}

// checkAddress refuses an mcpd at another address that has none of the goal's rows.
func (r *Registry) checkAddress(ctx context.Context, goal Goal, live Live) error {
	if goal.OwnedAt == "" || goal.OwnedAt == r.client.URL() || len(goal.Owned) == 0 {
		return nil
	}
	for name, id := range goal.Owned {
		if live.holds(name, id) {
			return nil
		}
	}
	was := goal.OwnedAt
	if goal.OwnedAtSecret {
		was = redact.Mask
	}
	return fmt.Errorf(`%w: this resource's rows are at %s, and %s has none of their ids. Nothing was written
ways on:
  - If the address is a mistake, set mcpctl:mcpdUrl or MCPD_URL back.
  - To move to the new mcpd, run pulumi state delete on this resource, which leaves the old rows alone. Then up makes the
    rows there, or takes them over with adopt: true`, ErrOtherMcpd, was, redact.Value(ctx, r.client.URL()))
}

func (r *Registry) locked(f func()) {
	_ = r.lock.Acquire(context.Background(), 1) // cannot fail without a deadline
	defer r.lock.Release(1)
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
func (r *Registry) saw(row mcpd.Row) { r.locked(func() { r.live.Rows[row.Name] = &row }) }

// delete removes a row from mcpd and from the view.
func (r *Registry) delete(ctx context.Context, name, id string) (found bool, err error) {
	if found, err = r.client.Delete(ctx, id); err == nil {
		r.locked(func() {
			r.live.Trials = slices.DeleteFunc(r.live.Trials, func(row *mcpd.Row) bool { return row.ID == id })
			if r.live.holds(name, id) {
				delete(r.live.Rows, name)
			}
		})
	}
	return found, err
}

// Resolve picks from a list that begins after this call, since the caller may depend on a change that another
// provider has just made.
func (r *Registry) Resolve(ctx context.Context, tier mcpd.Tier, prefer []string) (choice resolver.Choice, err error) {
	err = r.viewAfresh(ctx, func(live Live) {
		choice = resolver.Pick(append(inTier(live.Rows, tier), values(live.Trials)...), tier, prefer)
	})
	return choice, err
}

// pick returns the name of the real row that fills a tier, and why, with no request.
func (r *Registry) pick(tier mcpd.Tier) (pick resolver.Result) {
	r.locked(func() { pick = resolver.Pick(inTier(r.live.Rows, tier), tier, r.prefer[tier]).Result })
	return pick
}

func inTier(rows map[string]*mcpd.Row, tier mcpd.Tier) (found []mcpd.Row) {
	for _, row := range rows {
		if row.Tier == tier {
			found = append(found, *row)
		}
	}
	return found
}

func values(rows []*mcpd.Row) (copies []mcpd.Row) {
	for _, row := range rows {
		copies = append(copies, *row)
	}
	return copies
}
