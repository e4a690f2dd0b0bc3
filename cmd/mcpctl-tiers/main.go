// Command mcpctl-tiers shows which mcpd row fills each tier, checks that the rows answer, and serves both over MCP.
// It only reads and infers.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/internal/version"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const about = `Shows which mcpd row fills each tier, and checks that the rows answer. It only reads and infers.

mcpd's address and token come from MCPD_URL and MCPD_TOKEN, or else from ~/.mcpctl/credentials.
MCPCTL_LLM_PREFER_FAST, MCPCTL_LLM_PREFER_HEAVY and MCPCTL_GATE_SELECTION_LLM apply as they do in a service.

Exit status: 0 fine, 1 an empty tier or drift, 2 usage or configuration, 3 mcpd unreachable.`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(int(status))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) status {
	root := commands()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := guard.Recover(func() error { return root.ExecuteContext(ctx) })
	if err == nil {
		return fine
	}
	if ctx.Err() != nil { // what failed then says nothing of mcpd
		err = &failure{interrupted, []string{"interrupted"}}
	}
	_, _ = fmt.Fprintln(stderr, "mcpctl-tiers:", err)
	if f, ok := errors.AsType[*failure](err); ok {
		return f.status
	}
	return misuse
}

func commands() *cobra.Command {
	var (
		t      tiers
		asJSON bool
	)
	root := &cobra.Command{
		Use: "mcpctl-tiers", Long: about, Version: version.Version, SilenceErrors: true, SilenceUsage: true,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("expected a command: resolve, check or mcp. See --help")
		},
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().DurationVar(&t.timeout, "timeout", 5*time.Second, "how long to wait for mcpd")
	connect := func(*cobra.Command, []string) error { return t.connect() }

	resolve := &cobra.Command{
		Use: "resolve [fast|heavy]", Short: "Show who fills each tier, who was passed over, and why",
		Args: cobra.MaximumNArgs(1), PreRunE: connect,
		RunE: func(cmd *cobra.Command, args []string) error {
			asked := []resolver.Tier{resolver.Fast, resolver.Heavy}
			if len(args) == 1 {
				tier, err := mcpd.ParseTier(args[0])
				if err != nil {
					return fmt.Errorf("tier: %w", err)
				}
				asked = []resolver.Tier{tier}
			}
			report, err := t.resolve(cmd.Context(), asked...)
			return errors.Join(err, show(cmd.OutOrStdout(), report, asJSON))
		},
	}
	check := &cobra.Command{
		Use: "check", Short: "Prove that both tiers resolve and answer, and that a gate gets a row",
		Args: cobra.NoArgs, PreRunE: connect,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stop := progress(cmd.ErrOrStderr(), "waiting for the rows to answer")
			report, err := t.check(cmd.Context())
			stop()
			return errors.Join(err, show(cmd.OutOrStdout(), report, asJSON))
		},
	}
	serve := &cobra.Command{
		Use: "mcp", Short: "Serve resolve_tier, check_tiers and ask_tier over MCP on stdio",
		Args: cobra.NoArgs, PreRunE: connect,
		RunE: func(cmd *cobra.Command, _ []string) error { return t.serve(cmd.Context(), cmd.ErrOrStderr()) },
	}
	root.PersistentFlags().BoolVar(&asJSON, "json", false, "print the report of resolve or check as JSON")
	t.modelTimeout = 3 * time.Minute
	for _, cmd := range []*cobra.Command{check, serve} {
		cmd.Flags().DurationVar(&t.modelTimeout, "model-timeout", t.modelTimeout, "how long to wait for a model's answer")
	}
	root.AddCommand(resolve, check, serve)
	return root
}
