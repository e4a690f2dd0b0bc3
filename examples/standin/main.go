// A stand-in mcpd and gateway, for trying a stack or a service by hand. Its arguments are the models to serve.
//
//	go run ./examples/standin deepseek-v4-flash deepseek-v4-think
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func main() {
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: standin MODEL..., such as deepseek-v4-flash deepseek-v4-think")
	}
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server := mcpdtest.Start(flag.Args()...)
	defer server.Close()
	server.SkipIDs(rand.N(1 << 30))
	server.SetSecret("litellm-key", "API_KEY", "stand-in-key")
	server.SetSecret("anthropic-key", "API_KEY", "stand-in-key")
	fmt.Printf("export MCPD_URL=%s MCPD_TOKEN=%s GATEWAY_URL=%s\n", server.URL, server.Token, server.Gateway.URL)
	<-ctx.Done()
}
