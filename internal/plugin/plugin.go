// Package plugin is the plugin's entry point, for both of its main packages.
package plugin

import (
	"context"
	"fmt"
	"os"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/mcpctl/pulumi-mcpctl/internal/quickstart"
	"github.com/mcpctl/pulumi-mcpctl/internal/version"
	"github.com/mcpctl/pulumi-mcpctl/provider"
)

// Main serves the provider until the engine ends it.
func Main() {
	quickstart.Done()
	if err := p.RunProvider(context.Background(), provider.Name, version.Version, provider.New()); err != nil {
		fmt.Fprintln(os.Stderr, "pulumi-resource-mcpctl:", err)
		os.Exit(1)
	}
}
