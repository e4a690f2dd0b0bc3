// Command mcpctl-tiers shows which mcpd row fills each tier, checks that the rows answer, and serves both over MCP
// and HTTP. It only reads and infers.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal then ends the program at once
	status := run(ctx)
	stop()
	os.Exit(int(status))
}

func run(ctx context.Context) tiers.Status {
	err := guard.Recover(ctx, func() error { return commands().ExecuteContext(ctx) })
	status := tiers.Misuse
	switch failure, ours := errors.AsType[*tiers.Failure](err); {
	case err == nil:
		return tiers.Fine
	case errors.Is(err, errLogged):
		return status
	case ctx.Err() != nil: // the signal caused the failure, so do not blame mcpd
		status, err = tiers.Interrupted, errors.New("interrupted")
	case ours:
		status = failure.Status
	}
	fmt.Fprintln(os.Stderr, "mcpctl-tiers:", err)
	return status
}
