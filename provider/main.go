package provider

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/mcpctl/pulumi-mcpctl/internal/version"
)

// Main serves the provider until the engine ends it.
func Main() {
	s := newServer()
	// The last argument is the engine's address, which all plugins of one run share.
	run := sha256.Sum256(fmt.Append(nil, os.Getuid(), os.Args[len(os.Args)-1]))
	s.claims.Dir = filepath.Join(os.TempDir(), fmt.Sprintf("pulumi-mcpctl-%x", run[:8]))

	err := p.RunProvider(context.Background(), Name, version.Version, s.provider())
	if s.claims.Close(); err != nil {
		fmt.Fprintln(os.Stderr, "pulumi-resource-mcpctl:", err)
		os.Exit(1)
	}
}
