// Package measure tries rows, and says what the tries prove. The provider, check and watch all decide here that a
// row is down.
//
// Each try gives one [Measurement], which never changes. [Log.Read] is a pure function of the measurements so far.
// [Run] is the only part that does anything: it starts the tries that its caller asks for, and logs how they end.
package measure

import (
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// Subject is what is tried. With only a Row, it is the probe of that row.
type Subject struct {
	Row string
	// Model is sent as the request's model. It is "" for the row's own.
	Model string
	// Action names any other work on the row, such as the check of an ability, and Size is that check's level.
	Action string
	Size   int
}

// Try is one attempt at a subject.
type Try struct {
	Subject
	// Limit is how long the attempt may take. It is 0 for work that runs no inference, which waits for no turn.
	Limit time.Duration
	// Alone keeps every other inference of ours from running at the same time.
	Alone bool
	// Form is how the row's backend wants its requests.
	Form  mcpd.Form
	Began time.Time
}

// Measurement is a try that has ended.
type Measurement struct {
	Try
	Ended time.Time
	// Took leaves out the wait for a turn.
	Took  time.Duration
	Reply mcpd.Reply
	Err   error
}

// Kind is the cause of the failure, or "".
func (m Measurement) Kind() mcpd.Kind { return mcpd.KindOf(m.Err) }

// Series holds the tries of one subject. Done is in the order that they ended.
type Series struct {
	Done    []Measurement
	Running []Try
}

// Last returns the latest measurement, or the zero one.
func (s Series) Last() Measurement {
	if len(s.Done) == 0 {
		return Measurement{}
	}
	return s.Done[len(s.Done)-1]
}

// Log holds the tries so far.
type Log map[Subject]Series

// Begin records that a try is running.
func (l Log) Begin(t Try) {
	s := l[t.Subject]
	l[t.Subject] = Series{s.Done, append(s.Running, t)}
}

// End records a measurement, in place of its running try if there is one.
func (l Log) End(m Measurement) {
	s := l[m.Subject]
	l[m.Subject] = Series{append(s.Done, m), slices.DeleteFunc(s.Running, func(t Try) bool { return t == m.Try })}
}

// Next is what to do at one moment.
type Next struct {
	Now time.Time
	// Start holds the tries to start now.
	Start []Try
	// Wake is when to decide again, should no try end before. It is zero if only a try can change anything.
	Wake time.Time
	// Stop ends the run, and cancels the tries that are running.
	Stop bool
}

// Reached reports whether a time has come. If not, it asks to decide again then.
func (n *Next) Reached(at time.Time) bool {
	if n.Now.Before(at) && (n.Wake.IsZero() || at.Before(n.Wake)) {
		n.Wake = at
	}
	return !n.Now.Before(at)
}

// Follow starts the try that a reading asks for, once it is due.
func (n *Next) Follow(r Reading) {
	if r.Wants && n.Reached(r.Due) {
		n.Add(r.Try)
	}
}

// Add starts a try, unless one of that subject is already to start.
func (n *Next) Add(t Try) {
	if !slices.ContainsFunc(n.Start, func(other Try) bool { return other.Subject == t.Subject }) {
		n.Start = append(n.Start, t)
	}
}
