package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func (b bench) swap() {
	empty, l := b.lab(0), b.lab(1)
	times := takeTurns(41, side{run: empty.up}, l.swapping(l.writeSwap, l.up))
	fmt.Printf("\nA swap against pulumi up on an empty stack (YAML, with the preview; goal 1.10x)\n  empty %s, swap %s: %.2fx\n",
		ms(median(times[0])), ms(median(times[1])), ratio(times[1], times[0]))

	var starts []time.Duration
	for range 41 {
		starts = append(starts, l.startPlugin())
	}
	fmt.Printf("  it adds %s, of which the plugin's two starts take %s\n", ms(added(times[1], times[0])), ms(2*median(starts)))
}

// startPlugin times the plugin until it prints its port, as the engine waits for it to.
func (l *lab) startPlugin() time.Duration {
	cmd := l.Command(context.Background(), plugin)
	port, err := cmd.StdoutPipe()
	must(err)
	start := time.Now()
	must(cmd.Start())
	_, err = port.Read(make([]byte, 1))
	took := time.Since(start)
	must(errors.Join(err, cmd.Process.Kill()))
	_ = cmd.Wait() // it was killed
	return took
}

func (b bench) node() {
	var sides []side
	for _, program := range []string{"empty", "native", "dynamic"} {
		l := b.lab(1)
		script, err := l.UseNodePrograms()
		must(err)
		s := side{run: func() { l.exec("node", script, program, l.nextModel()) }}
		if program != "empty" {
			s = l.swapping(nil, s.run)
		}
		sides = append(sides, s)
	}
	times := takeTurns(31, sides...)
	ours, theirs := added(times[1], times[0]), added(times[2], times[0])
	fmt.Printf("\nWhat a swap adds to an empty Node inline program (goal: 0.10 of what a dynamic provider adds)\n"+
		"  empty %s; this provider adds %s; a dynamic provider adds %s: %.2f\n  the swap against the empty program: %.2fx\n",
		ms(median(times[0])), ms(ours), ms(theirs), float64(ours)/float64(theirs), ratio(times[1], times[0]))
}

func (b bench) slow() {
	const delay = time.Second
	quick, slow := b.lab(1), b.lab(1)
	for _, model := range models {
		slow.mcpd.Gateway.Set(model, mcpdtest.Model{Delay: delay})
	}
	times := takeTurns(5, quick.swapping(quick.writeSwap, quick.up), slow.swapping(slow.writeSwap, slow.up))
	fmt.Printf("\nA swap when each of the two models takes %s to answer (goal: 1 probe, not 2)\n  it adds %.2f probes\n",
		delay, float64(added(times[1], times[0]))/float64(delay))
}
