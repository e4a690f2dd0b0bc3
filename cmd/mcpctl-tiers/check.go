package main

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/httpserver"
	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/watch"
	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
)

func (a *app) check() *cobra.Command {
	cmd := &cobra.Command{Use: "check", Short: "Prove that both tiers resolve and answer, and that a gate gets a row"}
	all := allFlag(cmd)
	readNeeds := a.needsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := readNeeds(); err != nil {
			return err
		}
		stop := progress(cmd.ErrOrStderr(), "waiting for the rows to answer")
		report, err := a.Check(cmd.Context(), *all)
		stop()
		return errors.Join(err, show(cmd.OutOrStdout(), report, checkTable, a.asJSON))
	}
	return cmd
}

func (a *app) watch() *cobra.Command {
	cmd := &cobra.Command{Use: "watch", Short: "Run check on a timer, and serve /metrics, /healthz, /tiers/fast and /tiers/heavy"}
	listen := cmd.Flags().String("listen", "127.0.0.1:9863", "the address to serve on")
	interval := cmd.Flags().Duration("interval", 5*time.Minute, "how often to check")
	all := allFlag(cmd)
	readNeeds := a.needsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := readNeeds(); err != nil {
			return err
		}
		if *interval <= 0 {
			return fmt.Errorf("--interval: expected a positive duration, got %s", *interval)
		}
		listener, err := httpserver.Listen(*listen)
		if err != nil {
			return err
		}
		return withLog(cmd, func(log *slog.Logger) error {
			return watch.Serve(cmd.Context(), a.Tiers, listener, *interval, *all, log)
		})
	}
	return cmd
}

func allFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("all", false, "also probe every other row that could fill a tier, and each row and model that a project names")
}

// needsFlag adds --needs to a command, which calls read once it has connected.
func (a *app) needsFlag(cmd *cobra.Command) (read func() error) {
	typed := cmd.Flags().StringSlice("needs", nil, "what the tiers' rows must be able to do: any of "+ability.Usage()+". instant is asked of the fast tier only")
	return func() (err error) {
		if a.Needs, err = ability.Parse(*typed); err != nil {
			return fmt.Errorf("--needs: %w", err)
		}
		return nil
	}
}
