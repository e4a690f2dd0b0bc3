// Package mcpserver serves the tiers over MCP on stdio. Every call gets exactly one valid reply, unless it is
// cancelled, and a failed one has isError and text.
package mcpserver

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
)

const (
	// finishTime is how long calls under way get after the input has ended.
	finishTime = 2 * time.Second
	// replyTime is how long the errors of stopped calls get to go out, in case the client has stopped reading.
	replyTime = time.Second
)

var errStopping = errors.New("the server is shutting down, so the call was stopped before it had an answer")

// Serve runs one session, until its input or ctx ends. Calls under way then get an error.
func Serve(ctx context.Context, t *tiers.Tiers, in io.Reader, out io.Writer, log *slog.Logger) error {
	return newServer(t, log).serve(ctx, in, out)
}

func (s *server) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	conn := newStdio(in, out)
	defer conn.close()
	session, err := s.Connect(context.WithoutCancel(ctx), conn, nil)
	if err != nil {
		return err
	}
	broken := make(chan error, 1)
	go func() { broken <- session.Wait() }()
	select {
	case err := <-broken:
		return err
	case <-ctx.Done():
	case <-conn.ended:
	}
	idle := conn.idle()
	select {
	case <-idle:
	case <-ctx.Done():
	case <-time.After(finishTime):
	}
	s.stop()
	select {
	case <-idle:
	case <-time.After(replyTime):
	}
	return nil
}
