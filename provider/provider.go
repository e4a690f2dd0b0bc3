// Package provider is the Pulumi side of pulumi-mcpctl: types, schema, check and diff. Pulumi's types stop here.
package provider

import (
	"context"
	"net/http"
	"sync/atomic"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi-go-provider/middleware/cancel"
	"github.com/pulumi/pulumi-go-provider/middleware/schema"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
)

// Name is the name of the Pulumi package.
const Name = "mcpctl"

// New returns the provider.
func New() p.Provider {
	return build(&server{logger: func(ctx context.Context) logger { return p.GetLogger(ctx) }})
}

type server struct {
	session atomic.Pointer[session]
	logger  func(context.Context) logger
	// transport is nil, but for tests that run on a fake clock.
	transport http.RoundTripper
}

// build takes the schema from infer. The operations run on property values instead of infer's typed ones,
// since they must keep what is unknown or secret exactly so, property by property.
func build(s *server) p.Provider {
	of := func(maps ...property.Map) []property.Map { return maps }
	configure := guarded(s, "Configure", func(p.ConfigureRequest) subject { return subject{early: true} },
		func(o *operation, r p.ConfigureRequest) (*session, error) { return o.configure(r, s.transport) })
	remove := guarded(s, "Delete",
		func(r p.DeleteRequest) subject { return subject{urn: r.Urn, checked: of(r.Properties)} }, (*operation).delete)

	return cancel.Wrap(p.Provider{
		GetSchema: guarded(s, "GetSchema", func(p.GetSchemaRequest) subject { return subject{early: true} },
			func(o *operation, r p.GetSchemaRequest) (p.GetSchemaResponse, error) {
				return inferred().GetSchema(o.ctx, r)
			}),
		CheckConfig: guarded(s, "CheckConfig", func(p.CheckRequest) subject { return subject{early: true} }, (*operation).checkConfig),
		DiffConfig:  guarded(s, "DiffConfig", func(p.DiffRequest) subject { return subject{early: true} }, (*operation).diffConfig),
		Configure: func(ctx context.Context, r p.ConfigureRequest) error {
			session, err := configure(ctx, r)
			s.session.Store(session)
			return err
		},
		Invoke: guarded(s, "Invoke", func(p.InvokeRequest) subject { return subject{} }, (*operation).invoke),
		Check:  guarded(s, "Check", func(r p.CheckRequest) subject { return subject{urn: r.Urn} }, (*operation).check),
		Diff: guarded(s, "Diff",
			func(r p.DiffRequest) subject { return subject{urn: r.Urn, checked: of(r.Inputs, r.State)} }, (*operation).diff),
		Create: guarded(s, "Create",
			func(r p.CreateRequest) subject { return subject{urn: r.Urn, checked: of(r.Properties)} }, (*operation).create),
		Read: guarded(s, "Read",
			func(r p.ReadRequest) subject { return subject{urn: r.Urn, checked: of(r.Inputs, r.Properties)} }, (*operation).read),
		Update: guarded(s, "Update",
			func(r p.UpdateRequest) subject { return subject{urn: r.Urn, checked: of(r.Inputs, r.State)} }, (*operation).update),
		Delete: func(ctx context.Context, r p.DeleteRequest) error {
			_, err := remove(ctx, r)
			return err
		},
	})
}

func inferred() p.Provider {
	const repository = "github.com/mcpctl/pulumi-mcpctl"
	return infer.Provider(infer.Options{
		Metadata: schema.Metadata{
			DisplayName: "mcpctl",
			Description: "Points mcpd's Llm rows at a new model, all or nothing, and proves that they answer.",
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
