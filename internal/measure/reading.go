package measure

import (
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

const (
	// Repeat is how much later a failure must happen again before it counts.
	Repeat = time.Second
	// ShortTry is enough time for a row that is up or down to show which. LiteLLM takes 5 s to say that a backend is down.
	ShortTry = 15 * time.Second

	firstPause = 200 * time.Millisecond
	// longestPause bounds how late a model that has loaded is noticed.
	longestPause = 2500 * time.Millisecond
	// lateTries bounds the tries past a rule's patience, for a subject that fails in another way each time.
	lateTries = 4
)

// Rule says how long a subject is tried. Each time counts from the first of the tries that have failed in a row.
type Rule struct {
	// Limit is how long to wait for an answer.
	Limit time.Duration
	// Patience is how long a temporary failure is tried again.
	Patience time.Duration
	// UnknownFor is how long an unknown model is tried again.
	UnknownFor time.Duration
	// Hurry starts the second try without waiting for a slow first one, for a caller who expects both to fail.
	Hurry bool
}

// State is what the tries of a subject prove.
type State int

// The states.
const (
	// Open means that they prove nothing yet.
	Open State = iota
	Answered
	Failed
)

// Reading is what the tries of one subject prove, and which try comes next.
type Reading struct {
	State State
	// Last is the measurement to report. It is zero until a try has ended.
	Last Measurement
	// Down is set when the row fails for certain. A try that times out, or that never reaches the backend, does not show that.
	Down bool
	// Try is the next try. It is needed only if Wants is set, and then at Due.
	Try   Try
	Wants bool
	Due   time.Time
}

var downKinds = []mcpd.Kind{mcpd.Starting, mcpd.UnknownModel, mcpd.BadKey, mcpd.NoCredit, mcpd.BadRequest, mcpd.Failed}

// Read says what the tries of a subject prove. It is pure.
//
// One failed try proves nothing: the failure must happen again, a second or more later. A failure of kind Failed must
// happen again while no other inference of ours runs, because on a server that holds one model at a time, a request
// for one model makes a request for another fail.
func (l Log) Read(subject Subject, rule Rule) Reading {
	series := l[subject]
	r := Reading{Last: series.Last(), Try: Try{Subject: subject, Limit: rule.Limit}}
	r.Try.Alone = r.Last.Kind() == mcpd.Failed || r.Last.Kind() == mcpd.SlotTaken
	failures := trailing(series.Done, func(m Measurement) bool { return m.Err != nil })
	switch {
	case len(series.Done) == 0:
		r.Wants = true
	case len(failures) == 0:
		r.State = Answered
	default:
		r.readFailures(failures, rule)
	}
	if len(series.Running) > 0 {
		r.State, r.Due = Open, series.Running[0].Began.Add(Repeat)
		r.Wants = rule.Hurry && len(series.Done) == 0 && len(series.Running) == 1
	}
	return r
}

func (r *Reading) readFailures(failures []Measurement, rule Rule) {
	last, since := r.Last, failures[0].Began
	kind, patience := last.Kind(), time.Duration(0)
	if kind.Temporary() {
		patience = rule.Patience
	} else if kind == mcpd.UnknownModel {
		patience = rule.UnknownFor
	}
	giveUp := since.Add(patience)
	alike := trailing(failures, func(m Measurement) bool {
		return m.Kind().Temporary() == kind.Temporary() && slices.Contains(downKinds, m.Kind()) == slices.Contains(downKinds, kind)
	})
	repeated := last.Began.Sub(alike[0].Began) >= Repeat && (kind != mcpd.Failed || last.Alone)
	late := trailing(failures, func(m Measurement) bool { return !m.Ended.Before(since.Add(max(patience, rule.Patience))) })

	// The try itself counts towards the pause. A backend that is starting may be ready sooner than its Retry-After says.
	r.Due = last.Began.Add(min(firstPause<<min(len(failures)-1, 4), longestPause))
	if asked := mcpd.Details(last.Err).RetryAfter; asked > 0 && kind != mcpd.Starting {
		r.Due = last.Ended.Add(asked)
	}
	switch over := !last.Ended.Before(giveUp); {
	case kind == "": // a fault of our own, such as a panic
		r.State = Failed
	case kind == mcpd.NoAnswer: // the time for an answer is up
		r.State, r.Last = Failed, failures[max(len(failures)-2, 0)] // the try before it says more
	case kind == mcpd.RateLimited && r.Due.After(giveUp), len(late) > lateTries && !repeated:
		r.State = Failed
	case over && repeated:
		r.State, r.Down = Failed, slices.Contains(downKinds, kind)
	case over:
		r.Wants, r.Due = true, last.Ended.Add(Repeat)
	case r.Due.After(giveUp):
		r.Wants, r.Due = true, giveUp
	default:
		r.Wants = true
	}
	if r.Wants {
		r.Try.Limit = max(since.Add(rule.Limit).Sub(r.Due), min(rule.Limit, ShortTry))
	}
}

// trailing returns the measurements at the end of a list that all pass a test.
func trailing(list []Measurement, test func(Measurement) bool) []Measurement {
	i := len(list)
	for i > 0 && test(list[i-1]) {
		i--
	}
	return list[i:]
}
