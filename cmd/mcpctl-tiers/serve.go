package main

import (
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/httpserver"
	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/serve"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

func (a *app) serve() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve an OpenAI-compatible API whose models are fast and heavy", Args: cobra.NoArgs,
		Long: "Serves POST /v1/chat/completions with the model fast or heavy, GET /v1/models and /healthz.\n\n" +
			"Callers use this server's mcpd login, so it needs " + serve.KeyVariable + ". They send that value as their API key.",
	}
	listen := cmd.Flags().String("listen", "127.0.0.1:9864", "the address to serve on")
	failover := cmd.Flags().Bool("failover", false, "try a tier's next row when its model is unknown, starting or overloaded")
	finishTime := cmd.Flags().Duration("shutdown-timeout", 25*time.Second, "how long calls under way get to finish after SIGTERM")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		key, err := clean.Token(os.Getenv(serve.KeyVariable))
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", serve.KeyVariable, err)
		case key == "":
			return fmt.Errorf("%s is not set. serve lends its mcpd login to its callers, so they must send a key. "+
				"Make one with: openssl rand -hex 32", serve.KeyVariable)
		case *finishTime < 0:
			return fmt.Errorf("--shutdown-timeout: expected zero or a positive duration, got %s", *finishTime)
		}
		listener, err := httpserver.Listen(*listen)
		if err != nil {
			return err
		}
		return withLog(cmd, func(log *slog.Logger) error {
			options := []resolver.Option{resolver.WithTimeout(a.timeout), resolver.WithLogger(log)}
			if *failover {
				options = append(options, resolver.WithFailover())
			}
			r, err := resolver.New(a.Client, options...)
			if err != nil {
				return err
			}
			log.Info("serving", "address", listener.Addr().String(), "failover", *failover)
			return httpserver.Run(cmd.Context(), listener, serve.Handler(r, key, log), *finishTime, log)
		})
	}
	return cmd
}
