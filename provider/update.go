package provider

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// updateRows is an update from end to end: the goal, carrying it out, and the next state.
func (o *operation) updateRows(l layout, inputs, state model, ignore ignored) (_ model, err error) {
	goal := o.goal(l, inputs, state, ignore)
	if inputs.gateway().URL.Set {
		if goal.Gateway, err = o.gateway(inputs.gateway()); err != nil {
			return model{}, err
		}
	}
	result, err := o.registry.Apply(o.ctx, goal, o)
	return nextState(inputs, state, result, o.url), err
}

// deleteRows is an update to no rows.
func (o *operation) deleteRows(state model) error {
	result, err := o.registry.Apply(o.ctx, o.goal(layout{}, model{}, state, nil), o)
	if err != nil && !result.Done && state.adopts() && !errors.Is(err, swap.ErrOtherMcpd) {
		o.Warn(fmt.Sprintf("%v\nThe rows are under adopt: true and stay in any case, but a trial row may be left", err))
		return nil
	}
	return withStoredTokenHint(err)
}

func withStoredTokenHint(err error) error {
	if mcpd.Details(err).Status == http.StatusUnauthorized {
		return fmt.Errorf("%w\nrefresh and destroy use the token stored in the stack's state until a plain pulumi up stores the new one", err)
	}
	return err
}
