package swap

import (
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// Answered stands beside the kinds of failure, for a probe that passed. The empty Kind is a probe that was not made.
const Answered mcpd.Kind = "answered"

// Outcome is what the probes showed of one row.
type Outcome struct {
	// HasTrial is false for a row that is probed as it is.
	HasTrial bool
	// Wanted is the probe of what the row will hold.
	Wanted mcpd.Kind
	// Live is the one short try of the row that callers use now. It is made only after a failure.
	Live mcpd.Kind
}

// Down reports whether the live row fails for certain. A try that timed out, or that mcpd stopped short, proves nothing.
func (o Outcome) Down() bool {
	return slices.Contains([]mcpd.Kind{mcpd.Starting, mcpd.UnknownModel, mcpd.BadKey, mcpd.NoCredit, mcpd.BadRequest, mcpd.Failed}, o.Live)
}

// starting reports whether what the row will hold has not answered yet, but may.
func (o Outcome) starting() bool {
	return o.Wanted == mcpd.Starting || o.Wanted == mcpd.Unavailable || o.Wanted == mcpd.NoAnswer
}

// Decide says which rows to write after the trial. It is pure.
//
// When all have answered, all are written. Otherwise none is, but for a live row that is down: it has nothing to
// lose, so it moves to a trial that passed or is still starting, and the outage ends by itself.
func Decide(outcomes []Outcome, interrupted bool) (write []bool) {
	proved := !slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Wanted != Answered })
	for _, o := range outcomes {
		nothingToLose := o.HasTrial && o.Down() && (o.Wanted == Answered || o.starting())
		write = append(write, !interrupted && (proved || nothingToLose))
	}
	return write
}
