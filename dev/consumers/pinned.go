package consumers

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// StartPinned is Start for the consumers that do not ask for a tier: a project, which names its row, and an agent,
// which holds a row's id.
func StartPinned(url, token, project, rowID string) (stop func() Count, _ error) {
	return start(url, token, func(client *mcpd.Client) []kind {
		return []kind{
			{"project", func(ctx context.Context, r *resolver.Resolver, _ resolver.Tier) error {
				projects, err := client.Projects(ctx)
				i := slices.IndexFunc(projects, func(p mcpd.Project) bool { return p.Name == project })
				if i < 0 {
					return fmt.Errorf("the project %q is not listed: %w", project, err)
				}
				_, err = r.InferGate(ctx, projects[i].LlmProvider, mcpd.Prompt(nonce()))
				return err
			}},
			{"agent", func(ctx context.Context, _ *resolver.Resolver, _ resolver.Tier) error {
				row, err := client.Get(ctx, rowID)
				if err == nil {
					_, err = client.Infer(ctx, row.Name, mcpd.Prompt(nonce()))
				}
				return err
			}},
		}
	})
}
