package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const (
	plugin = "pulumi-resource-mcpctl"
	cli    = "mcpctl-tiers"
	line   = "  %-26s %10s %8s %9s %6s %7s\n"
)

var sizes = []int{3, 1000, 10_000}

func heading(format string, args ...any) {
	fmt.Printf("\n"+format+"\n", args...)
	fmt.Printf(line, "", "time", "ratio", "requests", "lists", "memory")
}

// report times a feature against a baseline, and then runs it once more to count its requests and memory.
func (l *lab) report(name, program string, rounds int, baseline, feature side) {
	times := takeTurns(rounds, baseline, feature)
	if feature.prepare != nil {
		feature.prepare()
	}
	l.mcpd.ClearLog()
	memory := peakMemory(filepath.Join(l.Bin, program), feature.run)
	fmt.Printf(line, name, ms(median(times[1])), fmt.Sprintf("%.2fx", ratio(times[1], times[0])),
		fmt.Sprint(len(l.mcpd.Requests())), fmt.Sprint(len(l.mcpd.Requests(mcpdtest.List))), memory)
}

func (b bench) features() {
	floor := b.noop()
	for _, size := range sizes {
		l := b.lab(size - 2)
		heading("%d rows in mcpd: Pulumi, against a swap of a resource that does nothing", size)
		l.stackFeatures(floor)
		heading("%d rows in mcpd: the rest, against one bare list of the rows", size)
		l.serviceFeatures()
		l.mcpd.Close()
	}
}

func (l *lab) stackFeatures(floor side) {
	report := func(name string, prepare func(), command string) {
		l.report(name, plugin, 3, floor, side{prepare: prepare, run: func() { l.pulumi(command) }})
	}
	report("swap", l.writeSwap, "up --yes")
	report("no-change up", nil, "up --yes")
	report("refresh", nil, "refresh --yes")
	l.writeSwap()
	report("preview", nil, "preview")
	forget := func() { l.pulumi("state delete --yes urn:pulumi:dev::llm-target::mcpctl:index:Llm::llm") }
	report("import", forget, "import --yes --protect=false --generate-code=false mcpctl:index:Llm llm vllm-current,vllm-think")
	report("destroy", func() { l.writeSwap(); l.up() }, "destroy --yes")
	for _, call := range [][2]string{{"lookupTier", "tier: fast"}, {"getServedModels", "url: '" + l.mcpd.Gateway.URL + "'"}} {
		l.program("variables:\n  x: {'fn::invoke': {function: 'mcpctl:index:%s', arguments: {%s}}}\n", call[0], call[1])
		report("up with "+call[0], nil, "up --yes")
	}
	example, err := os.ReadFile(filepath.Join(l.Bin, "..", "examples", "llm-target-yaml", "Pulumi.yaml"))
	must(errors.Join(err, l.Write("Pulumi.yaml", string(example))))
	l.mcpd.SetSecret("litellm-key", "API_KEY", "key")
	l.mcpd.Remove("vllm-current")
	l.mcpd.Remove("vllm-think")
	l.pulumi("config set gatewayUrl " + l.mcpd.Gateway.URL)
	report("swap with two lookups", func() { l.pulumi("config set servedModel " + l.nextModel()) }, "up --yes")
}

