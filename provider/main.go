package provider

import (
	"context"
	"fmt"
	"os"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/mcpctl/pulumi-mcpctl/internal/version"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
)

// Main serves the provider until the engine ends it.
func Main() {
	s := newServer()
	s.claims.PhaseDir, s.claims.RunDir = claims.Dirs(os.Args[1:])
	err := p.RunProvider(context.Background(), Name, version.Version, s.provider())
	if s.claims.Close(); err != nil {
		fmt.Fprintln(os.Stderr, "pulumi-resource-mcpctl:", err)
		os.Exit(1)
	}
}
