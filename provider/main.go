package provider

import (
	"context"
	"fmt"
	"os"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/mcpctl/pulumi-mcpctl/internal/version"
)

// Main serves the provider until the engine ends it.
func Main() {
	if err := p.RunProvider(context.Background(), Name, version.Version, New()); err != nil {
		fmt.Fprintln(os.Stderr, "pulumi-resource-mcpctl:", err)
		os.Exit(1)
	}
}
