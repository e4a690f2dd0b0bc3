// Package tierstest gives a test on a fake clock the tiers of a stand-in mcpd.
package tierstest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// New returns the tiers, with the default timeouts, and their stand-in. It serves flash and think.
func New(t *testing.T) (*tiers.Tiers, *mcpdtest.Server) {
	server := mcpdtest.Unstarted()
	server.Gateway.Serve("flash", "think")
	server.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "flash"})
	server.Put(mcpdtest.Row{Name: "vllm-think", Tier: "heavy", Model: "think"})
	connected, err := tiers.Connect(mcpd.Config{URL: "http://mcpd.example", Token: server.Token, Timeout: 5 * time.Second, Transport: server}, 3*time.Minute)
	require.NoError(t, err)
	return connected, server
}
