package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// shortTry bounds one try of a live row. LiteLLM takes 5 s to say that a backend is down.
const shortTry = 15 * time.Second

// trial is the probing of what one row will hold.
type trial struct {
	name, id string // of the trial row. With a name and no id, it is not known whether the row was made

	stop       func()
	replied    chan struct{} // closed after the first try
	ended      atomic.Bool
	stopped    atomic.Bool // another row's failure ended the wait
	err        error
	answeredBy string
}

// runTrial probes all rows at once, and fills in each one's Outcome. One failure ends the wait for the others.
func (r *run) runTrial(ctx context.Context) error {
	defer r.showProgress(r.waitingFor)()
	var probing sync.WaitGroup
	passed := make(chan bool, len(r.rows))
	for _, row := range r.rows {
		waiting, stop := context.WithCancel(ctx)
		defer stop()
		t := &row.trial
		row.HasTrial, t.stop, t.replied = row.NeedsTrial(), stop, make(chan struct{})
		replied := sync.OnceFunc(func() { close(t.replied) })
		probing.Go(func() {
			t.err = guard.Recover(ctx, func() error { return r.prove(ctx, waiting, row, replied) })
			t.ended.Store(true)
			replied()
			passed <- t.err == nil
		})
	}
	for range r.rows {
		if !<-passed {
			r.tryLiveRows(ctx)
			break
		}
	}
	probing.Wait()

	var errs []error
	for _, row := range r.rows {
		// A row that was only cut short has no fault to report.
		if t := &row.trial; !t.stopped.Load() || !mcpd.KindOf(t.err).Temporary() && !errors.Is(t.err, context.Canceled) {
			errs = append(errs, t.err)
		}
	}
	return errors.Join(errs...)
}

// prove makes the trial row, if the row needs one, and waits for an answer.
func (r *run) prove(ctx, waiting context.Context, row *rowRun, replied func()) error {
	name := row.Name
	if row.HasTrial {
		if err := r.makeTrialRow(ctx, row); err != nil {
			return err
		}
		name = row.trial.name
	}
	limited, cancel := context.WithTimeout(waiting, r.goal.VerifyTimeout)
	defer cancel()
	by, err := r.client.Await(limited, name, func(error) bool { replied(); return true })
	if row.Wanted, row.trial.answeredBy = kindOf(err), by; err != nil {
		return r.probeError(row, err, waiting.Err() == nil && limited.Err() != nil)
	}
	return nil
}

func kindOf(err error) mcpd.Kind {
	if err == nil {
		return Answered
	}
	return mcpd.KindOf(err)
}

func (r *run) makeTrialRow(ctx context.Context, row *rowRun) error {
	t, name := &row.trial, row.newTrialName(r.goal.By.URN)
	tier, err := r.trialTier(row, name)
	if err != nil {
		return err
	}
	r.locked(func() { r.ours[name] = true })
	// mcpd tries the key here only if it will for the real write.
	newKey := row.Before == nil || slices.Contains(row.Differs, mcpd.FieldURL) || slices.Contains(row.Differs, mcpd.FieldAPIKeyRef)
	write := mcpd.Write{Fields: row.trialFields(row.label, tier), SkipAuthCheck: r.goal.SkipAuthCheck || !newKey}
	// mcpd may ignore a change of type. The trial row goes through that change too, so that no real row is the first to meet it.
	newType := slices.Contains(row.Differs, mcpd.FieldType)
	if newType {
		write.Fields[mcpd.FieldType], write.SkipAuthCheck = row.Before.Type, true
	}
	made, err := r.client.Create(ctx, name, write)
	if t.id = made.ID; err == nil || mcpd.Details(err).MayHaveApplied {
		t.name = name
	}
	if err != nil {
		return r.writeError(row, "create a trial row", err)
	}
	if newType {
		if _, err := r.client.Update(ctx, t.id, mcpd.Write{Fields: mcpd.Fields{mcpd.FieldType: row.Write[mcpd.FieldType]}}); err != nil {
			return r.writeError(row, "change the type of its trial row", err)
		}
	}
	return nil
}

// trialTier is the row's own tier, unless services would then pick the trial row over one whose name sorts after it.
func (r *run) trialTier(row *rowRun, name string) (mcpd.Tier, error) {
	tiers := []mcpd.Tier{mcpd.Fast, mcpd.Heavy}
	if mcpd.Tier(row.text(mcpd.FieldTier)) == mcpd.Heavy {
		slices.Reverse(tiers)
	}
	for _, tier := range tiers {
		pick := r.pick(tier)
		if !pick.Found || resolver.Pick([]mcpd.Row{{Name: pick.Name, Tier: tier}, {Name: name, Tier: tier}}, tier, r.prefer[tier]).Name != name {
			return tier, nil
		}
	}
	return "", fmt.Errorf("%s: services would pick a trial row, since the rows that fill both tiers have names that sort after %q\n"+
		"Put one of them in the services' preference list and the provider's, or set verify: false", row.label, mcpd.TrialPrefix)
}

// tryLiveRows ends the trial after a failure. It gives each live row one short try. Each trial gets a moment to
// finish its first try, so that the error names every fault, and longer if its row is down and may move.
func (r *run) tryLiveRows(ctx context.Context) {
	var trying sync.WaitGroup
	for _, row := range r.rows {
		trying.Go(func() {
			t := &row.trial
			if !row.HasTrial && row.Earlier == nil && t.ended.Load() {
				row.Live = row.Wanted
			} else if live := row.live(); live != nil {
				row.Live = r.tryOnce(ctx, live.Name)
			}
			patience := moment
			if (Outcome{Live: row.Live}).Down() {
				patience = shortTry
			}
			select {
			case <-t.replied:
			case <-time.After(patience):
			}
			t.stopped.Store(!t.ended.Load() && ctx.Err() == nil)
			t.stop()
		})
	}
	trying.Wait()
}

func (r *run) tryOnce(ctx context.Context, name string) mcpd.Kind {
	short, cancel := context.WithTimeout(ctx, shortTry)
	defer cancel()
	return kindOf(guard.Recover(ctx, func() error {
		_, err := r.client.Await(short, name, mcpd.For(0))
		return err
	}))
}

// findOutage is for a failure that was not the trial's. It gives each live row one short try, so that the error can
// say which tiers are down. With trials, a row that is down also gets a trial row and one short try of that.
func (r *run) findOutage(ctx context.Context, trials bool) {
	var trying sync.WaitGroup
	for _, row := range r.rows {
		if live := row.live(); live != nil && !row.written && r.goal.Verify {
			trying.Go(func() {
				row.Live = r.tryOnce(ctx, live.Name)
				if trials && row.Down() && row.NeedsTrial() && r.makeTrialRow(ctx, row) == nil {
					row.HasTrial, row.Wanted = true, r.tryOnce(ctx, row.trial.name)
				}
			})
		}
	}
	trying.Wait()
}
