package swap

import (
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
)

const (
	// proofLife is how long a trial's answer counts. An older one is asked for again before a row is written.
	proofLife = 5 * time.Second
	// liveLife is how long a live row's try counts while the switch is awaited.
	liveLife = 15 * time.Second
	// rollout is how long an unknown model is tried while the live row is down. The gateway may be loading its new routes.
	rollout = 20 * time.Second
)

// Whatever a run does is logged as a measurement, also the work that is not a probe.
var (
	gatewayList = measure.Subject{Action: "list the gateway's models"}
	switching   = measure.Subject{Action: "switch"}
)

const makeTrial, moveRow = "make the trial row", "move"

func (s Step) making() measure.Subject { return measure.Subject{Row: s.TrialName, Action: makeTrial} }
func (s Step) moving() measure.Subject { return measure.Subject{Row: s.Name, Action: moveRow} }

// verdict says what happens next. With Stop set, it also says how the update has ended.
type verdict struct {
	measure.Next
	// Move lists the rows to write now, each on its own, because they are down.
	Move []int
	// Switch says to write all the rows now.
	Switch bool

	Gateway measure.Reading
	Rows    []rowVerdict
	// Faults holds the measurements that fail the update. It succeeds if it stops with none.
	Faults []measure.Measurement
}

// rowVerdict is what the measurements show of one step.
type rowVerdict struct {
	// Wanted is about what the row will hold: its trial row or, if it needs none, the row itself.
	// Live is about the row that callers use until it is written.
	Wanted, Live measure.Reading
	// Checks is empty until what the row will hold has answered.
	Checks []checkVerdict
	// Rival is nil unless the step has one, and all of our rows have answered.
	Rival *measure.Reading
}

// evidence is all that a verdict is made from, and the verdict so far.
type evidence struct {
	goal  Goal
	steps []Step
	log   measure.Log
	verdict
}

// decide says what happens next: wait, try again, move one row, switch all, or stop. It is pure.
//
// All rows are written once each has answered. Before that, or after a failure, only a row that is down is written,
// since it has nothing to lose.
func decide(goal Goal, plan Plan, log measure.Log, now time.Time) verdict {
	e := &evidence{goal: goal, steps: plan.Steps, log: log, verdict: verdict{Next: measure.Next{Now: now}}}
	e.read(plan.Checks)
	switch {
	case len(e.Faults) > 0:
		e.windDown()
	case e.done(switching):
		e.Stop = true
	case e.prove():
		e.Switch = true
	default:
		e.rescue()
	}
	return e.verdict
}

func (e *evidence) done(subject measure.Subject) bool {
	return len(e.log[subject].Done) > 0 && e.log[subject].Last().Err == nil
}

func (e *evidence) begun(subject measure.Subject) bool {
	return len(e.log[subject].Done)+len(e.log[subject].Running) > 0
}

// waiting is the rule for something that may still be starting.
func (e *evidence) waiting(liveIsDown bool) measure.Rule {
	rule := measure.Rule{Limit: e.goal.VerifyTimeout, Patience: e.goal.VerifyTimeout}
	if liveIsDown {
		rule.UnknownFor = min(rollout, e.goal.VerifyTimeout)
	}
	return rule
}

// read fills in the readings and the faults.
func (e *evidence) read(checks bool) {
	refusedAndDown := false
	for i, step := range e.steps {
		var row rowVerdict
		if live := step.InUse(); live != nil {
			row.Live = e.log.Read(measure.Subject{Row: live.Name}, measure.Rule{Limit: measure.ShortTry, Hurry: true})
		}
		row.Wanted = e.log.Read(measure.Subject{Row: step.proving()}, e.waiting(row.Live.Down))
		refusedAndDown = refusedAndDown || row.Live.Down && e.refuses(step)
		if e.Rows = append(e.Rows, row); checks && !e.firstAnswer(i).IsZero() {
			e.Rows[i].Checks = e.readChecks(i)
		}
	}
	if e.Gateway.State = measure.Answered; e.goal.Gateway != nil {
		e.Gateway = e.log.Read(gatewayList, e.waiting(refusedAndDown))
	}
	e.fault(e.Gateway.Last, e.Gateway.State == measure.Failed)
	for i, step := range e.steps {
		e.fault(e.log[step.making()].Last(), true)
		// A row that the gateway has refused would only say the same again.
		e.fault(e.Rows[i].Wanted.Last, e.Rows[i].Wanted.State == measure.Failed && !e.refuses(step))
		e.fault(e.log[step.moving()].Last(), true)
	}
	e.checkFaults()
	e.readRivals()
	e.fault(e.log[switching].Last(), true)
}

func (e *evidence) fault(m measure.Measurement, counts bool) {
	if counts && m.Err != nil {
		e.Faults = append(e.Faults, m)
	}
}

// refuses reports whether the gateway's latest list lacks the step's model.
func (e *evidence) refuses(step Step) bool {
	return refusedRow(e.log[gatewayList].Last().Err, step.Name)
}

// prove asks for the tries that the switch still needs, and reports whether there are none.
func (e *evidence) prove() bool {
	if e.Follow(e.Gateway); e.Gateway.State != measure.Answered {
		return false
	} else if !e.goal.Verify {
		return true
	}
	proved, provedAt := true, time.Time{}
	for i, row := range e.Rows {
		e.tryWanted(i)
		for _, c := range row.Checks {
			if e.Follow(c.Reading.Reading); c.Live != nil {
				e.Follow(c.Live.Reading)
			}
		}
		first := e.firstAnswer(i)
		proved, provedAt = proved && !first.IsZero() && len(row.checking()) == 0, later(provedAt, later(first, row.checkedAt()))
		if rival := row.Rival; rival != nil {
			e.Follow(*rival)
			proved, provedAt = proved && rival.State != measure.Open, later(provedAt, rival.Last.Ended)
		}
	}
	if !proved {
		return false
	}
	// The last row may have taken long, and its loading may have broken the others.
	for i, row := range e.Rows {
		since := provedAt.Add(-proofLife)
		for _, c := range row.Checks {
			if c.Last.Err != nil { // the check itself may have brought the server down
				since = later(since, c.Last.Ended)
			}
		}
		proved = e.answeredSince(i, since) && proved
	}
	return proved
}

// tryWanted makes the step's trial row, if it needs one, and then probes what the row will hold.
func (e *evidence) tryWanted(i int) {
	switch step := e.steps[i]; {
	case step.TrialName == "" || e.done(step.making()):
		e.Follow(e.Rows[i].Wanted)
	case !e.begun(step.making()):
		e.Add(measure.Try{Subject: step.making()})
	}
}

// firstAnswer is when what the row will hold first answered, or the zero time.
func (e *evidence) firstAnswer(i int) time.Time {
	done := e.log[e.Rows[i].Wanted.Try.Subject].Done
	if first := slices.IndexFunc(done, func(m measure.Measurement) bool { return m.Err == nil }); first >= 0 {
		return done[first].Ended
	}
	return time.Time{}
}

// answeredSince reports whether what the row will hold has answered since then. If its answer is older, it asks again.
func (e *evidence) answeredSince(i int, then time.Time) bool {
	wanted := e.Rows[i].Wanted
	last := wanted.Last.Ended
	for _, c := range e.Rows[i].Checks {
		if c.Last.Err == nil {
			last = later(last, c.Last.Ended)
		}
	}
	if wanted.State == measure.Answered && last.Before(then) {
		e.Add(wanted.Try)
		return false
	}
	return wanted.State == measure.Answered
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