func (l *lab) serviceFeatures() {
	ctx := context.Background()
	client, err := mcpd.New(mcpd.Config{URL: l.mcpd.URL, Token: l.mcpd.Token})
	must(err)
	list := side{run: func() { _, err := client.List(ctx); must(err) }}
	l.report("Resolve, cold", "", 7, list, side{run: func() {
		r, err := resolver.New(client)
		must(err)
		if got := r.Resolve(ctx, resolver.Fast); !got.Found {
			must(fmt.Errorf("resolve: %s", got.Reason))
		}
	}})
	warm, err := resolver.New(client, resolver.WithMaxAge(time.Hour))
	must(err)
	l.report("Infer, warm", "", 7, list, side{run: func() { _, err := warm.Infer(ctx, resolver.Fast, mcpd.Prompt("hello")); must(err) }})
	resolves := testing.Benchmark(func(b *testing.B) {
		for b.Loop() {
			warm.Resolve(ctx, resolver.Fast)
		}
	})
	fmt.Printf("  %-26s %7d ns, with %d allocations\n", "Resolve, warm", resolves.NsPerOp(), resolves.AllocsPerOp())
	for _, command := range []string{"resolve", "resolve fast --quiet", "check"} {
		l.report(command, cli, 7, list, side{run: func() { l.exec(cli, strings.Fields(command)...) }})
	}
	l.report("check --all", cli, 1, list, side{run: func() { l.exec(cli, "check", "--all") }})
	l.watchFeatures(list)

	agent, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, &mcp.CommandTransport{Command: l.Command(ctx, cli, "mcp")}, nil)
	must(err)
	for _, call := range []mcp.CallToolParams{
		{Name: "resolve_tier", Arguments: map[string]any{"tier": "fast"}},
		{Name: "check_tiers"},
		{Name: "ask_tier", Arguments: map[string]any{"tier": "fast", "prompt": "hello"}},
	} {
		l.report("MCP "+call.Name, cli, 7, list, side{run: func() {
			result, err := agent.CallTool(ctx, &call)
			if must(err); result.IsError {
				must(fmt.Errorf("%s: %v", call.Name, result.Content[0]))
			}
		}})
	}
	must(agent.Close())
}

func (l *lab) watchFeatures(list side) {
	var (
		address string
		stop    func()
	)
	start := func() {
		ctx, cancel := context.WithCancel(context.Background())
		cmd := l.Command(ctx, cli, "watch", "--listen", "127.0.0.1:0")
		stderr, err := cmd.StderrPipe()
		must(errors.Join(err, cmd.Start()))
		stop = func() { cancel(); _ = cmd.Wait() } // it is killed
		log := bufio.NewScanner(stderr)
		log.Scan()
		address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(log.Text())
		for range 2 {
			if log.Scan(); !strings.Contains(log.Text(), "a tier is up") {
				must(fmt.Errorf("watch: %s", log.Text()))
			}
		}
	}
	l.report("watch, to its first check", cli, 7, list, side{run: start, after: func() { stop() }})
	defer stop() // report leaves the last one running
	for _, path := range []string{"/metrics", "/tiers/fast"} {
		l.report("watch, "+path, cli, 7, list, side{run: func() {
			resp, err := http.Get("http://" + address + path)
			must(err)
			_, err = io.Copy(io.Discard, resp.Body)
			if must(errors.Join(err, resp.Body.Close())); resp.StatusCode != http.StatusOK {
				must(fmt.Errorf("%s: %s", path, resp.Status))
			}
		}})
	}
}

// rowsSwap moves a stack of many LlmRows to the next model.
func (l *lab) rowsSwap(count int) side {
	return side{prepare: func() {
		var resources strings.Builder
		model := l.nextModel()
		for i := range count {
			fmt.Fprintf(&resources, "  r%d: {type: 'mcpctl:index:LlmRow', properties: {name: row-%[1]d, tier: heavy, model: %s}}\n", i, model)
		}
		l.program("resources:\n%s", &resources)
	}, run: l.up}
}

func (b bench) manyRows() {
	floor := b.noop()
	heading("A swap of many LlmRows, against a swap of a resource that does nothing")
	for _, size := range sizes {
		l := b.lab(size)
		l.report(fmt.Sprintf("50 among %d others", size), plugin, 3, floor, l.rowsSwap(50))
		l.mcpd.Close()
	}
	l := b.lab(3)
	l.mcpd.LimitRate(100, time.Minute)
	took, limited := l.rowsSwap(50).once(), 0
	for _, r := range l.mcpd.Requests() {
		if r.Status == http.StatusTooManyRequests {
			limited++
		}
	}
	fmt.Printf("  50 made at 100 requests a minute: done in %s, %d requests, %d of them answered 429\n", took.Round(time.Second), len(l.mcpd.Requests()), limited)
}
