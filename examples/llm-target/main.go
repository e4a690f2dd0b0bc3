// The stack that points mcpd's rows at the served model.
//
// Copy this file and Pulumi.yaml, and see docs/install.md. Its configuration:
//
//	gatewayUrl   the gateway's address
//	gatewayKey   optional, secret: the key for listing its models
//	servedModel  optional: the served model. Without it, the gateway is asked
//	servedMatch  optional: a glob that picks one model from the gateway's list, such as *-flash
//	adopt        optional: true to take over rows that already exist
package main

import (
	"cmp"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"github.com/mcpctl/pulumi-mcpctl/sdk/go/mcpctl"
)

func main() { pulumi.Run(program) }

func program(ctx *pulumi.Context) error {
	cfg := config.New(ctx, "")
	gatewayURL := cfg.Require("gatewayUrl")
	served, err := servedModel(ctx, cfg)
	if err != nil {
		return err
	}

	llm, err := mcpctl.NewLlm(ctx, "llm", &mcpctl.LlmArgs{
		ServedModel: pulumi.String(served),
		Url:         pulumi.String(gatewayURL),
		ApiKeyRef:   mcpctl.ApiKeyRefArgs{Name: pulumi.String("litellm-key"), Key: pulumi.String("API_KEY")},
		Gateway:     mcpctl.GatewayArgs{Url: pulumi.String(gatewayURL), ApiKey: cfg.GetSecret("gatewayKey")},
		Adopt:       pulumi.Bool(cfg.GetBool("adopt")),
	})
	if err != nil {
		return err
	}

	// Without DependsOn, a lookup would run before the swap and export the old model.
	afterSwap := pulumi.DependsOn([]pulumi.Resource{llm})
	for _, tier := range []mcpctl.Tier{mcpctl.TierFast, mcpctl.TierHeavy} {
		row := mcpctl.LookupTierOutput(ctx, mcpctl.LookupTierOutputArgs{Tier: tier}, afterSwap)
		ctx.Export(string(tier)+"Row", row.Name())
		ctx.Export(string(tier)+"Model", row.Model())
	}
	return nil
}

func servedModel(ctx *pulumi.Context, cfg *config.Config) (string, error) {
	if model := cfg.Get("servedModel"); model != "" {
		return model, nil
	}
	match := cmp.Or(cfg.Get("servedMatch"), "*")
	served, err := mcpctl.GetServedModels(ctx, &mcpctl.GetServedModelsArgs{
		Url: cfg.Require("gatewayUrl"), ApiKey: pulumi.StringRef(cfg.Get("gatewayKey")), Match: &match,
	})
	if err != nil {
		return "", err
	}
	if served.Active == nil {
		return "", fmt.Errorf("expected one served model to match %q, got %q: set servedModel or servedMatch", match, served.Models)
	}
	return *served.Active, nil
}
