package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

type checkReport struct {
	OK     bool       `json:"ok"`
	Checks []rowCheck `json:"checks"`
}

type rowCheck struct {
	Check     string `json:"check" jsonschema:"fast, heavy, or gate for the row that ranks prompts for a project with no pin"`
	OK        bool   `json:"ok"`
	Name      string `json:"name"`
	Model     string `json:"model"`
	LatencyMs int64  `json:"latencyMs" jsonschema:"how long the inference took"`
	Problem   string `json:"problem,omitempty"`
	Fix       string `json:"fix,omitempty"`
}

type probed struct {
	err  error
	took time.Duration
}

// check lists the rows once, and probes each chosen row once, all at the same time.
func (t *tiers) check(ctx context.Context) (checkReport, error) {
	choices := t.resolver.Explain(ctx, resolver.Fast, resolver.Heavy)
	rows := []resolver.Result{choices[0].Result, choices[1].Result, choices[0].Result}
	pin, pinned := t.resolver.Pin("")
	if pinned {
		rows[2] = pin.Result
	}
	probes := map[string]*probed{}
	var probing sync.WaitGroup
	for _, row := range rows {
		if row.Found && probes[row.Name] == nil {
			p := new(probed)
			probes[row.Name] = p
			probing.Go(func() {
				ctx, cancel := t.forModel(ctx)
				defer cancel()
				start := time.Now()
				p.err = guard.Recover(func() error { return t.client.Probe(ctx, row.Name) })
				p.took = time.Since(start)
			})
		}
	}
	probing.Wait()

	var (
		report checkReport
		wrong  failure
	)
	for i, name := range []string{"fast", "heavy", "gate"} {
		row := rows[i]
		c, s := rowCheck{Check: name, Name: row.Name, Model: row.Model}, fine
		if p := probes[row.Name]; !row.Found {
			s, c.Problem, c.Fix = statusOf(row.Cause), row.Reason, missFixes[row.Cause]
		} else if c.LatencyMs = p.took.Milliseconds(); p.err != nil {
			s, c.Fix = diagnose(p.err, pinned && name == "gate")
			c.Problem = fmt.Sprintf("%s does not answer: %v", label(row.Name, row.Model), p.err)
		}
		if c.OK = s == fine; !c.OK {
			wrong.add(s, c.Problem+"\n  Fix: "+c.Fix)
		}
		report.Checks = append(report.Checks, c)
	}
	report.OK = wrong.status == fine
	return report, wrong.orNil()
}

type tooSlow time.Duration

func (d tooSlow) Error() string { return fmt.Sprintf("no answer within %s", time.Duration(d)) }

func (t *tiers) forModel(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, t.modelTimeout, tooSlow(t.modelTimeout))
}

func label(name, model string) string {
	if model == "" {
		return name
	}
	return fmt.Sprintf("%s (model %q)", name, model)
}

const (
	reachFix = "check that mcpd is up, and that this is its base address; with HTTP 429 it is busy, so wait"
	modelFix = "set servedModel (or the row's model) in the stack to the model that is served now, and run pulumi up"
	pinFix   = "point " + string(resolver.GlobalPin) + " at a row that answers, or unset it"
)

var missFixes = map[resolver.Cause]string{
	resolver.EmptyTier:   "declare an mcpctl:index:Llm in a stack and run pulumi up, or use a token that may view the rows",
	resolver.Unreachable: reachFix,
	resolver.Canceled:    "run it again",
	resolver.Refused:     "log in again with the mcpctl CLI, or set MCPD_TOKEN",
	resolver.RankingOff:  pinFix,
}

// diagnose says whose fault a failed inference is, and what to do.
func diagnose(err error, pinned bool) (status, string) {
	_, slow := errors.AsType[tooSlow](err)
	switch {
	case slow:
		return drift, "if the model is only slow, raise --model-timeout; else check its backend"
	case mcpd.StoppedShort(err):
		return unreachable, reachFix
	case httpjson.Denied(err):
		return misuse, "use a valid token that has run:llms"
	case errors.Is(err, mcpd.ErrEmptyCompletion):
		return drift, "the model is live: ask again, or reword the prompt"
	case pinned:
		return drift, pinFix
	case mcpd.MayRecover(err):
		return drift, "the backend is down or still loading: start it, or raise --timeout to wait for it"
	case mcpd.KeyTrouble(err):
		return drift, "check the row's apiKeyRef and its Secret"
	case mcpd.UnknownModel(err):
		return drift, modelFix
	}
	return drift, "go by the backend's message; if the model is gone, " + modelFix
}
