package swap

import (
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// This file is the part of decide that is about live rows which are down, as they are in a swap on one GPU.

// rescue is for a switch that is still some way off. It moves each row that is down and whose trial has answered.
// A live row is tried only when that could follow, since on a server with one slot the try unloads the new model.
func (e *evidence) rescue() {
	for i, row := range e.Rows {
		answered := e.firstAnswer(i)
		switch {
		case !e.mayMove(i):
		case e.steps[i].InUse().Tier != e.steps[i].tier(): // on its own, it would leave its old tier with no row
		case row.Live.Down && e.Now.Sub(row.Live.Last.Ended) < liveLife:
			e.moveOnceAnswered(i)
		case !answered.IsZero() && e.Reached(answered.Add(moment)):
			if e.Follow(row.Live); row.Live.State != measure.Open && e.Reached(row.Live.Last.Ended.Add(liveLife)) {
				e.Add(row.Live.Try)
			}
		}
	}
}

// windDown is for an update that has failed. It finds out which live rows are down, and moves those that it can.
func (e *evidence) windDown() {
	failedAt := slices.MinFunc(e.Faults, func(a, b measure.Measurement) int { return a.Ended.Compare(b.Ended) }).Ended
	settled := true
	var starting []int
	for i, row := range e.Rows {
		switch {
		case !e.goal.Verify || e.begun(e.steps[i].moving()):
		case !e.liveIsKnown(i, failedAt):
			e.tryAgain(i)
			settled = false
		case !row.Live.Down || !e.mayMove(i):
			// A second fault gets a moment to repeat, so that the error can name both.
			if e.tryAgain(i) && !e.Reached(failedAt.Add(measure.Repeat)) {
				settled = false
			}
		case e.stillStarting(i):
			e.Follow(row.Wanted)
			starting = append(starting, i)
		case row.Wanted.State != measure.Failed && !blocked(row.Wanted.Last.Kind()):
			e.moveOnceAnswered(i)
			settled = false
		}
	}
	if settled { // these go last, since until now the failure could still be withdrawn
		e.Move, e.Stop = starting, len(starting) == 0
	}
}

// mayMove reports whether the row could be written on its own, if it were down.
func (e *evidence) mayMove(i int) bool {
	step := e.steps[i]
	return step.TrialName != "" && step.InUse() != nil && !e.begun(step.moving()) && !e.refuses(step) && e.log[step.making()].Last().Err == nil
}

func (e *evidence) moveOnceAnswered(i int) {
	if e.tryWanted(i); e.answeredSince(i, e.Now.Add(-proofLife)) {
		e.Move = append(e.Move, i)
	}
}

// liveIsKnown reports whether the live row has been tried since about the failure. If not, it asks for the try.
func (e *evidence) liveIsKnown(i int, failedAt time.Time) bool {
	live := e.Rows[i].Live
	if e.steps[i].InUse() == nil {
		return true
	}
	if live.State != measure.Open && e.log[live.Try.Subject].Last().Ended.Before(failedAt.Add(-proofLife)) {
		e.Add(live.Try)
		return false
	}
	e.Follow(live)
	return live.State != measure.Open || e.silent(live.Try.Subject)
}

// silent reports whether a try has had no reply for as long as a row that is down takes to say so.
func (e *evidence) silent(subject measure.Subject) bool {
	running := e.log[subject].Running
	return len(running) > 0 && e.Reached(running[0].Began.Add(measure.ShortTry))
}

// tryAgain goes on with a trial that has begun and has not yet shown whether it works, and reports whether there is one.
func (e *evidence) tryAgain(i int) bool {
	step, wanted := e.steps[i], e.Rows[i].Wanted
	begun := e.begun(wanted.Try.Subject) || e.begun(step.making()) && e.log[step.making()].Last().Err == nil
	if !begun || wanted.State != measure.Open {
		return false
	}
	e.tryWanted(i)
	return !wanted.Last.Kind().Temporary()
}

// stillStarting reports whether the trial has not answered, but may once its model has loaded.
func (e *evidence) stillStarting(i int) bool {
	subject := e.Rows[i].Wanted.Try.Subject
	if len(e.log[subject].Done) == 0 {
		return e.silent(subject)
	}
	return slices.Contains([]mcpd.Kind{mcpd.Starting, mcpd.Unavailable, mcpd.NoAnswer}, e.log[subject].Last().Kind())
}

// blocked reports whether mcpd has kept a try from reaching the backend.
func blocked(kind mcpd.Kind) bool { return kind == mcpd.Unreachable || kind == mcpd.RateLimited }
