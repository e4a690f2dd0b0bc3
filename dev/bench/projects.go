package main

import (
	"fmt"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// projects times what reads the projects. Half of them name a row, and a tenth name a model too.
func (b bench) projects() {
	floor := b.noop()
	for _, count := range []int{10, 10_000} {
		l := b.lab(1)
		l.writeSwap()
		l.up()
		for i := range count {
			project := mcpdtest.Project{Name: fmt.Sprint("project-", i)}
			if i%2 == 0 {
				project.LlmProvider = "vllm-think"
			}
			if i%10 == 0 {
				project.LlmModel = l.mcpd.Row("vllm-current").Model
			}
			l.mcpd.PutProject(project)
		}
		heading("%d projects in mcpd, against a swap of a resource that does nothing", count)
		l.report("check --all", cli, 5, floor, side{run: func() { l.exec(cli, "check", "--all") }})
		l.report("swap", plugin, 5, floor, side{prepare: l.writeSwap, run: func() { l.pulumi("up --yes") }})
		l.mcpd.Close()
	}
}
