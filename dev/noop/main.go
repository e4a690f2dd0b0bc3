// Command noop is a Pulumi provider whose one resource does nothing. It is the floor for the benchmark of a swap.
package main

import (
	"context"
	"log"

	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
)

// Llm stores its input.
type Llm struct{}

type state struct {
	ServedModel string `pulumi:"servedModel"`
}

func (Llm) Create(_ context.Context, req infer.CreateRequest[state]) (infer.CreateResponse[state], error) {
	return infer.CreateResponse[state]{ID: req.Name, Output: req.Inputs}, nil
}

func (Llm) Update(_ context.Context, req infer.UpdateRequest[state, state]) (infer.UpdateResponse[state], error) {
	return infer.UpdateResponse[state]{Output: req.Inputs}, nil
}

func main() {
	provider, err := infer.NewProviderBuilder().WithResources(infer.Resource(Llm{})).
		WithModuleMap(map[tokens.ModuleName]tokens.ModuleName{"main": "index"}).Build()
	if err == nil {
		err = provider.Run(context.Background(), "noop", "1.0.0")
	}
	if err != nil {
		log.Fatal(err)
	}
}
