package swap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// moment is a wait too short to matter. After a longer one, the rows are read again before any is written.
const moment = time.Second

// Reporter tells the user what is going on.
type Reporter interface {
	// Progress replaces the last progress line.
	Progress(line string)
	Info(line string)
	Warn(message string)
}

// Result is how things stand after Apply, also after one that failed.
type Result struct {
	// Done is set when every row is as wanted. Only the clean-up can have failed.
	Done bool
	// Changed is set when what the resource knew before is no longer true: a row was written, found or is down.
	Changed bool
	// Rows holds, for each wanted row, the row that now stands in its place, or nil if there is none.
	// After a rename that did not happen, that is the earlier row.
	Rows []*mcpd.Row
	// Written holds, for each wanted row, the fields whose write has stayed.
	Written []mcpd.Fields
	// Can holds what each wanted row's model can do. It is nil unless the update has checked that, and has succeeded.
	Can []ability.Levels
	// Owned maps the names of the resource's rows to their ids. A failure adopts no row.
	Owned map[string]string
}

// run is one Apply.
type run struct {
	*Registry
	goal    Goal
	plan    Plan
	planned time.Time
	say     Reporter
	// These have one entry for each step of the plan.
	outcomes []outcome
	trials   []madeTrial
	// followers is by row name.
	followers map[string]follower
}

// Apply plans, proves, switches and cleans up. The error of a failure says what mcpd then holds.
func (reg *Registry) Apply(ctx context.Context, goal Goal, say Reporter) (Result, error) {
	reg.forgetFailure()
	goal.RunID = rand.Text()
	plan, err := reg.Plan(ctx, goal)
	if err != nil {
		return Result{}, err
	}
	if err := plan.Refusals(); err != nil {
		return Result{}, fmt.Errorf("%w\nNothing was written", err)
	}
	r := &run{Registry: reg, goal: goal, plan: plan, planned: time.Now(), say: say, trials: make([]madeTrial, len(plan.Steps)), followers: map[string]follower{}}
	for _, step := range plan.Steps {
		r.outcomes = append(r.outcomes, outcome{Step: step, Row: step.Before})
	}

	v := verdict{Rows: make([]rowVerdict, len(plan.Steps))}
	err = guard.Recover(ctx, func() error { return r.carryOut(ctx, &v) })
	// The clean-up goes on after a Ctrl-C. The client's timeout bounds each request.
	cleanUp := context.WithoutCancel(ctx)
	defer r.warnOfUsers(ctx)
	if err != nil {
		for i, o := range r.outcomes { // an earlier run moved the row, and may have failed to move its followers
			if len(o.Write) == 0 && o.Earlier == nil && v.Rows[i].Wanted.State == measure.Answered && ctx.Err() == nil {
				r.follow(ctx, o, false)
			}
		}
		return r.result(v, false), errors.Join(err, r.deleteTrials(cleanUp, false), errors.New(r.describe(v)))
	}
	result := r.result(v, true)
	for _, o := range r.outcomes {
		r.follow(cleanUp, o, false)
	}
	// The trial rows go last: should the run be killed, they tell the next one which rows it made.
	if err = errors.Join(r.deleteRemoved(cleanUp, result.Owned), r.deleteTrials(cleanUp, true)); err != nil && len(plan.Steps) > 0 {
		err = fmt.Errorf("%w\nThe rest of the update is done", err)
	}
	if r.reportSuccess(v); plan.Checks {
		r.reportAbilities(ctx, v)
	}
	return result, err
}

// carryOut does what each verdict says, and leaves the last one in v. It returns nil only if all rows were switched.
func (r *run) carryOut(ctx context.Context, v *verdict) error {
	progress := r.showProgress()
	defer progress.stop()
	log := measure.Log{}
	wrote := func(subject measure.Subject, err error) {
		log.End(measure.Measurement{Try: measure.Try{Subject: subject}, Ended: time.Now(), Err: err})
	}
	measure.Run(ctx, r.turns, log, r.send, func(now time.Time) measure.Next {
		*v = decide(r.goal, r.plan, log, now)
		progress.set(r.waitingFor(*v))
		switch {
		case v.Switch:
			wrote(switching, r.switchAll(ctx))
		case len(v.Move) > 0:
			wrote(r.plan.Steps[v.Move[0]].moving(), r.moveOne(ctx, v.Move[0]))
		default:
			return v.Next
		}
		*v = decide(r.goal, r.plan, log, time.Now()) // after a Ctrl-C there is no next round
		return measure.Next{Wake: now, Stop: v.Stop}
	})
	if v.Stop {
		return r.failure(ctx, *v)
	}
	return errors.Join(interrupted(ctx), r.failure(ctx, *v))
}

// send carries out one try.
func (r *run) send(ctx context.Context, try measure.Try) (mcpd.Reply, error) {
	switch {
	case try.Subject == gatewayList:
		return mcpd.Reply{}, r.askGateway(ctx)
	case try.Action == makeTrial:
		return mcpd.Reply{}, r.makeTrialRow(ctx, slices.IndexFunc(r.plan.Steps, func(s Step) bool { return s.TrialName == try.Row }))
	}
	return r.client.Try(ctx, try.Row, ability.Question(try))
}

func interrupted(ctx context.Context) error {
	switch err := ctx.Err(); {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the time allowed by customTimeouts ran out (%w)", err)
	case err != nil:
		return fmt.Errorf("the run was interrupted (%w)", err)
	}
	return nil
}

func (r *run) result(v verdict, done bool) Result {
	result := Result{Done: done, Changed: done || !maps.Equal(r.plan.Owned, r.goal.Owned), Owned: map[string]string{}}
	if !done {
		maps.Copy(result.Owned, r.plan.Owned)
	}
	for i, o := range r.outcomes {
		now, written := o.Row, mcpd.Fields{}
		if o.Effect != untouched && now != nil {
			maps.Copy(written, o.Write)
			for _, field := range now.Differs(written) {
				delete(written, field)
			}
		} else if !done && o.Earlier != nil {
			now = o.Earlier
		}
		if now != nil && (done || len(written) > 0 && o.Before == nil) {
			result.Owned[now.Name] = now.ID
		}
		result.Rows, result.Written = append(result.Rows, now), append(result.Written, written)
		result.Changed = result.Changed || o.Effect != untouched || v.Rows[i].Live.Down
		if done && r.plan.Checks {
			result.Can = append(result.Can, v.Rows[i].can(o.Step))
		}
	}
	return result
}
