package mcpserver

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
	"github.com/mcpctl/pulumi-mcpctl/internal/version"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const (
	maxPrompt = 1 << 20
	maxListed = 20 // rows passed over: the reader is a model, with a context to fill
)

var (
	tierParam = param{
		name: "tier", expected: `"fast" or "heavy"`, enum: []string{"fast", "heavy"},
		about: `"fast" for quick, simple work; "heavy" for a slower model that thinks first`,
		clean: func(typed string) (string, error) {
			tier, err := mcpd.ParseTier(typed)
			return string(tier), err
		},
	}
	promptParam = param{
		name: "prompt", expected: "text of at most 1 MiB", about: "The whole question. The model sees nothing else.",
		clean: func(typed string) (string, error) {
			if strings.TrimSpace(typed) == "" || len(typed) > maxPrompt {
				return "", fmt.Errorf("expected text that is not blank, of at most 1 MiB, got %d bytes", len(typed))
			}
			return typed, nil
		},
	}
)

type tierInput struct {
	Tier resolver.Tier `json:"tier"`
}

type askInput struct {
	Tier   resolver.Tier `json:"tier"`
	Prompt string        `json:"prompt"`
}

type askOutput struct {
	Answer     string `json:"answer" jsonschema:"the model's reply without its thinking, never empty"`
	Truncated  bool   `json:"truncated" jsonschema:"whether the reply was cut off at the model's limit on tokens"`
	Name       string `json:"name" jsonschema:"the row that answered"`
	Model      string `json:"model" jsonschema:"the model that the row names"`
	AnsweredBy string `json:"answeredBy,omitempty" jsonschema:"the model that the reply names, which a gateway's fallback can make another"`
}

func newServer(t *tiers.Tiers, log *slog.Logger) *server {
	s := newGuardedServer(&mcp.Implementation{Name: "mcpctl-tiers", Version: version.Version}, log, t.Client.Token)
	addTool(s, "resolve_tier", "Find which LLM row of mcpd fills a tier now, its model, and why other rows were passed over. "+
		"Use it in place of remembering a row or model name, since those change. It does not prove that the row answers.",
		[]param{tierParam}, tools{t}.resolveTier)
	addTool(s, "check_tiers", "Check that both tiers resolve and that each row answers a real inference. Use it when LLM calls "+
		"fail, or after a model swap. A failure names the row, its model, the backend's message and the fix. It can take 90 seconds.",
		nil, func(ctx context.Context, _ struct{}) (tiers.CheckReport, error) { return t.Check(ctx, false) })
	addTool(s, "ask_tier", "Send one prompt to the model that fills a tier, and get its reply. There is no chat history. "+
		"The heavy tier can take 90 seconds.", []param{tierParam, promptParam}, tools{t}.askTier)
	return s
}

type tools struct{ *tiers.Tiers }

func (t tools) resolveTier(ctx context.Context, in tierInput) (tiers.TierReport, error) {
	report, err := t.Resolve(ctx, in.Tier)
	out := report.Tiers[0]
	out.Omitted = max(len(out.Skipped)-maxListed, 0)
	out.Skipped, out.Candidates = out.Skipped[:len(out.Skipped)-out.Omitted], out.Candidates[:min(len(out.Candidates), maxListed)]
	return out, err
}

func (t tools) askTier(ctx context.Context, in askInput) (askOutput, error) {
	answer, err := t.Ask(ctx, in.Tier, in.Prompt)
	return askOutput{Answer: answer.Text, Truncated: answer.Truncated, Name: answer.Name, Model: answer.Model, AnsweredBy: answer.AnsweredBy}, err
}
