package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/dev/sandbox"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

var models = []string{"glm-4.6-reap", "glm-4.6-think", "deepseek-v4-flash", "deepseek-v4-think"}

// lab is one stack and its own stand-in mcpd.
type lab struct {
	*sandbox.Sandbox
	mcpd  *mcpdtest.Server
	swaps int
}

// lab returns a stack whose mcpd holds this many rows that are not its own.
func (b bench) lab(otherRows int) *lab {
	dir, err := os.MkdirTemp(b.dir, "")
	must(err)
	l := &lab{mcpd: mcpdtest.Start(models...)}
	l.Sandbox, err = sandbox.New(dir, b.bin)
	must(err)
	l.mcpd.Gateway.Set("vendor/model-instruct", mcpdtest.Model{})
	l.mcpd.SetSecret("team-keys", "API_KEY", "key")
	l.Env["MCPD_URL"], l.Env["MCPD_TOKEN"] = l.mcpd.URL, l.mcpd.Token
	for i := range otherRows {
		l.mcpd.Put(mcpdtest.Row{
			Name: fmt.Sprintf("team-%d-model-%d", i*7919%97, i), Tier: []string{"heavy", "fast"}[i%2], Model: "vendor/model-instruct",
			URL: "https://gateway.example:4000", Description: "Somebody else's row, with a description of the usual length.",
			APIKeyRef: &mcpdtest.KeyRef{Name: "team-keys", Key: "API_KEY"}, ExtraConfig: map[string]any{"temperature": 0.2},
			Kind: "public", Status: "active",
		})
	}
	l.program("")
	l.pulumi("stack init dev")
	return l
}

func (l *lab) program(format string, args ...any) {
	must(l.Write("Pulumi.yaml", "name: llm-target\nruntime: yaml\n"+fmt.Sprintf(format, args...)))
}

func (l *lab) exec(program string, args ...string) {
	if out, err := l.Command(context.Background(), program, args...).CombinedOutput(); err != nil {
		must(fmt.Errorf("%s %v: %w\n%s", program, args, err, out))
	}
}

func (l *lab) pulumi(command string) { l.exec("pulumi", strings.Fields(command)...) }

func (l *lab) up() { l.pulumi("up --yes") }

// nextModel alternates, so that every up is a swap.
func (l *lab) nextModel() string {
	l.swaps++
	return models[l.swaps%2*2]
}

func (l *lab) writeSwap() { l.writeSwapWith() }

func (l *lab) writeSwapWith(properties ...string) {
	properties = append([]string{"servedModel: " + l.nextModel()}, properties...)
	l.program("resources:\n  llm: {type: 'mcpctl:index:Llm', properties: {%s}}\n", strings.Join(properties, ", "))
}

// swapping checks that each run did move the rows.
func (l *lab) swapping(prepare, run func()) side {
	return side{prepare: prepare, run: func() {
		run()
		if got := l.mcpd.Row("vllm-current").Model; got != models[l.swaps%2*2] {
			must(fmt.Errorf("the swap left the model %q", got))
		}
	}}
}
