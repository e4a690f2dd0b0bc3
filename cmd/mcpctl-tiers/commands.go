package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/logsink"
	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/mcpserver"
	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
	"github.com/mcpctl/pulumi-mcpctl/internal/version"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const about = `Shows which mcpd row fills each tier, checks that the rows answer, and serves the tiers to other programs.
It only reads and infers.

mcpd's address and token come from MCPD_URL and MCPD_TOKEN, or else from ~/.mcpctl/credentials.
MCPCTL_LLM_PREFER_FAST, MCPCTL_LLM_PREFER_HEAVY and MCPCTL_GATE_SELECTION_LLM apply as they do in a service.

Exit status: 0 fine, 1 an empty tier or a row that does not answer, 2 usage or configuration, 3 mcpd unreachable.`

// app is the flags that the commands share, and the connection that they give.
type app struct {
	*tiers.Tiers
	timeout, modelTimeout time.Duration
	asJSON                bool
}

func commands() *cobra.Command {
	a := &app{modelTimeout: 3 * time.Minute}
	root := &cobra.Command{
		Use: "mcpctl-tiers", Long: about, Version: version.Version, SilenceErrors: true, SilenceUsage: true,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("expected a command: resolve, check, watch, serve or mcp. See --help")
		},
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.PersistentFlags().DurationVar(&a.timeout, "timeout", 5*time.Second, "how long to wait for mcpd, and to try a failing request again")
	root.PersistentFlags().BoolVar(&a.asJSON, "json", false, "print the report of resolve or check as JSON")
	resolve, serve := a.resolve(), a.serve()
	for _, cmd := range []*cobra.Command{resolve, a.check(), a.watch(), serve, a.mcp()} {
		cmd.PreRunE = func(*cobra.Command, []string) (err error) {
			a.Tiers, err = tiers.Connect(mcpd.Config{Timeout: a.timeout}, a.modelTimeout)
			return err
		}
		if cmd != resolve && cmd != serve {
			cmd.Args = cobra.NoArgs
			cmd.Flags().DurationVar(&a.modelTimeout, "model-timeout", a.modelTimeout, "how long to wait for a model's answer")
		}
		root.AddCommand(cmd)
	}
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil { // its help must not be taken for a script
		completion.Args = cobra.ArbitraryArgs
		completion.RunE = func(*cobra.Command, []string) error {
			return errors.New("completion: expected bash, zsh, fish or powershell")
		}
	}
	return root
}

func (a *app) resolve() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resolve [fast|heavy]", Short: "Show who fills each tier, who was passed over, and why",
		Args: cobra.MaximumNArgs(1), ValidArgs: []string{"fast", "heavy"},
	}
	quiet := cmd.Flags().BoolP("quiet", "q", false, "print the name of the tier's row alone")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *quiet && (len(args) == 0 || a.asJSON) {
			return errors.New("--quiet: expected one tier and no --json, as in: resolve fast --quiet")
		}
		asked := tiers.Both
		if len(args) == 1 {
			tier, err := mcpd.ParseTier(args[0])
			if err != nil {
				return fmt.Errorf("tier: %w", err)
			}
			asked = []resolver.Tier{tier}
		}
		report, err := a.Resolve(cmd.Context(), asked...)
		if !*quiet {
			return errors.Join(err, show(cmd.OutOrStdout(), report, resolveTable, a.asJSON))
		} else if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), tiers.Printable(report.Tiers[0].Name))
		}
		return err
	}
	return cmd
}

func (a *app) mcp() *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Serve resolve_tier, check_tiers and ask_tier over MCP on stdio",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withLog(cmd, func(log *slog.Logger) error {
				return mcpserver.Serve(cmd.Context(), a.Tiers, cmd.InOrStdin(), cmd.OutOrStdout(), log)
			})
		},
	}
}

// errLogged is a failure that is already in the log. Printing it could wait for ever on a full stderr.
var errLogged = errors.New("see the log")

// withLog runs a server that a full or closed stderr can neither delay nor end.
func withLog(cmd *cobra.Command, serve func(*slog.Logger) error) error {
	signal.Ignore(syscall.SIGPIPE)
	log, flush := logsink.New(cmd.ErrOrStderr())
	defer flush()
	if err := serve(log); err != nil {
		log.Error("the server has failed", "error", err)
		return errLogged
	}
	return nil
}
