package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// status is the exit status. When several things are wrong, the highest wins.
type status int

const (
	fine status = iota
	drift
	misuse
	unreachable

	interrupted status = 130 // as shells report a Ctrl-C
)

// failure is all that is wrong, one problem to a line.
type failure struct {
	status   status
	problems []string
}

func (f *failure) Error() string { return strings.Join(f.problems, "\n") }

func (f *failure) add(s status, problem string) {
	if f.status = max(f.status, s); !slices.Contains(f.problems, problem) {
		f.problems = append(f.problems, problem)
	}
}

func (f *failure) orNil() error {
	if f.status == fine {
		return nil
	}
	return f
}

func statusOf(cause resolver.Cause) status {
	switch cause {
	case resolver.Unreachable, resolver.Canceled:
		return unreachable
	case resolver.Refused, resolver.UnknownTier:
		return misuse
	default:
		return drift
	}
}

// tiers is what the commands and the MCP tools share.
type tiers struct {
	timeout, modelTimeout time.Duration

	token    string
	client   *mcpd.Client
	resolver *resolver.Resolver
}

// connect checks the configuration. It makes no request, so an mcpd that is merely down is not fatal.
func (t *tiers) connect() error {
	if t.timeout <= 0 || t.modelTimeout <= 0 {
		return fmt.Errorf("--timeout and --model-timeout: expected positive durations, got %s and %s", t.timeout, t.modelTimeout)
	}
	config, err := mcpd.Config{Timeout: t.timeout}.WithFallbacks()
	if err != nil {
		return err
	}
	t.token = config.Token
	if t.client, err = mcpd.New(config); err != nil {
		return err
	}
	// No cache: whoever asks here wants to know how things stand now.
	t.resolver, err = resolver.New(t.client, resolver.WithMaxAge(0), resolver.WithTimeout(t.timeout))
	return err
}

type resolveReport struct {
	OK    bool         `json:"ok"`
	Tiers []tierReport `json:"tiers"`
}

type tierReport struct {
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

func (t *tiers) resolve(ctx context.Context, asked ...resolver.Tier) (resolveReport, error) {
	var (
		report resolveReport
		wrong  failure
	)
	for i, c := range t.resolver.Explain(ctx, asked...) {
		report.Tiers = append(report.Tiers, tierReport{
			Tier: string(asked[i]), Found: c.Found, Name: c.Name, Model: c.Model, ID: c.ID,
			Reason: c.Reason, Cause: c.Cause.String(), Candidates: c.Candidates, Skipped: c.Skipped,
		})
		if !c.Found {
			wrong.add(statusOf(c.Cause), c.Reason)
		}
	}
	report.OK = wrong.status == fine
	return report, wrong.orNil()
}
