package provider

import (
	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi-go-provider/middleware/schema"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
)

// inferred is used for its schema alone. Its typed operations see an unknown as a zero value, and infer v1.5.0 can
// move a secret mark to a sibling key.
func inferred() p.Provider {
	const repository = "github.com/mcpctl/pulumi-mcpctl"
	return infer.Provider(infer.Options{
		Metadata: schema.Metadata{
			DisplayName: "mcpctl",
			Description: "Proves that a new model can do what the old one did, and then points mcpd's Llm rows at it.",
			Keywords:    []string{"pulumi", "mcpctl", "llm", "kind/native", "category/utility"},
			Publisher:   "mcpctl",
			Repository:  "https://" + repository,
			LanguageMap: map[string]any{
				"go": map[string]any{
					"importBasePath": repository + "/sdk/go/mcpctl", "generateResourceContainerTypes": true, "respectSchemaVersion": true,
				},
				"nodejs": map[string]any{
					"packageName": "@mcpctl/pulumi", "respectSchemaVersion": true,
					// A peer, because a second copy of Pulumi's SDK beside the program's own breaks resource registration.
					"peerDependencies": map[string]string{"@pulumi/pulumi": "^3.248.0"},
					// The generated exists() compiles only against a later one, which does not run on Node 20.
					"devDependencies": map[string]string{"@pulumi/pulumi": "^3.269.0"},
				},
				"python": map[string]any{"respectSchemaVersion": true, "pyproject": map[string]any{"enabled": true}},
			},
		},
		Resources: []infer.InferredResource{infer.Resource(&Llm{}), infer.Resource(&LlmRow{})},
		Functions: []infer.InferredFunction{infer.Function(&LookupTier{}), infer.Function(&GetServedModels{})},
		Config:    infer.Config(&Config{}),
		ModuleMap: map[tokens.ModuleName]tokens.ModuleName{"provider": "index"},
	})
}
