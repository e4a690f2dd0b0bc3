package tiers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/internal/advice"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// Status is the exit status. When several things are wrong, the highest wins.
type Status int

// The statuses.
const (
	Fine Status = iota
	Drift
	Misuse
	Unreachable

	Interrupted Status = 130 // as shells report a Ctrl-C
)

// Failure is all that is wrong, each problem with its fix.
type Failure struct {
	Status   Status
	problems []string
	seen     map[problem]bool
	first    error
}

func (f *Failure) Error() string { return strings.Join(f.problems, "\n") }

// Unwrap gives the first request that failed.
func (f *Failure) Unwrap() error { return f.first }

func (f *Failure) add(p problem) {
	if f.seen == nil {
		f.seen = map[problem]bool{}
	}
	f.Status, f.first = max(f.Status, p.status), cmp.Or(f.first, p.err)
	if p.err = nil; !f.seen[p] {
		f.seen[p], f.problems = true, append(f.problems, p.what+"\n  Fix: "+p.fix)
	}
}

func (f *Failure) orNil() error {
	if f.Status == Fine {
		return nil
	}
	return f
}

// problem is one thing that is wrong. The zero problem is none.
type problem struct {
	status           Status
	cause, what, fix string
	err              error
}

const pinFix = "point " + string(resolver.GlobalPin) + " at a row that answers, or unset it"

var ways = advice.Ways{
	SetModel:   "set servedModel (or the row's model) in the stack to the model that is served now, and run pulumi up",
	WaitLonger: "raise --timeout to wait for it",
	Permit:     "use a token that may view the rows and has run:llms",
}

// missProblem is a tier with no row. err is why the rows could not be listed, if they could not.
func missProblem(cause mcpd.Kind, reason string, err error) problem {
	p := problem{Drift, string(cause), reason, pinFix, err}
	switch cause {
	case resolver.EmptyTier:
		p.fix = "declare an mcpctl:index:Llm in a stack and run pulumi up, or use a token that may view the rows"
	case resolver.Refused:
		p.status = Misuse
	case resolver.Unreachable, resolver.Canceled:
		p.status = Unreachable
	}
	if err != nil {
		// A row's kinds of failure would mislead here, since no row was asked.
		kind := mcpd.KindOf(err)
		if kind != mcpd.RateLimited && p.status != Misuse {
			kind = mcpd.Unreachable
		}
		p.cause, p.fix = string(kind), advice.For(&mcpd.Error{Kind: kind}, advice.Ways{Permit: ways.Permit})
	}
	return p
}

// rowProblem is an inference that failed.
func rowProblem(err error) problem {
	kind, w := cmp.Or(mcpd.KindOf(err), mcpd.Failed), ways
	if kind == mcpd.NoAnswer {
		w.WaitLonger = "raise --model-timeout"
	}
	p := problem{Drift, string(kind), err.Error(), advice.For(err, w), err}
	switch kind {
	case mcpd.EmptyCompletion:
		p.fix = "the model is live: ask again, or reword the prompt"
	case mcpd.Unreachable, mcpd.RateLimited:
		p.status = Unreachable
	case mcpd.TokenRefused, mcpd.Forbidden:
		p.status = Misuse
	}
	return p
}

// lackProblem is a row that answers, and has not shown all the abilities that were asked for. Its cause names the first.
func lackProblem(ctx context.Context, label string, lacking []ability.Reading) problem {
	var cause string
	var whats, fixes []string
	for _, r := range lacking {
		kind, verb, fix := "lacks_", "lacks", r.Fix()
		if r.Result == ability.Unclear {
			kind, verb, fix = "unproved_", "has not shown", "if the model is only slow, raise --model-timeout"
		}
		cause, fixes = cmp.Or(cause, kind+r.Check.Name), append(fixes, fix)
		whats = append(whats, fmt.Sprintf("%s %s %s: %s", label, verb, r.Check, r.Evidence(ctx)))
	}
	return problem{status: Drift, cause: cause, what: strings.Join(whats, "\n"), fix: strings.Join(slices.Compact(fixes), "; ")}
}
