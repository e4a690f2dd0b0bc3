// Package tiers is what the commands, the MCP tools and watch share: resolving the tiers, and checking their rows.
package tiers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// Both lists the tiers.
var Both = []resolver.Tier{resolver.Fast, resolver.Heavy}

// Tiers asks one mcpd. It has no cache: whoever asks here wants to know how things stand now.
type Tiers struct {
	Client                *mcpd.Client
	Resolver              *resolver.Resolver
	Timeout, ModelTimeout time.Duration
	// Needs lists what the rows that fill the tiers must be able to do.
	Needs []ability.Check

	turns *measure.Turns
}

// Connect checks the configuration. It makes no request, so an mcpd that is merely down is not fatal.
func Connect(config mcpd.Config, modelTimeout time.Duration) (*Tiers, error) {
	if config.Timeout <= 0 || modelTimeout <= 0 {
		return nil, fmt.Errorf("--timeout and --model-timeout: expected positive durations, got %s and %s", config.Timeout, modelTimeout)
	}
	client, err := mcpd.FromEnv(config)
	if err != nil {
		return nil, err
	}
	r, err := resolver.New(client, resolver.WithMaxAge(0), resolver.WithTimeout(config.Timeout))
	return &Tiers{Client: client, Resolver: r, Timeout: config.Timeout, ModelTimeout: modelTimeout, turns: measure.NewTurns(maxProbes)}, err
}

// ResolveReport is who fills each tier.
type ResolveReport struct {
	OK    bool         `json:"ok"`
	Tiers []TierReport `json:"tiers"`
}

// TierReport is who fills one tier.
type TierReport struct {
	Tier       string          `json:"tier"`
	Found      bool            `json:"found"`
	Name       string          `json:"name" jsonschema:"the row's name, by which mcpd calls it"`
	Model      string          `json:"model" jsonschema:"the model that the row names"`
	ID         string          `json:"id"`
	Reason     string          `json:"reason" jsonschema:"why this row, or why none"`
	Cause      string          `json:"cause,omitempty"`
	Candidates []string        `json:"candidates" jsonschema:"the rows that can fill the tier, best first"`
	Skipped    []resolver.Skip `json:"skipped" jsonschema:"the other rows of the tier, and why each was passed over"`
	Omitted    int             `json:"omitted,omitempty" jsonschema:"how many more rows were passed over than are listed"`
}

// Resolve lists the rows once. Its error is a Failure.
func (t *Tiers) Resolve(ctx context.Context, asked ...resolver.Tier) (ResolveReport, error) {
	var (
		report ResolveReport
		wrong  Failure
	)
	for i, c := range t.Resolver.Explain(ctx, asked...) {
		report.Tiers = append(report.Tiers, TierReport{
			Tier: string(asked[i]), Found: c.Found, Name: c.Name, Model: c.Model, ID: c.ID,
			Reason: c.Reason, Cause: string(c.Cause), Candidates: c.Names(), Skipped: c.Skipped,
		})
		if !c.Found {
			wrong.add(missProblem(c.Cause, c.Reason, c.Err))
		}
	}
	report.OK = wrong.Status == Fine
	return report, wrong.orNil()
}

// Ask sends one prompt to a tier. Its error is a Failure.
func (t *Tiers) Ask(ctx context.Context, tier resolver.Tier, prompt string) (resolver.Answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.ModelTimeout, fmt.Errorf("no answer within %s", t.ModelTimeout))
	defer cancel()
	answer, err := t.Resolver.Infer(ctx, tier, mcpd.Prompt(prompt))
	var wrong Failure
	if miss, ok := errors.AsType[*resolver.MissError](err); ok {
		wrong.add(missProblem(miss.Cause, miss.Reason, miss.Err))
	} else if err != nil {
		wrong.add(rowProblem(fmt.Errorf("%w\n  Its model is %q", err, answer.Model)))
	}
	return answer, wrong.orNil()
}
