// Command demo shows a model swap on the real Pulumi engine, against the stand-in mcpd. Run it with make demo.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/dev/consumers"
	"github.com/mcpctl/pulumi-mcpctl/dev/sandbox"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

const loading = 8 * time.Second

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// demo stops at the first step that does not end as it should.
type demo struct {
	ctx  context.Context
	box  *sandbox.Sandbox
	mcpd *mcpdtest.Server
	err  error
}

func run(ctx context.Context) (err error) {
	root, err := sandbox.Root()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "mcpctl-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	box, err := sandbox.New(dir, filepath.Join(root, "bin"))
	if err != nil {
		return err
	}
	server := mcpdtest.Start("glm-4.6-reap", "glm-4.6-think")
	defer server.Close()
	server.SetSecret("litellm-key", "API_KEY", "demo-key")
	box.Env["MCPD_URL"], box.Env["MCPD_TOKEN"] = server.URL, server.Token

	d := &demo{ctx: ctx, box: box, mcpd: server}
	d.err = os.CopyFS(box.Project, os.DirFS(filepath.Join(root, "examples", "llm-target-yaml")))
	d.play()
	return d.err
}

func (d *demo) play() {
	d.say("A stand-in mcpd is at %s. Its gateway serves glm-4.6-reap. Deploy the rows.", d.mcpd.URL)
	d.run(0, "pulumi stack init demo")
	d.run(0, "pulumi config set gatewayUrl "+d.mcpd.Gateway.URL)
	d.run(0, "pulumi config set servedModel glm-4.6-reap")
	d.run(0, "pulumi up --yes --skip-preview")
	d.expect("glm-4.6-reap", "glm-4.6-think")

	d.say("The homelab starts deepseek-v4-flash beside it. Change one value, and the preview shows each row's old and new model.")
	serve := func(m mcpdtest.Model) {
		d.mcpd.Gateway.Set("deepseek-v4-flash", m)
		d.mcpd.Gateway.Set("deepseek-v4-think", m)
	}
	serve(mcpdtest.Model{Dead: true})
	d.run(0, "pulumi config set servedModel deepseek-v4-flash")
	d.run(0, "pulumi preview --diff")

	d.say("The new model takes %s to load. One up waits for it, proves it, and then moves both rows.", loading)
	serve(mcpdtest.Model{ReadyAt: time.Now().Add(loading)})
	d.whileServicesCall(0, "pulumi up --yes --skip-preview")
	d.expect("deepseek-v4-flash", "deepseek-v4-think")

	d.say("A swap to a mistyped model is refused, and no row is touched.")
	d.run(0, "pulumi config set servedModel deepseek-v4-flsh")
	d.whileServicesCall(1, "pulumi up --yes --skip-preview --suppress-outputs")
	d.expect("deepseek-v4-flash", "deepseek-v4-think")

	d.say("kimi-k2-flash answers, but its vLLM was started with no tool parser. Agents would lose their tool calls, so that swap is refused too.")
	d.mcpd.Gateway.Set("kimi-k2-flash", mcpdtest.Model{Flaws: []mcpdtest.Flaw{mcpdtest.RefusesTools}})
	d.mcpd.Gateway.Set("kimi-k2-think", mcpdtest.Model{Flaws: []mcpdtest.Flaw{mcpdtest.RefusesTools}})
	d.run(0, "pulumi config set servedModel kimi-k2-flash")
	d.whileServicesCall(1, "pulumi up --yes --skip-preview --suppress-outputs")
	d.expect("deepseek-v4-flash", "deepseek-v4-think")

	d.say("Services get the same rows by tier, and they answer.")
	d.run(0, "mcpctl-tiers resolve")
	d.run(0, "mcpctl-tiers check")

	d.say("If a model goes away behind the stack's back, check says so.")
	d.mcpd.Gateway.Serve("deepseek-v4-flash")
	d.run(1, "mcpctl-tiers check")
}

func (d *demo) whileServicesCall(wantStatus int, command string) {
	stop, err := consumers.Start(d.mcpd.URL, d.mcpd.Token)
	if d.err = errors.Join(d.err, err); err != nil {
		return
	}
	d.run(wantStatus, command)
	if count := stop(); d.err == nil {
		fmt.Printf("Meanwhile, services called both tiers: %s.\n", count)
		d.err = count.FirstFailure
	}
}

func (d *demo) say(format string, args ...any) {
	if d.err == nil {
		fmt.Printf("\n=== "+format+"\n", args...)
	}
}

func (d *demo) run(wantStatus int, command string) {
	if d.err != nil {
		return
	}
	fmt.Printf("\n$ %s\n", command)
	words := strings.Fields(command)
	cmd := d.box.Command(d.ctx, words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stdout
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantStatus {
		d.err = errors.Join(fmt.Errorf("%s: expected exit status %d", command, wantStatus), err)
	}
}

func (d *demo) expect(fast, heavy string) {
	if d.err != nil {
		return
	}
	models := d.mcpd.Models()
	fmt.Printf("mcpd holds: vllm-current = %s, vllm-think = %s\n", models["vllm-current"], models["vllm-think"])
	if models["vllm-current"] != fast || models["vllm-think"] != heavy {
		d.err = fmt.Errorf("expected the models %s and %s", fast, heavy)
	}
}
