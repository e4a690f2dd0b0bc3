package resolver

import (
	"context"
	"fmt"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// Answer is a completion, and the row that was asked.
type Answer struct {
	mcpd.Completion
	// Model is empty for a pinned row, which is called without being read.
	Name, Model string
}

// MissError is an inference that had no row to call.
type MissError struct {
	Cause  Cause
	Reason string
}

func (e *MissError) Error() string { return e.Reason }

// Infer resolves the tier and calls that row through mcpd. If the row has gone, as after a rename, it resolves
// afresh once. Only ctx bounds the wait for the model.
//
// The error is a [MissError] when no row fills the tier, and wraps [mcpd.ErrEmptyCompletion] when the reply has no text.
func (r *Resolver) Infer(ctx context.Context, tier Tier, chat mcpd.Chat) (Answer, error) {
	row := r.Resolve(ctx, tier)
	answer, err := r.call(ctx, row, chat)
	if mcpd.IsNotFound(err) && !mcpd.UnknownModel(err) {
		if next := r.choose(ctx, tier, true).Result; next.Found && next.ID != row.ID || next.Cause == EmptyTier {
			return r.call(ctx, next, chat)
		}
	}
	return answer, err
}

func (r *Resolver) call(ctx context.Context, row Result, chat mcpd.Chat) (Answer, error) {
	if !row.Found {
		return Answer{}, &MissError{row.Cause, row.Reason}
	}
	completion, err := r.client.Infer(ctx, row.Name, chat)
	if err != nil {
		err = fmt.Errorf("%s: %w", row.Name, err)
	}
	return Answer{Completion: completion, Name: row.Name, Model: row.Model}, err
}
