// Contract tries each point of the contract in docs/mcpd.md against a real mcpd, and prints what that mcpd does.
// It writes only trial rows, and deletes them before it ends. Run it with make test-mcpd.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

// The exit statuses.
const (
	passed     = 0
	failed     = 1
	incomplete = 2
)

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "contract takes no arguments. It uses the mcpd in MCPD_URL or the login. See docs/mcpd.md.")
		os.Exit(incomplete)
	}
	// The signals stay caught until the end, so that a second Ctrl-C or a closed pipe cannot cut the cleanup short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	// With no idle connections, a prompt is never lost on one that mcpd has just closed.
	network := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	status := run(ctx, mcpd.Config{Transport: network}, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// run tries the points, deletes the trial rows, prints the report to out, and returns the exit status.
func run(ctx context.Context, config mcpd.Config, out, progress io.Writer) int {
	ctx = redact.Scope(ctx)
	l, err := newLab(config)
	if err != nil {
		_, _ = fmt.Fprintln(progress, "Nothing was tried:", err)
		return incomplete
	}
	_, _ = fmt.Fprintf(progress, "Trying the contract against %s. This takes a minute or two.\n"+
		"The names of this run's trial rows start with %s\n", l.client.URL(), l.prefix)
	var r report
	func() {
		defer func() { r.leftBehind = l.removeTrialRows(ctx, progress) }() // also after a panic
		r.findings = l.tryAll(ctx)
	}()
	r.requests = len(l.wire.log)
	text, status := r.render()
	_, _ = io.WriteString(out, text)
	return status
}
