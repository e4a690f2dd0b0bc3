//go:build unix

package main

import (
	"io"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestProgressOnATerminalOnly(t *testing.T) {
	h := newHomelab(t)
	h.Gateway.Set("think", mcpdtest.Model{Thinking: true, Delay: 2 * time.Second})
	cmd := h.command("check")
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	defer func() { _ = terminal.Close() }()
	screen, _ := io.ReadAll(terminal) // it ends in an error when the program does
	require.NoError(t, cmd.Wait())
	assert.Contains(t, string(screen), "waiting for the rows to answer (1s)")
	assert.Contains(t, string(screen), "\r\x1b[KCHECK", "the line is cleared before the table")

	_, _, stderr := h.run("check")
	assert.Empty(t, stderr)
}
