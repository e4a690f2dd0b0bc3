//go:build unix

package main

import (
	"bufio"
	"io"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestProgressOnATerminalOnly(t *testing.T) {
	h := newHomelab(t)
	seen := make(chan struct{})
	h.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Do: func() { <-seen }})
	cmd := h.command("check")
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	defer func() { _ = terminal.Close() }()
	reader := bufio.NewReader(terminal)
	line, err := reader.ReadString(')')
	close(seen)
	require.NoError(t, err)
	screen, _ := io.ReadAll(reader) // it ends in an error when the program does
	require.NoError(t, cmd.Wait())
	assert.Contains(t, line, "waiting for the rows to answer (1s)")
	assert.Contains(t, string(screen), "\r\x1b[KCHECK", "the line is cleared before the table")

	_, _, stderr := h.run("check")
	assert.Empty(t, stderr)
}
