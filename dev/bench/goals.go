package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/dev/consumers"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// noop is a swap of the resource that does nothing.
func (b bench) noop() side {
	const program = "pulumi-resource-noop"
	l := b.lab(0)
	dir := filepath.Join(l.Env["PULUMI_HOME"], "plugins", "resource-noop-v1.0.0")
	must(os.MkdirAll(dir, 0o750))
	must(os.Symlink(filepath.Join(b.bin, program), filepath.Join(dir, program)))
	return side{prepare: func() {
		l.program("resources:\n  llm: {type: 'noop:index:Llm', properties: {servedModel: %s}}\n", l.nextModel())
	}, run: l.up}
}

func (b bench) swap() {
	l := b.lab(1)
	swap := l.swapping(func() { l.writeSwap(); l.mcpd.ClearLog() }, l.up)
	times := takeTurns(61, b.noop(), swap)
	fmt.Printf("\nA swap against a resource that does nothing (YAML, with the preview; goal 1.05x, in at most 20 requests)\n"+
		"  nothing %s, swap %s: %.2fx, in %d requests\n", ms(median(times[0])), ms(median(times[1])), ratio(times[1], times[0]), len(l.mcpd.Requests()))
	b.slowSwap(swap)
}

// slowSwap times the checks apart from the probe before them, by turning them off in one of two slow swaps.
func (b bench) slowSwap(quick side) {
	const delay = time.Second
	const noChecks = "{needs: {chat: false, tools: false, json: false, context: 0, instant: false}}"
	slow := func(properties ...string) (*lab, side) {
		l := b.lab(1)
		for _, model := range models {
			l.mcpd.Gateway.Set(model, mcpdtest.Model{Delay: delay})
		}
		return l, l.swapping(func() { l.writeSwapWith(properties...); l.mcpd.ClearLog() }, l.up)
	}
	probed, probing := slow("fast: "+noChecks, "heavy: "+noChecks)
	checked, checking := slow()
	times := takeTurns(5, quick, probing, checking)
	probes := len(probed.mcpd.Requests(mcpdtest.Infer))
	fmt.Printf("\nA swap when each request to a model takes %s (goal: the probes add the time of one request, and so do the checks)\n"+
		"  %d probes add %.2f s; with the checks, %d more requests add %.2f s more\n", delay,
		probes, added(times[1], times[0]).Seconds(), len(checked.mcpd.Requests(mcpdtest.Infer))-probes, added(times[2], times[1]).Seconds())
}

func (l *lab) loadUntil(ready time.Time) {
	for _, model := range models[2:] {
		l.mcpd.Gateway.Set(model, mcpdtest.Model{ReadyAt: ready})
	}
}

func (l *lab) consumers() (stop func() consumers.Count) {
	stop, err := consumers.Start(l.mcpd.URL, l.mcpd.Token)
	must(err)
	return stop
}

// calls runs both providers at the same time, each on its own mcpd, and counts until both have ended.
func (b bench) calls() {
	fmt.Printf("\nConsumers' calls during a swap, from Node (goal: none fails)\n")
	for _, c := range []struct {
		what, model  string
		loads, lasts time.Duration
	}{{"a model that loads for 20 s", models[2], 20 * time.Second, 25 * time.Second}, {"a mistyped model", "deepseek-v4-flsh", 0, 10 * time.Second}} {
		var (
			ups   []func()
			stops []func() consumers.Count
			labs  []*lab
		)
		for _, program := range []string{"native", "dynamic"} {
			l := b.lab(1)
			script, err := l.UseNodePrograms()
			must(err)
			l.exec("node", script, program, models[0])
			labs = append(labs, l)
			// A mistyped swap fails, or should.
			ups = append(ups, func() { _ = l.Command(context.Background(), "node", script, program, c.model).Run() })
		}
		var running sync.WaitGroup
		for i, l := range labs {
			l.loadUntil(time.Now().Add(c.loads))
			stops = append(stops, l.consumers())
			running.Go(ups[i])
		}
		time.Sleep(c.lasts)
		running.Wait()
		for i, name := range []string{"this provider", "a dynamic provider"} {
			fmt.Printf("  %-28s %-19s %s; the fast row ends on %s\n", c.what, name, stops[i](), labs[i].mcpd.Row("vllm-current").Model)
		}
	}

	fmt.Printf("\nOn one GPU, from the model's first answer until both tiers answer (goal: 5 s)\n")
	for _, loads := range []time.Duration{3 * time.Second, 7 * time.Second, 11 * time.Second, 16 * time.Second, 20 * time.Second} {
		l := b.lab(1)
		l.nextModel()
		l.writeSwap()
		l.up()
		for _, model := range models[:2] {
			l.mcpd.Gateway.Set(model, mcpdtest.Model{Dead: true})
		}
		ready := time.Now().Add(loads)
		l.loadUntil(ready)
		stop := l.consumers()
		l.writeSwap()
		l.up()
		fmt.Printf("  after loading for %s: %.1f s\n", loads, stop().Recovered.Sub(ready).Seconds())
	}
}
