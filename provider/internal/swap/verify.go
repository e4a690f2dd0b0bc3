package swap

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

const progressEvery = 5 * time.Second

// model is the one that the row holds once the step is done.
func (s Step) model() string {
	if s.Before != nil && slices.Contains(s.Ignored, mcpd.FieldModel) {
		return s.Before.Model
	}
	return fmt.Sprint(s.Fields[mcpd.FieldModel])
}

// askGateway refuses a model that the gateway does not list.
func askGateway(ctx context.Context, goal Goal, plan Plan, say Reporter) error {
	giveUp := time.Now().Add(goal.VerifyTimeout)
	models, err := goal.Gateway.List(ctx)
	// A server of one model answers 503 here too, while it loads.
	for httpjson.Details(err).Status == http.StatusServiceUnavailable && time.Now().Before(giveUp) && httpjson.Sleep(ctx, time.Second) {
		say.Progress(fmt.Sprintf("waiting for the list of models: %v", err))
		models, err = goal.Gateway.List(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot check the models: %w\nSee that the gateway is up, mend gateway.url or gateway.apiKey, or take gateway out of the program", err)
	}
	if models.Silent() {
		say.Warn("the gateway lists no model for this key, only a marker, so the models were not checked against it")
		return nil
	}
	var errs []error
	for _, step := range plan {
		if !models.Serves(step.model()) {
			errs = append(errs, fmt.Errorf("%s: the gateway does not serve %q. %s", step.Name, step.model(), step.ModelFix))
		}
	}
	if len(errs) == 0 {
		return nil
	}
	served := models.String()
	if slices.ContainsFunc(plan, func(s Step) bool { return slices.Contains(s.Secret, mcpd.FieldModel) }) {
		served = "[not shown, since a model is secret]"
	}
	return errors.Join(append(errs, errors.New("It serves: "+served))...)
}

// verify probes every row at once. When one fails, nobody waits any longer for a model to load. A written row may
// finish the try that it is on, because undo needs to know whether it answers.
func (r *run) verify(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, r.goal.VerifyTimeout)
	defer cancel()
	waiting, stopWaiting := context.WithCancel(limited)
	defer stopWaiting()

	type verdict struct {
		index int
		err   error
	}
	verdicts, pending := make(chan verdict), map[int]bool{}
	for i, c := range r.changes {
		pending[i] = true
		trying := waiting
		if c.dirty {
			trying = limited
		}
		go func() {
			verdicts <- verdict{i, guard.Recover(func() error { return r.await(trying, waiting, c.Name) })}
		}()
	}

	start, ticks := time.Now(), time.NewTicker(progressEvery)
	defer ticks.Stop()
	errs := make([]error, len(r.changes))
	for len(pending) > 0 {
		select {
		case <-ticks.C:
			var names []string
			for i, c := range r.changes {
				if pending[i] {
					names = append(names, c.Name)
				}
			}
			r.say.Progress(fmt.Sprintf("waiting for %s to answer (%s of %s)",
				strings.Join(names, " and "), time.Since(start).Round(time.Second), r.goal.VerifyTimeout))
		case v := <-verdicts:
			delete(pending, v.index)
			c := r.changes[v.index]
			c.passed = v.err == nil
			cutShort := ctx.Err() != nil || errors.Is(waiting.Err(), context.Canceled) && unsettled(v.err)
			if c.failed = !c.passed && !cutShort; c.failed {
				errs[v.index] = r.probeError(c, v.err, limited.Err() != nil)
				stopWaiting()
			}
		}
	}
	return errors.Join(errs...)
}

// unsettled reports whether a probe's error leaves open that the row will answer.
func unsettled(err error) bool {
	return mcpd.MayRecover(err) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// await probes a row until it answers or fails for good. trying bounds each try, and waiting the pauses.
func (r *run) await(trying, waiting context.Context, name string) error {
	var last error
	for pauses := httpjson.Pauses(); ; {
		err := r.client.ProbeOnce(trying, name)
		if last != nil && trying.Err() != nil && unsettled(err) {
			return last // it says more than "time ran out"
		}
		if !mcpd.MayRecover(err) || waiting.Err() != nil {
			return err
		}
		if last == nil {
			r.say.Progress(fmt.Sprintf("waiting for %s to answer: %v", name, err))
		}
		last = err
		select {
		case <-waiting.Done():
			return err
		case <-time.After(max(pauses.NextBackOff(), httpjson.Details(err).RetryAfter)):
		}
	}
}

func (r *run) probeError(c *change, err error, timedOut bool) error {
	fix := c.ModelFix
	switch {
	case timedOut && unsettled(err):
		return fmt.Errorf("%s: model %q did not answer within %s: %w\nIf it is still loading, raise verifyTimeout",
			c.Name, c.model(), r.goal.VerifyTimeout, err)
	case httpjson.Details(err).Status == http.StatusForbidden:
		// Whether mcpd or the backend refused cannot be told for sure.
		return fmt.Errorf("%s: cannot verify the row: %w\nMend the token or apiKeyRef, or set verify: false", c.Name, err)
	case mcpd.KeyTrouble(err):
		fix = "The row's key may be at fault: check apiKeyRef and its Secret"
	}
	return fmt.Errorf("%s: model %q does not answer: %w\n%s", c.Name, c.model(), err, fix)
}
