package tiers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// maxName is how much of a row's or a model's name a message shows.
const maxName = 200

// Printable quotes text that holds control characters, so that a name cannot drive the terminal.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

// probe is the check of one target. A row that fills a tier must also have the abilities in Needs.
func (t *Tiers) probe(ctx context.Context, target target) Check {
	row, fills := target.row, target.fills
	row.Model = cmp.Or(target.override, row.Model)
	ctx = redact.Scope(ctx) // the client adds its token, which a model's answer could quote
	needs := slices.DeleteFunc(slices.Clone(t.Needs), func(c ability.Check) bool { return fills == "" || c.FastOnly && fills != resolver.Fast })
	probe, abilities := measure.Measurement{Err: mcpd.CanInfer(row.Type)}, []ability.Reading(nil)
	if probe.Err == nil {
		probe, abilities = t.settle(ctx, measure.Subject{Row: row.Name, Model: target.override}, needs)
	}
	c, err := Check{Name: row.Name, Model: row.Model, Latency: probe.Took, LatencyMs: probe.Took.Milliseconds()}, probe.Err
	if probe.Reply.Model != row.Model {
		c.AnsweredBy = probe.Reply.Model
	}
	label := Printable(redact.Cut(row.Name, maxName)) // a project may name anything
	if row.Model != "" {
		label += fmt.Sprintf(" (model %q)", redact.Cut(row.Model, maxName))
	}
	var lacking []ability.Reading
	for _, r := range abilities {
		switch r.Result {
		case ability.Has:
			c.Can = append(c.Can, r.Check.String())
		case ability.Broken:
			err = cmp.Or(err, r.Last.Err)
		default:
			lacking = append(lacking, r)
		}
	}
	switch {
	case err != nil:
		return c.with(rowProblem(fmt.Errorf("%s does not answer: %w", label, err)))
	case len(lacking) > 0:
		return c.with(lackProblem(ctx, label, lacking))
	}
	c.OK, c.Cause = true, "ok"
	return c
}

// settle tries a row until it has answered or has failed for certain, and returns the measurement that shows which.
// Once the row has answered, it runs the checks.
func (t *Tiers) settle(ctx context.Context, subject measure.Subject, checks []ability.Check) (measure.Measurement, []ability.Reading) {
	var (
		log, rule = measure.Log{}, measure.Rule{Limit: t.ModelTimeout, Patience: t.Timeout}
		probe     measure.Reading
		abilities []ability.Reading
		next      measure.Next
	)
	send := func(ctx context.Context, try measure.Try) (mcpd.Reply, error) {
		return t.Client.Try(ctx, try.Row, ability.Question(try))
	}
	measure.Run(ctx, t.turns, log, send, func(now time.Time) measure.Next {
		probe, abilities = log.Read(subject, rule), nil
		next = measure.Next{Now: now, Stop: probe.State != measure.Open}
		next.Follow(probe)
		for _, check := range checks {
			if probe.State == measure.Answered {
				r := check.Read(log, subject.Row, rule, ability.Tries)
				next.Follow(r.Reading)
				abilities, next.Stop = append(abilities, r), next.Stop && r.Result != ability.Open
			}
		}
		return next
	})
	if !next.Stop {
		return measure.Measurement{Err: context.Cause(ctx)}, nil
	}
	return probe.Last, abilities
}
