package ability

import (
	"context"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

// Tries is how often a lack must show before anything is refused for it. Healthy models miss a tool call now and then.
const Tries = 3

// maxQuote is how much of a model's answer a message quotes.
const maxQuote = 160

// Result is what the tries of a check show.
type Result int

// The results.
const (
	Open Result = iota
	Has
	Lacks
	// Unclear is a check that timed out, or whose model ran out of tokens. It decides nothing.
	Unclear
	// Broken is a failure of the row as a whole, such as a refused key, which says nothing of this ability.
	Broken
)

// finding is what one reply shows.
type finding struct {
	result Result
	// did is our own words for what happened. quote is the model's, and is not yet masked.
	did, quote string
}

// Reading is what the tries of a check show. Its measure.Reading has the measurement that shows it, and the next try.
type Reading struct {
	measure.Reading
	Check  Check
	Result Result

	did, quote string
}

// refusals are the kinds of failure that a request can bring on itself, from a row that answers others.
var refusals = []mcpd.Kind{mcpd.BadRequest, mcpd.BadReply, mcpd.Failed}

// Read says what the tries of a check on a row show. One pass is enough, while a lack must show this many times. It is pure.
func (c Check) Read(log measure.Log, row string, rule measure.Rule, tries int) Reading {
	series := log[c.subject(row)]
	r := Reading{Reading: log.Read(c.subject(row), rule), Check: c}
	last, lacks := finding{}, 0
	for _, m := range series.Done {
		switch last = (finding{}); {
		case m.Err == nil:
			last = c.judge(m.Reply, c.Level)
		case slices.Contains(refusals, m.Kind()):
			last.result = Lacks
		}
		if last.result == Has {
			r.Result, r.Last, r.Wants = Has, m, false
			return r
		}
		// Beside another request, a server with one slot can fail for no fault of the model.
		if last.result == Lacks && (m.Kind() != mcpd.Failed || m.Alone) {
			lacks++
		}
	}
	switch r.did, r.quote = last.did, last.quote; {
	case len(series.Running) > 0:
		return r
	case last.result == Lacks && lacks < tries:
		r.Wants, r.Due = true, r.Last.Ended.Add(measure.Repeat/(Tries-1))
		return r
	case last.result == Lacks && r.Last.Err != nil && c.From != "": // the refusal is about the other ability
		r.Result = Unclear
	case last.result != Open:
		r.Result = last.result
	case r.State == measure.Open:
		return r
	case r.Last.Kind().Temporary() || series.Last().Kind().Temporary():
		r.Result = Unclear
	default:
		r.Result = Broken
	}
	r.Wants = false
	return r
}

// Evidence says what the server did, with no secret in it.
func (r Reading) Evidence(ctx context.Context) string {
	switch {
	case r.Last.Err != nil:
		return r.Last.Err.Error()
	case r.quote == "":
		return r.did
	}
	return r.did + ": " + redact.Text(ctx, r.quote, maxQuote)
}

// Fix is the likely fix for a lack, as a clause that starts in lower case.
func (r Reading) Fix() string { return r.Check.fixFor(r.did + " " + mcpd.Details(r.Last.Err).Message) }
