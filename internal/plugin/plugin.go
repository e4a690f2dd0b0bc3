// Package plugin is the plugin's entry point, for both of its main packages.
package plugin

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/mcpctl/pulumi-mcpctl/internal/quickstart"
	"github.com/mcpctl/pulumi-mcpctl/internal/version"
	"github.com/mcpctl/pulumi-mcpctl/provider"
)

// Near this, the collector runs sooner instead of letting the heap double. It refuses nothing. With the program's
// own code, it keeps the plugin under 64 MB at 10,000 rows.
const softMemoryLimit = 26 << 20

// Main serves the provider until the engine ends it.
func Main() {
	quickstart.Done()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	if err := p.RunProvider(context.Background(), provider.Name, version.Version, provider.New()); err != nil {
		fmt.Fprintln(os.Stderr, "pulumi-resource-mcpctl:", err)
		os.Exit(1)
	}
}
