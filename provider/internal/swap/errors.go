package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/internal/advice"
	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// failure puts a verdict's faults into words. It is nil when there are none.
func (r *run) failure(ctx context.Context, v verdict) error {
	var errs []error
	for _, fault := range v.Faults {
		err := r.explain(ctx, v, fault)
		// A row that is down is written again after a failed switch, and may fail in the same way.
		if !slices.ContainsFunc(errs, func(said error) bool { return strings.Contains(said.Error(), err.Error()) }) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (r *run) explain(ctx context.Context, v verdict, fault measure.Measurement) error {
	if lost, ok := errors.AsType[*loss](fault.Err); ok {
		return lossError(ctx, r.plan.Steps[lost.row], v.Rows[lost.row])
	}
	if dead, ok := errors.AsType[*deadRival](fault.Err); ok {
		return r.plan.Steps[dead.row].rivalError(dead.error)
	}
	switch fault.Action {
	case gatewayList.Action:
		return gatewayError(fault.Err)
	case makeTrial, moveRow, switching.Action:
		return fault.Err // a write explains its own failure
	}
	return r.probeError(r.plan.Steps[slices.IndexFunc(r.plan.Steps, func(s Step) bool { return s.proving() == fault.Row })], fault.Err)
}

func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] }

func (r *run) probeError(step Step, err error) error {
	model := step.model()
	problem := model + " does not answer"
	fix := sentence(advice.For(err, advice.Ways{
		SetModel: step.SetModel, WaitLonger: "raise verifyTimeout", Permit: "give the token run:llms, or set verify: false",
	}))
	switch kind := mcpd.KindOf(err); {
	case kind == "":
		return fmt.Errorf("%s: %s was not probed: %w", step.Label, model, err)
	case kind.Temporary():
		problem = model + " did not answer within " + short(r.goal.VerifyTimeout)
	case hidden(err) && step.TrialName != "":
		problem, fix = "cannot verify the row", trialPermission+". Give it those, or set verify: false"
	case kind == mcpd.Forbidden, kind == mcpd.TokenRefused:
		problem = "cannot verify the row"
	}
	if dropped := step.Dropped(); len(dropped) > 0 {
		fix += fmt.Sprintf(". A renamed row holds only what the program sets, and that leaves out the %v of the row that it replaces", dropped)
	}
	return fmt.Errorf("%s: %s: %w\n%s", step.Label, problem, err, fix)
}

const createTrial = "create a trial row"

func (r *run) writeError(step Step, verb string, err error) error {
	var fix string
	switch e := mcpd.Details(err); {
	case e.Kind == mcpd.Ignored && step.Before != nil && slices.Contains(e.Fields, mcpd.FieldType):
		fix = "This mcpd cannot change a row's type. Give the row a new name, or delete it in mcpd and run up to make it afresh"
	case (e.Kind == mcpd.BadRequest || slices.Contains(e.Fields, mcpd.FieldVisibility)) && step.private() && strings.HasPrefix(verb, "create"):
		fix = "The row is private, so its copy must be. If this mcpd cannot make a private row, keep the row's name and set verify: false"
	case e.Kind == mcpd.Ignored:
		fix = "Take that out of the program, or give it the value that mcpd stores"
	case e.Kind == mcpd.Conflict && step.Before == nil && r.goal.Owned[step.Name] != "":
		fix = "This resource's row may be hidden from the token; its id is kept. Use a token that may view the row"
	case e.Kind == mcpd.Conflict && step.Before == nil:
		fix = "The name is taken by a row that this token may not view, or that was just made. Use a token that may view it, or another name"
	case e.Kind == mcpd.BadKey:
		fix = "The backend refused the key. Check url and apiKeyRef, or set skipAuthCheck: true"
	case e.Kind == mcpd.Forbidden && verb == createTrial:
		fix = "A change is proved on a trial row, so the token needs the permission to create and delete rows (edit:llms). Give it that, or set verify: false"
	case hidden(e.Unwrap()) && verb == createTrial:
		fix = trialPermission + ". Give it those, or set verify: false"
	default:
		return fmt.Errorf("%s: cannot %s: %w", step.Label, verb, err)
	}
	return fmt.Errorf("%s: cannot %s: %w\n%s", step.Label, verb, err, fix)
}
