package resolver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/retry"
)

// maxFailovers bounds the further rows that one call tries, since each costs a request.
const maxFailovers = 4

// Answer is a completion, and the row that was asked.
type Answer struct {
	mcpd.Completion
	// Model is empty for a pinned row, which is called without being read.
	Name, Model string
}

// MissError is an inference that had no row to call.
type MissError struct {
	Cause  mcpd.Kind
	Reason string
	// Err is why the rows could not be listed, if they could not.
	Err error
}

func (e *MissError) Error() string { return e.Reason }

// Unwrap gives Err, if there is one, and the cause as an [mcpd.Error], so that [mcpd.KindOf] always has an answer.
func (e *MissError) Unwrap() []error {
	cause := &mcpd.Error{Kind: e.Cause, Message: e.Reason}
	if e.Err == nil {
		return []error{cause}
	}
	return []error{e.Err, cause}
}

// Infer resolves the tier and calls that row through mcpd. If the row has gone, as after a rename, it resolves
// afresh once. Only ctx bounds the wait for the model.
//
// The error is a [MissError] when no row fills the tier, and wraps [mcpd.ErrEmptyCompletion] when the reply has no text.
func (r *Resolver) Infer(ctx context.Context, tier Tier, chat mcpd.Chat) (Answer, error) {
	var answer Answer
	err := r.call(ctx, tier, func(ctx context.Context, row Candidate) (err error) {
		answer.Name, answer.Model = row.Name, row.Model
		answer.Completion, err = r.client.Infer(ctx, row.Name, chat)
		return err
	})
	if errors.As(err, new(*MissError)) {
		return Answer{}, err
	}
	return answer, err
}

// sender sends one prompt to one row.
type sender func(context.Context, Candidate) error

// call is the one path of a call by tier: resolve, send, and resolve afresh once if the row has gone.
func (r *Resolver) call(ctx context.Context, typed Tier, send sender) error {
	tier, err := mcpd.ParseTier(string(typed))
	if err != nil {
		return &MissError{Cause: UnknownTier, Reason: unknownTier(err).Reason}
	}
	listed := r.read(ctx)
	choice := listed.choice(tier)
	if listed.err != nil && ctx.Err() == nil {
		// Use the last known row. If mcpd is down, the inference will fail and say so.
		r.cache.Lock()
		if good := r.cache.good; good != nil && good.choice(tier).Found {
			choice = good.choice(tier)
		}
		r.cache.Unlock()
	}
	if err = r.sendTo(ctx, tier, choice, send); choice.Found && mcpd.IsNotFound(err) && !mcpd.Details(err).MayHaveApplied {
		if listed = r.readAfresh(ctx); listed.err == nil && !slices.Equal(r.rowsToTry(listed.choice(tier)), r.rowsToTry(choice)) {
			return r.sendTo(ctx, tier, listed.choice(tier), send)
		}
	}
	return err
}

// sendTo sends to the tier's row and then, with failover, to each next one while the prompt has reached no model.
func (r *Resolver) sendTo(ctx context.Context, tier Tier, choice *Choice, send sender) error {
	if !choice.Found {
		return &MissError{choice.Cause, choice.Reason, choice.Err}
	}
	rows, passedOver := r.rowsToTry(choice), ""
	for ; len(rows) > 1; rows = rows[1:] {
		err := send(retry.Impatient(ctx), rows[0])
		if !mayFailOver(err) {
			return named(rows[0], err, passedOver)
		}
		r.log.WarnContext(ctx, "a call fails over", "tier", tier, "row", rows[0].Name, "next", rows[1].Name, "error", err)
		passedOver += fmt.Sprintf(" (after %s: %v)", rows[0].Name, err)
	}
	return named(rows[0], send(ctx, rows[0]), passedOver)
}

func (r *Resolver) rowsToTry(choice *Choice) []Candidate {
	if !r.failover || !choice.Found {
		return choice.Rows[:min(len(choice.Rows), 1)]
	}
	rows := []Candidate{choice.Rows[0]}
	for _, row := range choice.Rows[1:] {
		if len(rows) > maxFailovers {
			break
		}
		if mcpd.CanInfer(row.Type) == nil {
			rows = append(rows, row)
		}
	}
	return rows
}

func mayFailOver(err error) bool {
	e := mcpd.Details(err)
	return !e.MayHaveApplied && (e.Kind == mcpd.UnknownModel || e.Kind == mcpd.Starting || e.Kind == mcpd.Unavailable)
}

func named(row Candidate, err error, passedOver string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w%s", row.Name, err, passedOver)
}
